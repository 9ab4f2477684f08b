import type { Visit } from "../api/types";
import type { FlowNode } from "./model";

const CHOOSES_ONE = ["exclusiveGateway", "eventBasedGateway"];
const JOINS = ["parallelGateway", "inclusiveGateway"];

/**
 * The ids of the elements and flows on an instance's path, without what was rolled back. History has no
 * flows, so each visit is taken to have come from the neighbour that was passed last.
 */
export function pathTaken(nodes: Map<string, FlowNode>, visits: Visit[]): Set<string> {
  const taken = new Set<string>();
  const passed = new Map<string, number>();
  const standing = visits.filter(
    (visit) => !visit.rolledBack && !(visit.move && visit.state === "cancelled"),
  );
  standing.forEach(({ elementId, state }, order) => {
    const node = nodes.get(elementId);
    if (!node) return;
    const open = node.incoming.filter((flow) => passed.has(flow.source));
    open.sort((one, other) => (passed.get(other.source) ?? 0) - (passed.get(one.source) ?? 0));
    // Parallel branches that merge without a join arrive one by one, each by its own flow.
    const arrival = open.find((flow) => !taken.has(flow.id)) ?? open[0];
    for (const flow of JOINS.includes(node.type) ? open : arrival ? [arrival] : []) {
      taken.add(flow.id);
      if (CHOOSES_ONE.includes(nodes.get(flow.source)?.type ?? "")) passed.delete(flow.source);
    }
    taken.add(elementId);
    if (state === "completed") passed.set(elementId, order);
  });
  return taken;
}
