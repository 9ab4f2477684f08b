import { api, body } from "../../api/client";
import type { ExactInstance } from "../../api/reads";
import { useQuery } from "../../api/use-query";
import type { Model } from "../../diagram/model";
import { href } from "../../shell/router";
import { Card, Tag } from "../../ui/layout";
import { holderOf } from "../inbox/holder";
import { stateOf } from "./table";

const limit = 8;

/** An instance's open tasks and the instances that it has called. */
export function Related({ instance: { id }, model }: { instance: ExactInstance; model?: Model }) {
  const hasCalls = [...(model?.nodes.values() ?? [])].some((node) => node.type === "callActivity");
  const tasks = useQuery(
    id,
    () => body(api.GET("/v1/tasks", { params: { query: { instanceId: id, limit } } })),
    2000,
  ).data;
  const readCalled = () =>
    body(api.GET("/v1/instances", { params: { query: { parentId: id, order: "newest", limit } } }));
  const called = useQuery([id, hasCalls], async () => (hasCalls ? readCalled() : undefined), 3000).data;
  return (
    <>
      {!!tasks?.items.length && (
        <Card title="Open tasks" tools={tasks.next && <a href={href(["inbox"], { instanceId: id })}>All</a>}>
          {tasks.items.map((task) => (
            <p key={task.id} class="row spread">
              <a href={href(["inbox", task.id], { instanceId: id })}>{task.name || task.elementId}</a>
              <span class="muted">{holderOf(task)}</span>
            </p>
          ))}
        </Card>
      )}
      {!!called?.items.length && (
        <Card
          title="Called instances"
          tools={called.next && <a href={href(["instances"], { parentId: id })}>All</a>}
        >
          {called.items.map((child) => (
            <p key={child.id} class="row spread">
              <a href={href(["instances", child.id])}>
                {child.key} #{child.id}
              </a>
              <Tag state={stateOf(child)} />
            </p>
          ))}
        </Card>
      )}
    </>
  );
}
