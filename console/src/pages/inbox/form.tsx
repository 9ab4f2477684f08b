import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { api, byId } from "../../api/client";
import { rawValues } from "../../api/json";
import type { Task } from "../../api/types";
import { useCommand } from "../../api/use-command";
import { CommentField } from "../../ui/dialog";
import { fieldsOf } from "../../ui/forms";
import { Failure } from "../../ui/states";
import { enteredVariables, VariableRows } from "../../variables/inputs";
import { FieldInput } from "./field-input";
import { type Field, isReadOnly, isVerdict, toJson } from "./fields";

interface Props {
  task: Task;
  fields: Field[];
  onDone: () => void;
  /** Further buttons. */
  children: ComponentChildren;
}

export function TaskForm({ task, fields, onDone, children }: Props) {
  const form = useId();
  const [edits, setEdits] = useState(new Map<string, string>());
  const { run, busy, error } = useCommand();
  const isDelegated = task.delegation === "pending";
  const verdicts = isDelegated ? [] : fields.filter(isVerdict);
  const verdict = verdicts.length === 1 ? verdicts[0] : undefined;
  const inputs = fields.filter((field) => field !== verdict);

  async function send(entered: Record<string, string | undefined>) {
    const variables = enteredVariables(entered);
    for (const field of inputs) {
      // A variable that nobody touched stays exactly as it is.
      const isUntouched = isReadOnly(field) || !edits.has(field.name);
      if (isUntouched && (field.isStored || (isReadOnly(field) && !field.initial))) continue;
      variables.set(field.name, toJson(field, edits.get(field.name) ?? field.initial));
    }
    if (verdict) variables.set(verdict.name, String(entered.verdict === "approve"));
    const request = {
      ...byId(task.id),
      body: { variables: rawValues(variables), comment: entered.comment || undefined },
    };
    await (isDelegated
      ? api.POST("/v1/tasks/{id}/resolve", request)
      : api.POST("/v1/tasks/{id}/complete", request));
    onDone();
    if (verdict) return entered.verdict === "approve" ? "Approved" : "Rejected";
    return isDelegated ? "Handed back" : "Completed";
  }
  function submit(event: Event) {
    const entered = fieldsOf(event);
    run(() => send(entered));
  }
  const button = (label: string, kind: string, value?: string) => (
    <button type="submit" form={form} name="verdict" value={value} class={kind} disabled={busy}>
      {label}
    </button>
  );

  return (
    <>
      <form id={form} class="stack task-form" onSubmit={submit}>
        {/* Enter in a field presses the first button, and must not decide anything. */}
        <button type="submit" disabled hidden />
        {inputs.map((field) => (
          <FieldInput
            key={field.name}
            field={field}
            value={edits.get(field.name) ?? field.initial}
            onChange={(value) => setEdits(new Map(edits).set(field.name, value))}
          />
        ))}
        {!task.formFields && <VariableRows />}
        <CommentField />
        <Failure error={error} />
      </form>
      <div class="row">
        {verdict
          ? button("Approve", "primary", "approve")
          : button(isDelegated ? "Hand back" : "Complete", "primary")}
        {verdict && button("Reject", "", "reject")}
        {children}
      </div>
    </>
  );
}
