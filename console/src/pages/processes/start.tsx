import { api, body } from "../../api/client";
import { rawValues } from "../../api/json";
import type { Definition } from "../../api/types";
import { href, navigate } from "../../shell/router";
import { DialogButton } from "../../ui/dialog";
import { enteredVariables, VariableRows } from "../../variables/inputs";

export function StartButton({
  definition: { key, version, name },
  hint,
}: {
  definition: Definition;
  hint?: string;
}) {
  async function start(fields: Record<string, string | undefined>) {
    const [businessKey, variables] = [
      fields.businessKey?.trim() || undefined,
      rawValues(enteredVariables(fields)),
    ];
    const { id } = await body(api.POST("/v1/instances", { body: { key, version, businessKey, variables } }));
    navigate(href(["instances", id]));
    return `Started instance ${id}`;
  }
  return (
    <DialogButton
      label="Start an instance"
      class="primary"
      title={`Start ${name || key}`}
      verb="Start"
      submit={start}
    >
      {hint && <p class="muted">{hint}</p>}
      <label class="field">
        Business key
        <input name="businessKey" placeholder="Optional, such as an order number" autocomplete="off" />
      </label>
      <VariableRows initial={1} />
    </DialogButton>
  );
}
