// Rollbacks and jumps, as one kind of thing.
import { api, body, byId } from "../../api/client";
import type { Schemas } from "../../api/types";

export type Kind = "rollback" | "jump";

export interface Move {
  kind: Kind;
  /** Tells the place that it starts from apart from the others. */
  source: string;
  from: string;
  taskId?: string;
  /** The elements that stand for it on the diagram. */
  to: string[];
  steps?: number;
}

export interface MoveOptions {
  dryRun?: boolean;
  compensate?: boolean;
  comment?: string;
  variables?: Schemas["Jump"]["variables"];
}

export async function readMoves(id: string): Promise<Move[]> {
  const { rollback, jump } = await body(api.GET("/v1/instances/{id}/targets", byId(id)));
  const start = ({ from, taskId }: { from: string; taskId?: string | null }) => ({
    from,
    taskId: taskId ?? undefined,
    source: taskId ?? from,
  });
  const moves = [
    ...rollback.map((it): Move => ({ kind: "rollback", ...start(it), to: it.opens, steps: it.steps })),
    ...jump.map((it): Move => ({ kind: "jump", ...start(it), to: [it.to] })),
  ];
  return [...new Map(moves.map((move) => [nameOfMove(move), move])).values()];
}

export const nameOfMove = (move: Move) => JSON.stringify(move);

export function make(
  id: string,
  { kind, from, taskId, to, steps }: Move,
  { compensate, variables, ...options }: MoveOptions,
) {
  return body(
    kind === "rollback"
      ? api.POST("/v1/instances/{id}/rollback", {
          ...byId(id),
          body: { elementId: from, taskId, steps, compensate, ...options },
        })
      : api.POST("/v1/instances/{id}/jump", {
          ...byId(id),
          body: { from, taskId, to: to[0] ?? "", variables, ...options },
        }),
  );
}
