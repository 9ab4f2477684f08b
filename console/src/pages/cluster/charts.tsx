import type { Schemas } from "../../api/types";
import { Chart } from "../../ui/chart";
import { compact } from "../../ui/format";
import { Card } from "../../ui/layout";

export type Sample = Schemas["LoadSample"];

const COLOURS = 8;
export const colourOf = (place: number) => `var(--series-${place % COLOURS})`;

export function Charts({
  nodes,
  balancing,
  samples,
}: {
  nodes: Schemas["Node"][];
  balancing: Schemas["Balancing"];
  samples: Sample[];
}) {
  const times = samples.map((sample) => Date.parse(sample.time));
  const loads = samples.map((sample) => new Map(Object.entries(sample.loads)));
  const single = (title: string, field: "jobsPerSecond" | "backlog") => (
    <Card title={title}>
      <Chart
        label={title}
        times={times}
        height={92}
        top={4}
        format={compact}
        series={[{ name: title, colour: "var(--accent)", values: samples.map((it) => it[field]) }]}
      />
    </Card>
  );
  return (
    <div class="columns uneven">
      <Card title="Load of each node" tools={<span class="legend">light up to LL, heavy from HL</span>}>
        <Chart
          label="Load of each node over time"
          times={times}
          height={268}
          top={Math.max(1, balancing.heavyLoad)}
          format={(load) => String(Number(load.toFixed(2)))}
          thresholds={[
            { name: "LL", value: balancing.lowLoad },
            { name: "HL", value: balancing.heavyLoad },
          ]}
          series={nodes.map(({ name }, place) => ({
            name,
            colour: colourOf(place),
            values: loads.map((it) => it.get(name)),
          }))}
        />
      </Card>
      <div class="stack">
        {single("Jobs a second", "jobsPerSecond")}
        {single("Backlog", "backlog")}
      </div>
    </div>
  );
}
