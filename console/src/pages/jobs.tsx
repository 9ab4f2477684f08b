import { api, body } from "../api/client";
import { readUnserved } from "../api/reads";
import type { Schemas } from "../api/types";
import { useQuery } from "../api/use-query";
import { href, useRoute } from "../shell/router";
import { useSession } from "../shell/session";
import { Filters, TextFilter } from "../ui/filters";
import { counted } from "../ui/format";
import { PageHeading, Tag } from "../ui/layout";
import { Prose } from "../ui/prose";
import { Empty, Loaded } from "../ui/states";
import { PAGE_SIZE, Pager, Table } from "../ui/table";
import { When } from "../ui/when";
import { InstanceLink } from "./instances/table";

/** The API counts no further. */
const MOST_COUNTED = 10_000;

export function JobsPage() {
  const { type, cursor } = useRoute().params;
  const mayOpen = useSession().may("get", "/v1/instances");
  const query = { type, cursor, limit: PAGE_SIZE };
  const jobs = useQuery(query, () => body(api.GET("/v1/jobs", { params: { query } })), 3000);
  const unserved = useQuery("unserved", readUnserved, 3000).data?.items ?? [];
  const tag = (job: Schemas["Job"]) => {
    if (job.state === "placed") return <Tag state="on a node" tone="info" />;
    if (job.state === "locked") return <Tag state={`locked by ${job.worker}`} tone="info" />;
    if (job.state === "pending") return <Tag state="awaits its answer" tone="info" />;
    if (job.state === "waiting")
      return job.error ? <Tag state="waits to retry" tone="warn" /> : <Tag state="waiting" />;
    return unserved.some((it) => it.type === job.type) ? (
      <Tag state="no node serves it" tone="warn" />
    ) : (
      <Tag state="ready" />
    );
  };
  return (
    <>
      <PageHeading title="Jobs" />
      <div class="stack">
        {unserved.map(({ type, jobs, since }) => (
          <div key={type} class="notice warn">
            <b>
              No node serves{" "}
              <a href={href(["jobs"], { type })}>
                <code>{type}</code>
              </a>
              :
            </b>{" "}
            {jobs >= MOST_COUNTED && "at least "}
            {counted(jobs, "job")}, the oldest from <When time={since} />.
            <p>
              <Remedy type={type} />
            </p>
          </div>
        ))}
        <div>
          <Filters>
            <TextFilter name="type" label="Job type, in full" class="grow" />
          </Filters>
          <Loaded query={jobs}>
            {({ items, next }) =>
              items.length || cursor ? (
                <>
                  <Table
                    rows={items}
                    rowKey={(job) => job.id}
                    columns={[
                      {
                        title: "Instance",
                        cell: (job) =>
                          mayOpen ? <InstanceLink id={job.instanceId} /> : `#${job.instanceId}`,
                      },
                      { title: "Element", cell: (job) => job.elementId },
                      { title: "Type", cell: (job) => <code>{job.type}</code> },
                      { title: "State", class: "tight", cell: tag },
                      { title: "Attempt", class: "number", cell: (job) => job.attempt },
                      { title: "Left", class: "number", cell: (job) => job.attemptsLeft ?? "no limit" },
                      {
                        title: "Ready",
                        class: "number",
                        cell: (job) => <When time={job.nextAttemptAt ?? job.readyAt} />,
                      },
                      {
                        title: "Last error",
                        class: "wide",
                        cell: (job) => job.error && <Prose text={job.error} />,
                      },
                    ]}
                  />
                  <Pager next={next} />
                </>
              ) : (
                <Empty title="No unfinished jobs">
                  A service task is listed here from when it is ready until a node has run it.
                </Empty>
              )
            }
          </Loaded>
        </div>
      </div>
    </>
  );
}

export function Remedy({ type }: { type: string }) {
  // The type comes from a model, and the line may be pasted into a shell.
  const rule = `'${type.replaceAll("'", "'\\''")}=URL'`;
  return (
    <>
      Resume a drained node, start an external worker for this topic, or start a node with{" "}
      <code>--handler {rule}</code>.
    </>
  );
}
