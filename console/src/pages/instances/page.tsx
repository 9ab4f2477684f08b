import { useState } from "preact/hooks";
import { type ExactInstance, isRunning, readComments, readHistory, readInstance } from "../../api/reads";
import type { List, Schemas, Visit } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { readModel } from "../../diagram/model";
import { href } from "../../shell/router";
import { Facts } from "../../ui/facts";
import { duration, elapsed } from "../../ui/format";
import { Card, PageHeading, Tag } from "../../ui/layout";
import { Loaded } from "../../ui/states";
import { When } from "../../ui/when";
import { VariablesCard } from "../../variables/card";
import { InstanceActions } from "./actions";
import { InstanceDiagram } from "./diagram";
import { Related } from "./related";
import { stateOf } from "./table";
import { Timeline } from "./timeline";
import { Troubles } from "./troubles";

const VISITS_AT_ONCE = 1000;

interface Story {
  instance: ExactInstance;
  history: List<Visit>;
  comments: List<Schemas["Comment"]>;
  mostVisits: number;
}

export function InstancePage({ id }: { id: string }) {
  const [mostVisits, setMostVisits] = useState(VISITS_AT_ONCE);
  async function read(before?: Story): Promise<Story> {
    if (before && !isRunning(before.instance) && before.mostVisits === mostVisits) return before;
    // The history is read second, so that it is whole once the instance has ended.
    const instance = await readInstance(id);
    const [history, comments] = await Promise.all([readHistory(id, mostVisits), readComments(id)]);
    return { instance, history, comments, mostVisits };
  }
  return (
    <Loaded query={useQuery([id, mostVisits], read, 1500)}>
      {(story) => <Shown story={story} onMore={() => setMostVisits(mostVisits * 4)} />}
    </Loaded>
  );
}

function Shown({ story: { instance, history, comments }, onMore }: { story: Story; onMore: () => void }) {
  const { id, key, version, definitionId, businessKey, timing, parentId } = instance;
  const model = useQuery(definitionId, () => readModel(definitionId, key));
  const nameOf = model.data?.nameOf ?? ((element: string) => element);
  const tags = (
    <>
      <Tag state={stateOf(instance)} />
      <span class="muted">
        {businessKey && `#${id} · `}
        <a href={href(["processes", key], { version })}>{model.data?.name ?? key}</a> v{version} · started{" "}
        <When time={instance.startedAt} />
        {parentId && (
          <>
            {" "}
            by <a href={href(["instances", parentId])}>#{parentId}</a>
          </>
        )}
      </span>
    </>
  );
  return (
    <>
      <PageHeading title={businessKey || `Instance #${id}`} tags={tags}>
        <InstanceActions instance={instance} />
      </PageHeading>
      <div class="stack">
        <Troubles instance={instance} nameOf={nameOf} />
        <Loaded query={model}>
          {(model) => <InstanceDiagram instance={instance} visits={history.items} model={model} />}
        </Loaded>
        <div class="columns uneven">
          <Card title="Timeline">
            <Timeline
              instance={instance}
              visits={history.items}
              comments={comments.items}
              model={model.data}
            />
            {history.next && (
              <button type="button" onClick={onMore}>
                Show later steps
              </button>
            )}
          </Card>
          <div class="stack">
            <Related instance={instance} model={model.data} />
            <VariablesCard instance={instance} />
            <Card title="Time">
              <Facts
                facts={[
                  ["In all", duration(elapsed(instance))],
                  ["In handlers", duration(timing.handlerMs)],
                  ["In queues", duration(timing.queueWaitMs)],
                  ["People and events", duration(timing.waitingMs)],
                ]}
              />
            </Card>
          </div>
        </div>
      </div>
    </>
  );
}
