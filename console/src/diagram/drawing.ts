// Makes the XML that bpmn-js is given: one process, with its own drawing or a computed one.
import { BPMN, childrenOf, type Model } from "./model";

const DI = "http://www.omg.org/spec/BPMN/20100524/DI";
const COLOURS = /^(fill|stroke|color|background-color|border-color)$/;
/** Laying out takes the page's only thread, for a time that grows faster than the model. */
const MOST_LAID_OUT = 1000;

export async function drawingOf(model: Model): Promise<string> {
  const root = model.process.ownerDocument.documentElement.cloneNode(true) as Element;
  const diagrams = [...root.getElementsByTagNameNS(DI, "BPMNDiagram")];
  const own = diagrams.find((diagram) => isWhole(diagram, model));
  if (!own) return laidOut(root, model);
  // The viewer opens the first, and colours are kept for what the instances do.
  diagrams[0]?.before(own);
  for (const shape of root.getElementsByTagNameNS(DI, "*")) {
    for (const colour of [...shape.attributes].filter((it) => COLOURS.test(it.localName))) {
      shape.removeAttributeNode(colour);
    }
  }
  return new XMLSerializer().serializeToString(root);
}

/** A drawing that an edit by hand has left behind would hide where instances are. */
function isWhole(diagram: Element, model: Model): boolean {
  const drawn = new Set(
    [...diagram.getElementsByTagNameNS(DI, "*")].map((it) => it.getAttribute("bpmnElement")),
  );
  const outermost = [...model.nodes.values()].filter((node) => !node.parent);
  return outermost.every((node) => drawn.has(node.id) && node.incoming.every((flow) => drawn.has(flow.id)));
}

async function laidOut(root: Element, model: Model): Promise<string> {
  if (model.nodes.size > MOST_LAID_OUT) {
    throw new Error(`this model has no drawing, and more than ${MOST_LAID_OUT} elements to lay out`);
  }
  const create = (namespace: string, tag: string) => root.ownerDocument.createElementNS(namespace, tag);
  for (const child of [...root.children]) {
    const isOtherProcess = child.localName === "process" && child.id !== model.process.id;
    if (isOtherProcess || child.localName === "collaboration" || child.namespaceURI === DI) child.remove();
  }
  // The layouter follows `incoming` and `outgoing`, which files may leave out.
  const elements = new Map([...root.getElementsByTagNameNS(BPMN, "*")].map((it) => [it.id, it]));
  for (const [end, tag] of [
    ["sourceRef", "outgoing"],
    ["targetRef", "incoming"],
  ] as const) {
    for (const element of elements.values()) for (const stale of childrenOf(element, tag)) stale.remove();
    for (const flow of [...root.getElementsByTagNameNS(BPMN, "sequenceFlow")]) {
      elements
        .get(flow.getAttribute(end) ?? "")
        ?.appendChild(create(BPMN, tag))
        .append(flow.id);
    }
  }
  // It expands the subprocesses that an earlier drawing has expanded.
  const plane = root.appendChild(create(DI, "di:BPMNDiagram")).appendChild(create(DI, "di:BPMNPlane"));
  for (const subprocess of new Set([...model.nodes.values()].flatMap((node) => node.parent ?? []))) {
    const shape = plane.appendChild(create(DI, "di:BPMNShape"));
    shape.id = `${subprocess}_expanded`;
    shape.setAttribute("bpmnElement", subprocess);
    shape.setAttribute("isExpanded", "true");
  }
  const { layoutProcess } = await import("bpmn-auto-layout");
  return layoutProcess(new XMLSerializer().serializeToString(root));
}
