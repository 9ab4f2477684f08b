import type { Task } from "../../api/types";

/** Who has a task, or whom it is offered to. */
export function holderOf({ assignee, candidateUsers, candidateGroups }: Task): string {
  const candidates = [...candidateGroups, ...candidateUsers];
  if (assignee) return assignee;
  return candidates.length
    ? `for ${candidates.slice(0, 3).join(", ")}${candidates.length > 3 ? "…" : ""}`
    : "unassigned";
}
