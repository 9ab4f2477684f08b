import { api, byId } from "../../api/client";
import type { Task } from "../../api/types";
import { useSession } from "../../shell/session";
import { CommandButton } from "../../ui/command-button";
import { CommentField, DialogButton } from "../../ui/dialog";

const PASSES = [
  {
    verb: "Delegate",
    done: "Delegated",
    route: "/v1/tasks/{id}/delegate",
    effect: "They hand it back when they are done.",
  },
  {
    verb: "Assign",
    done: "Assigned",
    route: "/v1/tasks/{id}/assign",
    effect: "It becomes theirs, whoever has it now.",
  },
] as const;

/** The commands that change who has a task. */
export function Handover({ task }: { task: Task }) {
  const { me, may } = useSession();
  const path = byId(task.id);
  const isMine = task.assignee === me.user;
  const hasCandidates = task.candidateUsers.length + task.candidateGroups.length > 0;
  return (
    <div class="row">
      {!task.assignee && (
        <CommandButton class="small" done="Claimed" command={() => api.POST("/v1/tasks/{id}/claim", path)}>
          Claim
        </CommandButton>
      )}
      {isMine && hasCandidates && (
        <CommandButton class="small" done="Released" command={() => api.POST("/v1/tasks/{id}/unclaim", path)}>
          Release
        </CommandButton>
      )}
      {PASSES.filter(({ verb, route }) => may("post", route) && (isMine || verb === "Assign")).map(
        ({ verb, done, route, effect }) => (
          <DialogButton
            key={verb}
            class="small"
            label={verb}
            verb={verb}
            title={`${verb} this task`}
            submit={async ({ assignee = "", comment }) => {
              await api.POST(route, {
                ...path,
                body: { assignee: assignee.trim(), comment: comment || undefined },
              });
              return `${done} to ${assignee}`;
            }}
          >
            <label class="field">
              User
              <input name="assignee" required />
            </label>
            <p class="muted">{effect}</p>
            <CommentField />
          </DialogButton>
        ),
      )}
    </div>
  );
}
