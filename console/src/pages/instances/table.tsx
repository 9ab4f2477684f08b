import { api, body } from "../../api/client";
import { type Names, readNames } from "../../api/names";
import type { operations } from "../../api/schema";
import type { Instance, List } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { href } from "../../shell/router";
import { duration, elapsed, tally } from "../../ui/format";
import { Tag } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Pager, Table } from "../../ui/table";
import { When } from "../../ui/when";

export type InstanceFilter = NonNullable<operations["list_instances"]["parameters"]["query"]>;

export function InstanceTable({ filter, isBrief }: { filter: InstanceFilter; isBrief?: boolean }) {
  return (
    <Loaded query={useQuery(filter, () => search(filter), 3000)}>
      {({ items, next }) =>
        items.length ? (
          <>
            <Table
              rows={items}
              rowKey={(row) => row.id}
              columns={[
                {
                  title: "Instance",
                  cell: (row) => <InstanceLink id={row.id} businessKey={row.businessKey} />,
                },
                !isBrief && {
                  title: "Process",
                  cell: (row) => (
                    <>
                      {row.process || row.key} <span class="muted">v{row.version}</span>
                    </>
                  ),
                },
                { title: "State", class: "tight", cell: (row) => <Tag state={stateOf(row)} /> },
                {
                  title: "Waiting at",
                  class: "wide",
                  cell: (row) => tally(row.active.map(row.nameOf)),
                },
                { title: "Started", class: "number", cell: (row) => <When time={row.startedAt} /> },
                !isBrief && { title: "Duration", class: "number", cell: (row) => duration(elapsed(row)) },
              ]}
            />
            {!isBrief && <Pager next={next} />}
          </>
        ) : (
          <Empty title="No instances found">
            Start one from its process's page, with <code>weir start</code> or through the API.
          </Empty>
        )
      }
    </Loaded>
  );
}

export function InstanceLink({ id, businessKey }: { id: string; businessKey?: string | null }) {
  return (
    <a class="row-link" href={href(["instances", id])}>
      {businessKey} <span class={businessKey ? "muted" : undefined}>#{id}</span>
    </a>
  );
}

export const stateOf = (instance: Pick<Instance, "state" | "incidents">) =>
  instance.state === "active" && instance.incidents.length ? "incident" : instance.state;

/** A number may be an id as well as a keyword. */
async function search(filter: InstanceFilter): Promise<List<Instance & Names>> {
  const find = (query: InstanceFilter) => body(api.GET("/v1/instances", { params: { query } }));
  const instanceId = !filter.cursor && /^#?(\d{1,18})$/.exec(filter.q ?? "")?.[1];
  const [found, named] = await Promise.all([
    find(filter),
    instanceId ? find({ ...filter, q: undefined, instanceId }) : undefined,
  ]);
  const items = [...(named?.items ?? []), ...found.items.filter((it) => it.id !== named?.items[0]?.id)];
  const withNames = items.map(async (it) => ({ ...it, ...(await readNames(it.id, [it.definitionId])) }));
  return { items: await Promise.all(withNames), next: found.next };
}
