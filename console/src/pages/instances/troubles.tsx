import { api, body, byId } from "../../api/client";
import type { NameOf } from "../../api/names";
import { type ExactInstance, readUnserved } from "../../api/reads";
import { useQuery } from "../../api/use-query";
import { href } from "../../shell/router";
import { useSession } from "../../shell/session";
import { CommandButton } from "../../ui/command-button";
import { counted, number } from "../../ui/format";
import { Prose } from "../../ui/prose";
import { When } from "../../ui/when";
import { Remedy } from "../jobs";

const MOST_SHOWN = 3;

/** Why an instance doesn't go on: its incidents, its failed jobs, and its jobs that no node serves. */
export function Troubles({ instance, nameOf }: { instance: ExactInstance; nameOf: NameOf }) {
  const { id, incidents, failedJobs } = instance;
  const mayRetry = useSession().may("post", "/v1/incidents/{id}/retry");
  const unserved = useQuery(
    [id, instance.state],
    async () => (instance.state === "active" ? unservedTypes(id) : []),
    3000,
  );
  return (
    <>
      {incidents.slice(0, MOST_SHOWN).map((incident) => (
        <div key={incident.id} class="notice bad row spread">
          <div>
            <b>Incident at {nameOf(incident.elementId)}</b>, <When time={incident.createdAt} />
            <p class="message">
              <Prose text={incident.message} />
            </p>
          </div>
          {mayRetry && (
            <CommandButton
              done="Retried"
              command={() => api.POST("/v1/incidents/{id}/retry", byId(incident.id))}
            >
              Retry
            </CommandButton>
          )}
        </div>
      ))}
      {incidents.length > MOST_SHOWN && (
        <a href={href(["incidents"], { instanceId: id })}>All {number(incidents.length)} incidents</a>
      )}
      {failedJobs.slice(0, MOST_SHOWN).map(({ id, elementId, attemptsLeft, nextAttemptAt, error }) => (
        <div key={id} class="notice warn">
          <b>{nameOf(elementId)} failed</b> and is tried again{" "}
          {nextAttemptAt ? <When time={nextAttemptAt} /> : "now"}
          {typeof attemptsLeft === "number" && `, with ${counted(attemptsLeft, "attempt")} left`}
          {error && (
            <p class="message">
              <Prose text={error} />
            </p>
          )}
        </div>
      ))}
      {failedJobs.length > MOST_SHOWN && <p>{counted(failedJobs.length, "job")} have failed in all.</p>}
      {unserved.data?.slice(0, MOST_SHOWN).map((type) => (
        <p key={type} class="notice warn">
          <b>
            No node serves <code>{type}</code>, so this instance waits.
          </b>{" "}
          <Remedy type={type} />
        </p>
      ))}
    </>
  );
}

async function unservedTypes(instanceId: string): Promise<string[]> {
  const { items } = await body(api.GET("/v1/jobs", { params: { query: { instanceId } } }));
  const ready = new Set(items.filter((job) => job.state === "ready").map((job) => job.type));
  return ready.size
    ? (await readUnserved()).items.map((it) => it.type).filter((type) => ready.has(type))
    : [];
}
