import { useState } from "preact/hooks";
import { readProcesses } from "../../api/reads";
import { useQuery } from "../../api/use-query";
import { href } from "../../shell/router";
import { useSession } from "../../shell/session";
import { number } from "../../ui/format";
import { PageHeading } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { Table } from "../../ui/table";
import { When } from "../../ui/when";

export function ProcessList() {
  const query = useQuery("processes", readProcesses, 5000);
  const [filter, setFilter] = useState("");
  const deploy = useSession().may("post", "/v1/deployments") && (
    <a class="button primary" href={href(["deploy"])}>
      Deploy a model
    </a>
  );
  const isEmpty = query.data?.items.length === 0;
  return (
    <>
      <PageHeading title="Processes">
        {!isEmpty && (
          <input
            type="search"
            aria-label="Filter"
            placeholder="Filter"
            onInput={(event) => setFilter(event.currentTarget.value.toLowerCase())}
          />
        )}
        {!isEmpty && deploy}
      </PageHeading>
      <Loaded query={query}>
        {({ items }) => {
          const rows = items.filter(({ latest }) =>
            `${latest.key} ${latest.name ?? ""}`.toLowerCase().includes(filter),
          );
          if (isEmpty) {
            return (
              <Empty title="Nothing is deployed yet">
                <p>Weir runs BPMN 2.0 files made for Camunda 7, Activiti or Flowable as they are.</p>
                {deploy}
              </Empty>
            );
          }
          if (!rows.length) return <Empty title="No process matches" />;
          return (
            <Table
              rows={rows}
              rowKey={({ latest }) => latest.key}
              columns={[
                {
                  title: "Process",
                  class: "wide",
                  cell: ({ latest }) => (
                    <a class="row-link" href={href(["processes", latest.key])}>
                      {latest.name || latest.key}
                    </a>
                  ),
                },
                { title: "Key", cell: ({ latest }) => <code>{latest.key}</code> },
                { title: "Version", class: "number", cell: ({ latest }) => latest.version },
                {
                  title: "Running",
                  class: "number",
                  cell: ({ latest, running }) =>
                    running ? (
                      <a href={href(["instances"], { key: latest.key, state: "active" })}>
                        {number(running)}
                      </a>
                    ) : (
                      <span class="muted">0</span>
                    ),
                },
                {
                  title: "Incidents",
                  class: "number",
                  cell: ({ latest, incidents }) =>
                    incidents ? (
                      <a class="count bad" href={href(["incidents"], { key: latest.key })}>
                        {number(incidents)}
                      </a>
                    ) : (
                      <span class="muted">0</span>
                    ),
                },
                {
                  title: "Deployed",
                  class: "number",
                  cell: ({ latest }) => <When time={latest.deployedAt} />,
                },
              ]}
            />
          );
        }}
      </Loaded>
    </>
  );
}
