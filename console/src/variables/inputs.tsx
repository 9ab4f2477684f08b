import { useState } from "preact/hooks";
import { kindOf, typed, type Variables } from "../api/json";
import { Icon } from "../ui/icons";

/** Takes JSON or plain text, and says as which it will be stored. */
export function ValueInput({
  name,
  initial = "",
  rows = 1,
}: {
  name: string;
  initial?: string;
  rows?: number;
}) {
  const [text, setText] = useState(initial);
  let [kind, fault] = ["", ""];
  try {
    kind = kindOf(typed(text));
  } catch (error) {
    fault = `This begins like JSON, and is not: ${(error as Error).message}`;
  }
  return (
    <span class="value-input">
      <textarea
        name={name}
        aria-label="Value"
        placeholder="Value"
        rows={rows}
        spellcheck={false}
        value={text}
        ref={(input) => input?.setCustomValidity(fault)}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <span class={`tag ${fault && "bad"}`}>{kind || "not JSON"}</span>
    </span>
  );
}

/** Any number of names and values within a form. `enteredVariables` reads them back. */
export function VariableRows({ initial = 0 }: { initial?: number }) {
  const [rows, setRows] = useState(Array.from({ length: initial }, (_, at) => at));
  return (
    <div class="stack close">
      {rows.map((row) => (
        <div key={row} class="variable-row">
          <input name={`name:${row}`} aria-label="Name" placeholder="Name" autocomplete="off" />
          <ValueInput name={`value:${row}`} />
          <button
            type="button"
            class="quiet"
            aria-label="Remove"
            onClick={() => setRows(rows.filter((it) => it !== row))}
          >
            <Icon name="close" />
          </button>
        </div>
      ))}
      <button type="button" class="link" onClick={() => setRows([...rows, (rows.at(-1) ?? -1) + 1])}>
        <Icon name="plus" /> Set a variable
      </button>
    </div>
  );
}

export function enteredVariables(fields: Record<string, string | undefined>): Variables {
  const variables: Variables = new Map();
  for (const [field, name = ""] of Object.entries(fields)) {
    if (!field.startsWith("name:")) continue;
    const value = fields[field.replace("name", "value")] ?? "";
    if (name.trim()) variables.set(name.trim(), typed(value));
    else if (value) throw new Error("a variable has a value and no name");
  }
  return variables;
}
