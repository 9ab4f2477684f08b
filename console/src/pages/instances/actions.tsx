import { api, byId } from "../../api/client";
import { type ExactInstance, isRunning } from "../../api/reads";
import { useSession } from "../../shell/session";
import { CommandButton } from "../../ui/command-button";
import { CommentField, DialogButton } from "../../ui/dialog";

export function InstanceActions({ instance }: { instance: ExactInstance }) {
  const { may } = useSession();
  if (!isRunning(instance)) return null;
  const path = byId(instance.id);
  async function cancel({ comment }: { comment?: string }) {
    await api.POST("/v1/instances/{id}/finish", { ...path, body: { reason: comment || undefined } });
    return "Cancelled";
  }
  return (
    <>
      {may("post", "/v1/instances/{id}/suspend") &&
        (instance.state === "suspended" ? (
          <CommandButton
            class="primary"
            done="Resumed"
            command={() => api.POST("/v1/instances/{id}/resume", path)}
          >
            Resume
          </CommandButton>
        ) : (
          <CommandButton done="Suspended" command={() => api.POST("/v1/instances/{id}/suspend", path)}>
            Suspend
          </CommandButton>
        ))}
      {may("post", "/v1/instances/{id}/finish") && (
        <DialogButton
          label="Cancel instance"
          title="Cancel this instance?"
          verb="Cancel instance"
          isDangerous
          submit={cancel}
        >
          <p>Its jobs, timers, tasks and called instances are cancelled too. This can't be undone.</p>
          <CommentField label="Reason" />
        </DialogButton>
      )}
    </>
  );
}
