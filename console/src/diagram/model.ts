// What the pages need to know of a process, read from its file.
import { api, body, byId } from "../api/client";
import type { NameOf } from "../api/names";
import { decodeXml } from "./source";

export const BPMN = "http://www.omg.org/spec/BPMN/20100524/MODEL";
const FLOW_NODE = /(task|event|gateway|subprocess|callactivity|transaction)$/i;

export interface FlowNode {
  id: string;
  /** Its tag, such as `userTask`. */
  type: string;
  name: string;
  /** The subprocess around it. */
  parent?: string;
  incoming: { id: string; source: string }[];
  element: Element;
}

export interface Model {
  file: ArrayBuffer;
  process: Element;
  name: string;
  nodes: Map<string, FlowNode>;
  nameOf: NameOf;
}

export async function readModel(definitionId: string, key: string): Promise<Model> {
  const file = await body(
    api.GET("/v1/definitions/{id}/xml", { ...byId(definitionId), parseAs: "arrayBuffer" }),
  );
  const document = new DOMParser().parseFromString(decodeXml(file).trim(), "application/xml");
  const process = childrenOf(document.documentElement, "process").find((it) => it.id === key);
  if (!process) throw new Error("the browser can't read this model's XML");
  const nodes = new Map<string, FlowNode>();
  collect(process, nodes);
  return { file, process, nodes, name: label(process), nameOf: (id) => nodes.get(id)?.name ?? id };
}

function collect(scope: Element, nodes: Map<string, FlowNode>, parent?: string) {
  for (const element of scope.children) {
    if (element.namespaceURI !== BPMN || !FLOW_NODE.test(element.localName)) continue;
    const { id, localName: type } = element;
    nodes.set(id, { id, type, name: label(element), parent, incoming: [], element });
    collect(element, nodes, id);
  }
  for (const flow of childrenOf(scope, "sequenceFlow")) {
    const target = nodes.get(flow.getAttribute("targetRef") ?? "");
    target?.incoming.push({ id: flow.id, source: flow.getAttribute("sourceRef") ?? "" });
  }
}

export const childrenOf = (element: Element, tag: string) =>
  [...element.children].filter((child) => child.namespaceURI === BPMN && child.localName === tag);

export const documentationOf = (element: Element) =>
  childrenOf(element, "documentation")[0]?.textContent?.trim();

/** `userTask` becomes `user task`. */
export const typeName = (node: FlowNode) => node.type.replace(/[A-Z]/g, (it) => ` ${it.toLowerCase()}`);

const label = (element: Element) => element.getAttribute("name")?.replace(/\s+/g, " ").trim() || element.id;
