import type { ExactInstance } from "../../api/reads";
import type { Visit } from "../../api/types";
import { Decorations } from "../../diagram/decoration";
import { Diagram } from "../../diagram/diagram";
import type { Model } from "../../diagram/model";
import { pathTaken } from "../../diagram/path";
import { countEach, counted } from "../../ui/format";
import { MovePanel, VERBS } from "./move-panel";
import { type Moving, useMoving } from "./use-moving";

interface Props {
  instance: ExactInstance;
  visits: Visit[];
  model: Model;
}

export function InstanceDiagram(props: Props) {
  const { instance, visits, model } = props;
  const moving = useMoving(instance, visits.length);
  const { kind, kinds, choose } = moving;
  return (
    <section class="card flush" aria-label="Diagram">
      <div class="card-heading">
        <span class="legend">
          <i class="swatch good" /> path taken
          {kind ? (
            <>
              <i class="swatch target" /> legal target <i class="swatch bad" /> is cancelled{" "}
              <i class="swatch opens" /> opens
            </>
          ) : (
            <>
              <i class="swatch info" /> here now <i class="swatch bad" /> incident
            </>
          )}
        </span>
        <div class="row">
          {!kind && moving.clickable.length > 0 && (
            <span class="muted small">Click a step to go there, or</span>
          )}
          {kinds.map((it) => (
            <button
              key={it}
              type="button"
              class="small"
              aria-pressed={it === kind}
              onClick={() => choose(it === kind ? {} : { kind: it })}
            >
              {VERBS[it]}…
            </button>
          ))}
        </div>
      </div>
      <div class="with-panel">
        <Diagram
          model={model}
          decorations={decorate(props, moving)}
          focus={instance.incidents[0]?.elementId ?? instance.active[0] ?? visits.at(-1)?.elementId}
          onSelect={moving.pickElement}
        />
        {kind && <MovePanel id={instance.id} kind={kind} moving={moving} nameOf={model.nameOf} />}
      </div>
    </section>
  );
}

function decorate(
  { instance, visits, model }: Props,
  { kind, clickable, move, preview }: Moving,
): Decorations {
  const decorations = new Decorations();
  decorations.mark(pathTaken(model.nodes, visits), "taken");
  for (const [id, count] of countEach(instance.active)) {
    decorations.mark([id], "current");
    if (count > 1)
      decorations.of(id).badges.push({ tone: "info", text: String(count), title: `${count} wait here` });
  }
  for (const [id, count] of countEach(instance.incidents.map((it) => it.elementId))) {
    decorations.mark([id], "failed");
    decorations
      .of(id)
      .badges.push({ tone: "bad", text: count > 1 ? String(count) : "!", title: counted(count, "incident") });
  }
  const targets = new Set(clickable.flatMap((it) => it.to));
  decorations.mark(targets, "clickable");
  if (kind) decorations.mark(targets, "target");
  decorations.mark(move?.to ?? [], "chosen");
  decorations.mark(new Set(preview.data?.cancels), "cancels");
  decorations.mark(new Set(preview.data?.opens), "opens");
  return decorations;
}
