import { useState } from "preact/hooks";
import { api, body, byId } from "../../api/client";
import { type Names, readNames } from "../../api/names";
import type { Incident, List } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { useRoute } from "../../shell/router";
import { useSession } from "../../shell/session";
import { CommandButton } from "../../ui/command-button";
import { Filters, ProcessFilter, TextFilter } from "../../ui/filters";
import { PageHeading } from "../../ui/layout";
import { Prose } from "../../ui/prose";
import { Empty, Loaded } from "../../ui/states";
import { PAGE_SIZE, Pager, Table } from "../../ui/table";
import { When } from "../../ui/when";
import { InstanceLink } from "../instances/table";
import { BulkRetry, type IncidentFilter } from "./bulk-retry";

export function IncidentsPage() {
  const { q, key, version, elementId, instanceId, cursor } = useRoute().params;
  const mayRetry = useSession().may("post", "/v1/incidents/retry");
  const filter: IncidentFilter = {
    q,
    key,
    elementId,
    instanceId,
    version: version ? Number(version) : undefined,
  };
  const query = { ...filter, cursor, order: "newest", limit: PAGE_SIZE } as const;
  const found = useQuery(query, () => search(query), 3000);
  const [ticked, setTicked] = useState(new Set<string>());
  const selected = (found.data?.items ?? []).map((it) => it.id).filter((id) => ticked.has(id));
  const isFiltered = Object.values(filter).some(Boolean);

  return (
    <>
      <PageHeading title="Incidents">
        {mayRetry && <BulkRetry filter={filter} selected={selected} isIdle={!found.data?.items.length} />}
      </PageHeading>
      <Filters chips={{ version: "Version", instanceId: "Instance" }}>
        <TextFilter name="q" label="Words in the message or the instance" class="grow" />
        <ProcessFilter />
        <TextFilter name="elementId" label="Element id" />
      </Filters>
      <Loaded query={found}>
        {(page) =>
          page.items.length || cursor ? (
            <Rows
              page={page}
              mayRetry={mayRetry}
              selected={selected}
              onSelect={(ids) => setTicked(new Set(ids))}
            />
          ) : (
            <Empty title={isFiltered ? "No incident matches" : "No open incidents"}>
              A job that has used up its attempts, or an expression that fails, stops its instance and shows
              up here.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

async function search(query: IncidentFilter): Promise<List<Incident & Names>> {
  const { items, next } = await body(api.GET("/v1/incidents", { params: { query } }));
  const named = items.map(async (it) => ({
    ...it,
    ...(await readNames(it.instanceId, [it.key, it.elementId])),
  }));
  return { items: await Promise.all(named), next };
}

interface RowsProps {
  page: List<Incident & Names>;
  mayRetry: boolean;
  selected: string[];
  onSelect: (ids: string[]) => void;
}

function Rows({ page: { items, next }, mayRetry, selected, onSelect }: RowsProps) {
  const box = (label: string, ids: string[]) => {
    const isTicked = ids.length > 0 && ids.every((id) => selected.includes(id));
    const toggled = isTicked ? selected.filter((id) => !ids.includes(id)) : [...selected, ...ids];
    return <input type="checkbox" aria-label={label} checked={isTicked} onChange={() => onSelect(toggled)} />;
  };
  return (
    <>
      <Table
        rows={items}
        rowKey={(row) => row.id}
        columns={[
          mayRetry && {
            title: "Select",
            class: "tight",
            heading: box(
              "Select all",
              items.map((it) => it.id),
            ),
            cell: (row) => box(`Select ${row.id}`, [row.id]),
          },
          {
            title: "Instance",
            cell: (row) => <InstanceLink id={row.instanceId} businessKey={row.businessKey} />,
          },
          { title: "Process", cell: (row) => row.process || row.key },
          { title: "Element", cell: (row) => <span title={row.elementId}>{row.nameOf(row.elementId)}</span> },
          {
            title: "Message",
            class: "wide",
            cell: (row) => (
              <span class="clamped">
                <Prose text={row.message} />
              </span>
            ),
          },
          { title: "Raised", class: "number", cell: (row) => <When time={row.createdAt} /> },
          mayRetry && {
            title: "",
            class: "tight",
            cell: (row) => (
              <CommandButton
                class="small"
                done="Retried"
                command={() => api.POST("/v1/incidents/{id}/retry", byId(row.id))}
              >
                Retry
              </CommandButton>
            ),
          },
        ]}
      />
      <Pager next={next} />
    </>
  );
}
