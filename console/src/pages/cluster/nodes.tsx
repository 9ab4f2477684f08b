import { api } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useSession } from "../../shell/session";
import { Swatch } from "../../ui/chart";
import { CommandButton } from "../../ui/command-button";
import { DialogButton } from "../../ui/dialog";
import { number } from "../../ui/format";
import { Tag } from "../../ui/layout";
import { Table } from "../../ui/table";
import { colourOf } from "./charts";

type Node = Schemas["Node"];

const hasEnded = (node: Node) => node.state === "stopped" || node.state === "lost";
const percent = (share: number) => `${Math.round(100 * share)}%`;

export function NodeTable({ nodes }: { nodes: Node[] }) {
  const mayDrain = useSession().may("post", "/v1/nodes/{name}/drain");
  const isLast = nodes.filter((node) => node.state === "active").length === 1;
  const figure = (title: string, value: (node: Node) => string) => ({
    title,
    class: "number" as const,
    cell: value,
  });
  return (
    <Table
      rows={nodes}
      rowKey={(node) => node.name}
      columns={[
        {
          title: "Node",
          class: "wide",
          cell: (node) => (
            <span title={`Serves ${node.serves.join(", ")}`}>
              <Swatch colour={colourOf(nodes.indexOf(node))} /> <b>{node.name}</b>
            </span>
          ),
        },
        {
          title: "State",
          class: "tight",
          cell: (node) =>
            node.connected || hasEnded(node) ? (
              <Tag state={node.state} />
            ) : (
              <Tag state="disconnected" tone="bad" />
            ),
        },
        { title: "Class", class: "tight", cell: (node) => !hasEnded(node) && <Tag state={node.loadClass} /> },
        figure("Load", (node) => node.load.toFixed(2)),
        figure("Running", (node) => `${node.running} of ${node.slots}`),
        figure("Queued", (node) => number(node.queued)),
        figure("Completed", (node) => number(node.completed)),
        figure("Failed", (node) => number(node.failed)),
        figure("Pushed back", (node) => number(node.pushedBack)),
        figure("CPU", (node) => percent(node.cpu)),
        figure("Memory", (node) => percent(node.memory)),
        mayDrain && {
          title: "",
          class: "number",
          cell: (node) => !hasEnded(node) && <Drain node={node} isLast={isLast} />,
        },
      ]}
    />
  );
}

function Drain({ node: { name, state }, isLast }: { node: Node; isLast: boolean }) {
  const path = { params: { path: { name } } };
  if (state !== "active") {
    return (
      <CommandButton
        class="small"
        done={`${name} takes jobs again`}
        command={() => api.POST("/v1/nodes/{name}/resume", path)}
      >
        Resume
      </CommandButton>
    );
  }
  const drain = () => api.POST("/v1/nodes/{name}/drain", path).then(() => `Draining ${name}`);
  return (
    <DialogButton label="Drain" class="small" title={`Drain ${name}?`} verb="Drain" submit={drain}>
      <p>
        It finishes the jobs that it is running, gives back the others and takes no more until it is resumed.
      </p>
      {isLast && <p class="notice warn">This is the last active node, so all jobs will wait.</p>}
    </DialogButton>
  );
}
