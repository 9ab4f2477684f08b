import { useRef, useState } from "preact/hooks";
import type { ExactInstance } from "../../api/reads";
import { useQuery } from "../../api/use-query";
import { useSession } from "../../shell/session";
import { type Kind, type Move, make, nameOfMove, readMoves } from "./moves";

interface Choice {
  kind?: Kind;
  source?: string;
  /** By name, so that a move that is no longer legal is no longer chosen. */
  move?: string;
  compensate?: boolean;
}

export type Moving = ReturnType<typeof useMoving>;

/** The legal moves of an instance, the one that a person is considering, and its dry run. */
export function useMoving({ id, state, active }: ExactInstance, visits: number) {
  const { may } = useSession();
  const [choice, choose] = useState<Choice>({});
  const kinds = (["rollback", "jump"] as const).filter(
    (kind) => state === "active" && may("post", `/v1/instances/{id}/${kind}`),
  );
  const position = [id, active, visits];
  const legal = useQuery([position, kinds], async () => (kinds.length ? readMoves(id) : []));
  // Another branch may go on while a person writes their comment, which must not vanish meanwhile.
  const latest = useRef<Move[]>([]);
  latest.current = legal.data ?? latest.current;
  const all = latest.current.filter((move) => kinds.includes(move.kind));

  const kind = kinds.find((it) => it === choice.kind);
  const sources = [...new Map(all.filter((it) => it.kind === kind).map((it) => [it.source, it])).values()];
  const source = (sources.find((it) => it.source === choice.source) ?? sources[0])?.source;
  const offered = all.filter((it) => it.kind === kind && it.source === source);
  const move = offered.find((it) => nameOfMove(it) === choice.move);
  const { compensate } = choice;
  const preview = useQuery(
    [position, move, compensate],
    async () => move && (await make(id, move, { dryRun: true, compensate })).dryRun,
  );

  const pick = (move: Move) => choose({ kind: move.kind, source: move.source, move: nameOfMove(move) });
  /** While no kind is chosen, an element offers its nearest rollback, or else a jump. */
  const clickable = kind ? offered : all;
  function pickElement(element?: string) {
    const found = clickable.find((it) => element && it.to.includes(element));
    if (found) pick(found);
  }
  return {
    kinds,
    kind,
    legal,
    sources,
    source,
    offered,
    clickable,
    move,
    compensate,
    preview,
    choice,
    choose,
    pick,
    pickElement,
  };
}
