import { api, body } from "../../api/client";
import type { Task } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { href, navigate, useRoute } from "../../shell/router";
import { useSession } from "../../shell/session";
import { Icon } from "../../ui/icons";
import { PageHeading, Tabs, Tag } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { PAGE_SIZE, Pager } from "../../ui/table";
import { When } from "../../ui/when";
import { DoneList } from "./done";
import { holderOf } from "./holder";
import { TaskDetail } from "./task";

const VIEWS = [
  ["All open", undefined],
  ["Mine", "mine"],
  ["My groups", "groups"],
  ["Done by me", "done"],
] as const;

export function InboxPage({ id }: { id?: string }) {
  const { params, withParams } = useRoute();
  const { view, q, instanceId } = params;
  const tabs = VIEWS.map(([title, name]) => ({
    title,
    href: href(["inbox"], { view: name, q }),
    isCurrent: name === view,
  }));
  return (
    <>
      <PageHeading title="Inbox" tags={<Tabs label="Tasks" tabs={tabs} />}>
        {(q || instanceId) && (
          <a class="chip" title="Remove this filter" href={withParams({ q: null, instanceId: null })}>
            {q ?? `Instance #${instanceId}`} <Icon name="close" />
          </a>
        )}
      </PageHeading>
      {view === "done" ? <DoneList /> : <OpenTasks id={id} />}
    </>
  );
}

function OpenTasks({ id }: { id?: string }) {
  const { params } = useRoute();
  const { view, q, instanceId, cursor } = params;
  const { user } = useSession().me;
  const whose = view === "mine" ? { assignee: user } : view === "groups" ? { user, unassigned: true } : {};
  const query = { ...whose, q, instanceId, cursor, limit: PAGE_SIZE };
  const tasks = useQuery(query, () => body(api.GET("/v1/tasks", { params: { query } })), 3000);
  const leave = (task: Task) =>
    navigate(instanceId ? href(["instances", task.instanceId]) : href(["inbox"], params));
  return (
    <Loaded query={tasks}>
      {({ items, next }) =>
        items.length || id || cursor ? (
          <div class="inbox">
            <div>
              <ul class="task-list">
                {items.map((task) => (
                  <li key={task.id}>
                    <a class="row-link" href={href(["inbox", task.id], params)} aria-current={task.id === id}>
                      <Summary task={task} />
                    </a>
                  </li>
                ))}
              </ul>
              <Pager next={next} />
            </div>
            {id ? (
              <TaskDetail key={id} id={id} onDone={leave} />
            ) : (
              <Empty title="Choose a task">The oldest is first. The keys j and k go through the list.</Empty>
            )}
          </div>
        ) : (
          <Empty title={q ? "No task matches" : "Nothing to do"}>New tasks appear here by themselves.</Empty>
        )
      }
    </Loaded>
  );
}

function Summary({ task }: { task: Task }) {
  return (
    <>
      <span class="row spread">
        <b>{task.name || task.elementId}</b>
        {task.dueAt && Date.parse(task.dueAt) < Date.now() ? (
          <Tag state="overdue" tone="bad" />
        ) : (
          <span class="muted small">
            <When time={task.createdAt} />
          </span>
        )}
      </span>
      <span class="row spread muted small">
        <span>
          {task.key} · {task.businessKey ?? `#${task.instanceId}`}
        </span>
        <span>{holderOf(task)}</span>
      </span>
    </>
  );
}
