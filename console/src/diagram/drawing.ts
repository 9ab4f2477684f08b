// Makes the XML that bpmn-js is given: one process, with its own drawing or a computed one.
import { renameIds } from "./ids";
import { BPMN, childrenOf, type Model } from "./model";

const DI = "http://www.omg.org/spec/BPMN/20100524/DI";
const COLOURS = /^(fill|stroke|color|background-color|border-color)$/;

export async function drawingOf(model: Model, signal: AbortSignal): Promise<string> {
  const root = model.process.ownerDocument.documentElement.cloneNode(true) as Element;
  const diagrams = [...root.getElementsByTagNameNS(DI, "BPMNDiagram")];
  const own = diagrams.find((diagram) => isWhole(diagram, model));
  if (!own) return layOut(withoutDrawing(root, model), signal);
  // The viewer opens the first, and colours are kept for what the instances do.
  diagrams[0]?.before(own);
  for (const shape of root.getElementsByTagNameNS(DI, "*")) {
    for (const colour of [...shape.attributes].filter((it) => COLOURS.test(it.localName))) {
      shape.removeAttributeNode(colour);
    }
  }
  expandWhereDrawnSo(own, model);
  return serialized(root);
}

function serialized(root: Element): string {
  renameIds(root);
  return new XMLSerializer().serializeToString(root);
}

const shapesOf = (diagram: Element) =>
  new Map([...diagram.getElementsByTagNameNS(DI, "*")].map((it) => [it.getAttribute("bpmnElement"), it]));

/** Activiti's and Flowable's editors draw a subprocess's content inside it without saying `isExpanded`. */
function expandWhereDrawnSo(diagram: Element, model: Model) {
  const shapes = shapesOf(diagram);
  const bound = (shape: Element, name: string) => Number(shape.firstElementChild?.getAttribute(name));
  for (const { id, parent } of model.nodes.values()) {
    const [inner, outer] = [shapes.get(id), parent && shapes.get(parent)];
    if (!inner || !outer) continue;
    const fits = (start: string, size: string) =>
      bound(inner, start) >= bound(outer, start) &&
      bound(inner, start) + bound(inner, size) <= bound(outer, start) + bound(outer, size);
    if (fits("x", "width") && fits("y", "height")) outer.setAttribute("isExpanded", "true");
  }
}

/** A drawing that an edit by hand has left behind would hide where instances are. */
function isWhole(diagram: Element, model: Model): boolean {
  const drawn = shapesOf(diagram);
  const outermost = [...model.nodes.values()].filter((node) => !node.parent);
  return outermost.every((node) => drawn.has(node.id) && node.incoming.every((flow) => drawn.has(flow.id)));
}

function withoutDrawing(root: Element, model: Model): string {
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
  plane.setAttribute("bpmnElement", model.process.id);
  for (const subprocess of new Set([...model.nodes.values()].flatMap((node) => node.parent ?? []))) {
    const shape = plane.appendChild(create(DI, "di:BPMNShape"));
    shape.id = `${subprocess}_expanded`;
    shape.setAttribute("bpmnElement", subprocess);
    shape.setAttribute("isExpanded", "true");
  }
  return serialized(root);
}

function layOut(xml: string, signal: AbortSignal): Promise<string> {
  const script = document.querySelector("meta[name=layouter]") as HTMLMetaElement;
  const worker = new Worker(script.content, { type: "module" });
  return new Promise<string>((resolve, reject) => {
    worker.onmessage = ({ data }) => (data.xml ? resolve(data.xml) : reject(new Error(data.fault)));
    worker.onerror = () => reject(new Error("the layouter could not be loaded; reload the page"));
    signal.onabort = () => reject(signal.reason);
    worker.postMessage(xml);
  }).finally(() => worker.terminate());
}
