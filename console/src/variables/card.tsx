import { useState } from "preact/hooks";
import { api, byId } from "../api/client";
import { indented, rawValues, typed, type Variables } from "../api/json";
import { type ExactInstance, isRunning } from "../api/reads";
import { useSession } from "../shell/session";
import { DialogButton, FormDialog } from "../ui/dialog";
import { counted } from "../ui/format";
import { Card } from "../ui/layout";
import { enteredVariables, ValueInput, VariableRows } from "./inputs";
import { Value } from "./value";

const MOST_SHOWN = 200;

export function VariablesCard({
  instance,
  isEditable = true,
}: {
  instance: ExactInstance;
  isEditable?: boolean;
}) {
  const mayEdit =
    useSession().may("patch", "/v1/instances/{id}/variables") && isRunning(instance) && isEditable;
  const [edited, setEdited] = useState<[string, string]>();
  const [filter, setFilter] = useState("");
  const found = [...instance.variables].filter(([name]) => name.toLowerCase().includes(filter.toLowerCase()));

  async function save(variables: Variables) {
    await api.PATCH("/v1/instances/{id}/variables", { ...byId(instance.id), body: rawValues(variables) });
    return `Saved ${counted(variables.size, "variable")}`;
  }
  const tools = (
    <>
      {instance.variables.size > 12 && (
        <input
          type="search"
          aria-label="Filter variables"
          placeholder="Filter"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      )}
      {mayEdit && (
        <DialogButton
          label="Add"
          class="small"
          title="Add variables"
          verb="Save"
          submit={(fields) => save(enteredVariables(fields))}
        >
          <VariableRows initial={1} />
        </DialogButton>
      )}
    </>
  );
  return (
    <Card title="Variables" tools={tools}>
      {found.length === 0 && <p class="muted">None.</p>}
      <dl class="variables">
        {found.slice(0, MOST_SHOWN).map(([name, text]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              <Value text={text} />
              {mayEdit && (
                <button
                  type="button"
                  class="link"
                  aria-label={`Edit ${name}`}
                  onClick={() => setEdited([name, indented(text)])}
                >
                  Edit
                </button>
              )}
            </dd>
          </div>
        ))}
      </dl>
      {found.length > MOST_SHOWN && <p class="muted">Filter to see the other {found.length - MOST_SHOWN}.</p>}
      {edited && (
        <FormDialog
          title={`Edit ${edited[0]}`}
          verb="Save"
          onClose={() => setEdited(undefined)}
          submit={({ value = "" }) => save(new Map([[edited[0], typed(value)]]))}
        >
          <ValueInput
            name="value"
            initial={edited[1]}
            rows={Math.min(18, edited[1].split("\n").length + 1)}
          />
          <p class="muted small">JSON, or plain text. Numbers are kept digit for digit.</p>
        </FormDialog>
      )}
    </Card>
  );
}
