// How a version's counts and durations are shown on its diagram.
import type { Schemas } from "../../api/types";
import { Decorations } from "../../diagram/decoration";
import type { Model } from "../../diagram/model";
import { compact, counted, duration, number } from "../../ui/format";

export type Statistics = Map<string, Schemas["ElementStatistics"]>;

export function decorate(model: Model, statistics: Statistics, isHeat: boolean): Decorations {
  const decorations = new Decorations();
  decorations.mark(model.nodes.keys(), "clickable");
  (isHeat ? addHeat : addCounts)(decorations, statistics);
  return decorations;
}

function addCounts(decorations: Decorations, statistics: Statistics) {
  for (const [id, { waiting, incidents, unserved, truncated }] of statistics) {
    const { badges, marks } = decorations.of(id);
    for (const [count, tone, title] of [
      [waiting - incidents - unserved, "info", "waiting"],
      [unserved, "warn", "waiting for a node that serves them"],
      [incidents, "bad", "with an incident"],
    ] as const) {
      if (count > 0)
        badges.push({
          tone,
          text: compact(count) + (truncated ? "+" : ""),
          title: `${number(count)} ${title}`,
        });
    }
    if (truncated && !badges.length)
      badges.push({
        tone: "plain",
        text: "0+",
        title: "Too many wait at this id in other definitions to count these",
      });
    if (waiting || incidents) marks.push(incidents ? "failed" : "current");
  }
}

/** The scale is logarithmic, as a person's hours stand beside a job's milliseconds. */
function addHeat(decorations: Decorations, statistics: Statistics) {
  const timed = [...statistics].flatMap(([id, { durations }]) =>
    durations?.p95Ms ? [{ id, ...durations }] : [],
  );
  const levels = timed.map((it) => Math.log1p(it.medianMs));
  const [least, most] = [Math.min(...levels) - 0.5, Math.max(...levels)];
  for (const { id, medianMs, p95Ms, visits } of timed) {
    const decoration = decorations.of(id);
    decoration.marks.push("hot");
    decoration.heat = (Math.log1p(medianMs) - least) / (most - least);
    const title = `The median of ${counted(visits, "visit")}. 95% took up to ${duration(p95Ms)}`;
    decoration.badges.push({ tone: "plain", text: duration(medianMs), title, isBelow: true });
  }
}

export function LiveLegend() {
  return (
    <span class="legend">
      <i class="swatch info" /> waiting <i class="swatch warn" /> no node serves it <i class="swatch bad" />{" "}
      incident
    </span>
  );
}

export function HeatLegend() {
  return (
    <span class="legend">
      Median of recent instances: quickest <i class="heat-scale" /> slowest
    </span>
  );
}
