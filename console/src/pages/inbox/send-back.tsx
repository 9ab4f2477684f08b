import { useState } from "preact/hooks";
import type { NameOf } from "../../api/names";
import type { Task } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { CommentField, FormDialog } from "../../ui/dialog";
import { type Move, make } from "../instances/moves";
import { Preview } from "../instances/preview";

interface Props {
  task: Task;
  nameOf: NameOf;
  /** Whether anybody has completed a task of the instance. */
  hasEarlierTask: boolean;
  onDone: () => void;
}

export function SendBack(props: Props) {
  const [isOpen, setOpen] = useState(false);
  if (!props.hasEarlierTask) return null;
  return (
    <>
      <button type="button" onClick={() => setOpen(true)}>
        Send back…
      </button>
      {isOpen && <Asking {...props} onClose={() => setOpen(false)} />}
    </>
  );
}

/** A task user may not list the targets, so a dry run says where each number of steps leads. */
function Asking({ task, nameOf, onDone, onClose }: Props & { onClose: () => void }) {
  const [steps, setSteps] = useState(1);
  const move: Move = {
    kind: "rollback",
    source: task.id,
    from: task.elementId,
    taskId: task.id,
    to: [],
    steps,
  };
  const preview = useQuery(move, async () => (await make(task.instanceId, move, { dryRun: true })).dryRun);
  async function send({ comment }: { comment?: string }) {
    await make(task.instanceId, move, { comment: comment || undefined });
    onDone();
    return "Sent back";
  }
  return (
    <FormDialog title="Send back" verb="Send back" submit={send} onClose={onClose}>
      <CommentField label="What should be changed?" />
      <label class="field">
        How many tasks back
        <input
          type="number"
          min={1}
          required
          defaultValue="1"
          onInput={(event) => setSteps(event.currentTarget.valueAsNumber || 1)}
        />
      </label>
      <Preview query={preview} nameOf={nameOf} />
    </FormDialog>
  );
}
