import { api, body, byId } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { useRoute } from "../../shell/router";
import { useSession } from "../../shell/session";
import { CommentField, DialogButton } from "../../ui/dialog";
import { Tag } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { PAGE_SIZE, Pager, Table } from "../../ui/table";
import { When } from "../../ui/when";
import { InstanceLink } from "../instances/table";

export function DoneList() {
  const { q, cursor } = useRoute().params;
  const { me, may } = useSession();
  const query = { q, cursor, user: me.user, tasks: true, order: "newest", limit: PAGE_SIZE } as const;
  const mayOpen = may("get", "/v1/instances");
  return (
    <Loaded query={useQuery(query, () => body(api.GET("/v1/history", { params: { query } })), 10_000)}>
      {({ items, next }) =>
        items.length ? (
          <>
            <Table
              rows={items}
              rowKey={(row) => `${row.taskId}`}
              columns={[
                { title: "Task", cell: (row) => row.elementId },
                { title: "Process", cell: (row) => row.key },
                {
                  title: "Instance",
                  class: "wide",
                  cell: ({ instanceId, businessKey }) =>
                    mayOpen ? (
                      <InstanceLink id={instanceId} businessKey={businessKey} />
                    ) : (
                      (businessKey ?? `#${instanceId}`)
                    ),
                },
                { title: "Completed", class: "number", cell: (row) => <When time={row.endedAt} /> },
                {
                  title: "",
                  class: "number",
                  cell: (row) =>
                    row.rolledBack ? (
                      <Tag state="rolled back" />
                    ) : (
                      may("post", "/v1/instances/{id}/withdraw") && <Withdraw visit={row} />
                    ),
                },
              ]}
            />
            <Pager next={next} />
          </>
        ) : (
          <Empty title="No completed tasks">What you complete is listed here.</Empty>
        )
      }
    </Loaded>
  );
}

function Withdraw({ visit: { instanceId, elementId } }: { visit: Schemas["PastVisit"] }) {
  async function withdraw({ comment }: { comment?: string }) {
    await api.POST("/v1/instances/{id}/withdraw", {
      ...byId(instanceId),
      body: { elementId, comment: comment || undefined },
    });
    return "Withdrawn: the task is open again";
  }
  return (
    <DialogButton
      label="Withdraw"
      class="small"
      title="Withdraw your decision?"
      verb="Withdraw"
      submit={withdraw}
    >
      <p>The task opens again, unless the instance has ended or somebody has acted on a later task.</p>
      <CommentField />
    </DialogButton>
  );
}
