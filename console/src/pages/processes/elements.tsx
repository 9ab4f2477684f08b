import type { Definition } from "../../api/types";
import type { Model } from "../../diagram/model";
import { href, useRoute } from "../../shell/router";
import { duration, number } from "../../ui/format";
import { Empty } from "../../ui/states";
import { Table } from "../../ui/table";
import type { Statistics } from "./statistics";

/** The diagram's figures as text, in the order of the file. */
export function ElementTable({
  definition,
  model,
  statistics,
}: {
  definition: Definition;
  model: Model;
  statistics: Statistics;
}) {
  const { withParams } = useRoute();
  const rows = [...model.nodes.values()].flatMap(({ id, name }) => {
    const found = statistics.get(id);
    return found && (found.waiting || found.incidents || found.truncated || found.durations?.p95Ms)
      ? [{ id, name, ...found }]
      : [];
  });
  if (!rows.length)
    return <Empty title="Nothing to count yet">Counts and durations come with the first instances.</Empty>;
  const { key, version } = definition;
  return (
    <Table
      rows={rows}
      rowKey={(row) => row.id}
      columns={[
        {
          title: "Element",
          class: "wide",
          cell: (row) => (
            <a class="row-link" href={withParams({ elementId: row.id })}>
              {row.name}
            </a>
          ),
        },
        {
          title: "Waiting",
          class: "number",
          cell: (row) =>
            row.waiting > row.incidents &&
            `${number(row.waiting - row.incidents)}${row.truncated ? "+" : ""}`,
        },
        {
          title: "Incidents",
          class: "number",
          cell: (row) =>
            row.incidents > 0 && (
              <a class="count bad" href={href(["incidents"], { key, version, elementId: row.id })}>
                {number(row.incidents)}
                {row.truncated && "+"}
              </a>
            ),
        },
        {
          title: "Median",
          class: "number",
          cell: ({ durations }) => durations && duration(durations.medianMs),
        },
        { title: "95%", class: "number", cell: ({ durations }) => durations && duration(durations.p95Ms) },
      ]}
    />
  );
}
