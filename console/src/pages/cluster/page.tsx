import { api, body, pages } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { Facts } from "../../ui/facts";
import { duration, number } from "../../ui/format";
import { Card, PageHeading, Tag } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/table";
import { BalancingButton } from "./balancing";
import { Charts, type Sample } from "./charts";
import { NodeTable } from "./nodes";

const KEPT_SAMPLES = 450;

async function read(before?: { samples: Sample[] }) {
  const known = before?.samples ?? [];
  const [nodes, balancing, load] = await Promise.all([
    pages((query) => api.GET("/v1/nodes", { params: { query } })),
    body(api.GET("/v1/balancing")),
    body(api.GET("/v1/load", { params: { query: { since: known.at(-1)?.time } } })),
  ]);
  return { nodes: nodes.items, balancing, samples: [...known, ...load.items].slice(-KEPT_SAMPLES) };
}

export function ClusterPage() {
  const cluster = useQuery("cluster", read, 2000);
  // On its own, as it slows down with the backlog's size.
  const backlog = useQuery("backlog", () => body(api.GET("/v1/backlog")), 2000).data?.items;
  const balancing = cluster.data?.balancing;
  return (
    <>
      <PageHeading
        title="Cluster"
        tags={
          balancing && (
            <span class="muted">
              Strategy: <b>{balancing.strategy}</b>
            </span>
          )
        }
      >
        {balancing && <BalancingButton balancing={balancing} />}
      </PageHeading>
      <Loaded query={cluster}>
        {({ nodes, balancing, samples }) => (
          <div class="stack">
            <Totals nodes={nodes} samples={samples} backlog={backlog} />
            <Charts nodes={nodes} balancing={balancing} samples={samples} />
            {nodes.length ? (
              <NodeTable nodes={nodes} />
            ) : (
              <Empty title="No nodes">
                Jobs wait until one joins: start it with <code>weir worker</code>.
              </Empty>
            )}
            {!!backlog?.length && (
              <Card title="Backlog by job type">
                <Table
                  rows={backlog}
                  rowKey={(row) => row.type}
                  columns={[
                    {
                      title: "Type",
                      class: "wide",
                      cell: (row) => (
                        <>
                          <code>{row.type}</code>{" "}
                          {!row.served && <Tag state="no node serves it" tone="warn" />}
                        </>
                      ),
                    },
                    { title: "Jobs", class: "number", cell: (row) => number(row.jobs) },
                    { title: "Longest wait", class: "number", cell: (row) => duration(row.oldestMs) },
                  ]}
                />
              </Card>
            )}
          </div>
        )}
      </Loaded>
    </>
  );
}

function Totals({
  nodes,
  samples,
  backlog,
}: {
  nodes: Schemas["Node"][];
  samples: Sample[];
  backlog?: Schemas["Backlog"][];
}) {
  const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
  const active = nodes.filter((node) => node.state === "active");
  const latest = samples.slice(-3).map((sample) => sample.jobsPerSecond);
  return (
    <Facts
      class="totals"
      facts={[
        ["Active nodes", active.length],
        ["Average load", (sum(active.map((node) => node.load)) / (active.length || 1)).toFixed(2)],
        [
          "Slots in use",
          `${number(sum(active.map((node) => node.running)))} of ${number(sum(active.map((node) => node.slots)))}`,
        ],
        ["Jobs a second", number(sum(latest) / (latest.length || 1))],
        ["Backlog", backlog ? number(sum(backlog.map((row) => row.jobs))) : "…"],
        ["Push-backs", number(sum(nodes.map((node) => node.pushedBack)))],
      ]}
    />
  );
}
