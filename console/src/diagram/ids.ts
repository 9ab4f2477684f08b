// bpmn-js drops an element whose id is not ASCII or begins with a digit. Engines take those.
const DRAWABLE = /^[a-z][\w.-]*$/i;
const REFERENCE = /^(id|default|bpmnElement|.*Ref)$/;

/** An id that bpmn-js takes, and that no other id shares. */
export function drawnId(id: string): string {
  return DRAWABLE.test(id) ? id : `_${id.replace(/[^a-z\d]/gi, (sign) => `_${sign.charCodeAt(0)}_`)}`;
}

export function renameIds(root: Element) {
  for (const element of [root, ...root.querySelectorAll("*")]) {
    for (const attribute of element.attributes) {
      if (REFERENCE.test(attribute.name)) attribute.value = drawnId(attribute.value);
    }
    if (/^(incoming|outgoing|.*Ref)$/.test(element.localName))
      element.textContent = drawnId(element.textContent?.trim() ?? "");
  }
}
