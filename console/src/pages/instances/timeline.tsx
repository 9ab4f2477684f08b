import type { ExactInstance } from "../../api/reads";
import type { Schemas, Visit } from "../../api/types";
import { type Model, typeName } from "../../diagram/model";
import { duration, elapsed } from "../../ui/format";
import { Icon } from "../../ui/icons";
import { Tag } from "../../ui/layout";
import { Remark } from "../inbox/remark";

interface Props {
  instance: ExactInstance;
  visits: Visit[];
  comments: Schemas["Comment"][];
  model?: Model;
}

export function Timeline({ instance, visits, comments, model }: Props) {
  const [start, total] = [Date.parse(instance.startedAt), Math.max(1, elapsed(instance))];
  const share = (ms: number) => `${Math.min(100, Math.max(0, (100 * ms) / total))}%`;
  const isPassedGateway = (visit: Visit) =>
    visit.state === "completed" && model?.nodes.get(visit.elementId)?.type.endsWith("Gateway");
  // A comment comes before the steps that its command began.
  const entries = [
    ...comments.map((comment) => ({ time: comment.createdAt, comment, visit: undefined })),
    ...visits
      .filter((visit) => !isPassedGateway(visit))
      .map((visit) => ({ time: visit.startedAt, visit, comment: undefined })),
  ].sort((one, other) => Number(one.time > other.time) - Number(one.time < other.time));

  return (
    <ol class="timeline">
      {entries.map(({ visit, comment }, place) => {
        if (!visit)
          return (
            <li key={place} class="said">
              <Remark comment={comment} />
            </li>
          );
        const node = model?.nodes.get(visit.elementId);
        const who = visit.user ?? visit.node;
        return (
          <li key={place} class={`${visit.state} ${visit.rolledBack ? "undone" : ""}`}>
            <span class="step" title={`${visit.elementId}${node ? `, ${typeName(node)}` : ""}`}>
              <span>{node?.name ?? visit.elementId}</span>
              <Outcome visit={visit} />
            </span>
            <span class="muted doer">
              {who && (
                <>
                  <Icon name={visit.user ? "person" : "node"} /> {who}
                </>
              )}
            </span>
            <span class="track" title={new Date(visit.startedAt).toLocaleString()}>
              <i style={{ left: share(Date.parse(visit.startedAt) - start), width: share(elapsed(visit)) }} />
            </span>
            <span class="muted number">{elapsed(visit) > 0 && duration(elapsed(visit))}</span>
          </li>
        );
      })}
    </ol>
  );
}

function Outcome({ visit: { move, rolledBack, state } }: { visit: Visit }) {
  if (move) return <Tag state={move.user ? `${move.type} by ${move.user}` : move.type} tone="warn" />;
  if (rolledBack) return <Tag state="rolled back" />;
  return state === "completed" ? null : <Tag state={state} />;
}
