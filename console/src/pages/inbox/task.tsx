import { ApiError, api, body, byId } from "../../api/client";
import { members } from "../../api/json";
import { readNames } from "../../api/names";
import { readComments, readHistory, readInstance } from "../../api/reads";
import type { Task } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { href } from "../../shell/router";
import { useSession } from "../../shell/session";
import { Facts } from "../../ui/facts";
import { Card } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { When } from "../../ui/when";
import { VariablesCard } from "../../variables/card";
import { fieldsIn } from "./fields";
import { TaskForm } from "./form";
import { Handover } from "./handover";
import { holderOf } from "./holder";
import { Remark } from "./remark";
import { SendBack } from "./send-back";

async function read(id: string) {
  const text = await body(api.GET("/v1/tasks/{id}", { ...byId(id), parseAs: "text" }));
  const task: Task = JSON.parse(text);
  const { instanceId } = task;
  const [instance, variables, comments, history] = await Promise.all([
    readInstance(instanceId),
    body(api.GET("/v1/tasks/{id}/variables", { ...byId(id), parseAs: "text" })).then(members),
    readComments(instanceId),
    readHistory(instanceId, 1000),
  ]);
  const names = await readNames(instanceId, [instance.definitionId]);
  const decisions = history.items.filter(
    (visit) => visit.user && visit.state === "completed" && !visit.rolledBack,
  );
  return {
    task,
    instance: { ...instance, variables },
    ...names,
    comments: comments.items,
    decisions,
    fields: fieldsIn(text, variables),
  };
}

export function TaskDetail({ id, onDone }: { id: string; onDone: (task: Task) => void }) {
  const { may } = useSession();
  const query = useQuery(id, () => read(id), 5000);
  if (query.error instanceof ApiError && query.error.status === 404) {
    return (
      <Empty title="This task is not open to you">
        It has been completed or cancelled, or somebody else has it.
      </Empty>
    );
  }
  return (
    <div class="stack">
      <Loaded query={query}>
        {({ task, instance, process, nameOf, comments, decisions, fields }) => {
          const mayAct = may("post", "/v1/tasks/{id}/complete") && instance.state === "active";
          const about = `${process || task.key} · ${task.businessKey ?? `#${task.instanceId}`}`;
          return (
            <>
              <Card title={task.name || task.elementId} tools={mayAct && <Handover task={task} />}>
                <Facts
                  class="facts inline"
                  facts={[
                    [
                      "Instance",
                      may("get", "/v1/instances") ? (
                        <a key="link" href={href(["instances", task.instanceId])}>
                          {about}
                        </a>
                      ) : (
                        about
                      ),
                    ],
                    [task.assignee ? "Assignee" : "Open", holderOf(task)],
                    ["Delegated by", task.delegation === "pending" && task.owner],
                    ["Created", <When key="created" time={task.createdAt} />],
                    ["Due", task.dueAt && <When key="due" time={task.dueAt} />],
                    ["Priority", task.priority],
                    ["Form key", task.formKey],
                  ]}
                />
                {task.description && <p class="message">{task.description}</p>}
                {instance.state === "suspended" && (
                  <p class="notice warn">The instance is suspended, so this task has to wait.</p>
                )}
                {mayAct && (
                  <TaskForm task={task} fields={fields} onDone={() => onDone(task)}>
                    <SendBack
                      task={task}
                      hasEarlierTask={decisions.length > 0}
                      nameOf={nameOf}
                      onDone={() => onDone(task)}
                    />
                  </TaskForm>
                )}
              </Card>
              <div class="columns">
                <VariablesCard instance={instance} isEditable={false} />
                <Card title="So far">
                  {decisions.length + comments.length === 0 && (
                    <p class="muted">Nobody has acted on this instance yet.</p>
                  )}
                  {decisions.map((visit) => (
                    <p key={visit.startedAt + visit.user}>
                      <b>{visit.user}</b> completed {nameOf(visit.elementId)}{" "}
                      <span class="muted">
                        <When time={visit.endedAt ?? visit.startedAt} />
                      </span>
                    </p>
                  ))}
                  {comments.map((comment) => (
                    <Remark key={comment.createdAt} comment={comment} />
                  ))}
                </Card>
              </div>
            </>
          );
        }}
      </Loaded>
    </div>
  );
}
