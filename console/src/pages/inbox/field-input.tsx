import { type Field, isReadOnly } from "./fields";

interface Props {
  field: Field;
  value: string;
  onChange: (value: string) => void;
}

export function FieldInput({ field, value, onChange }: Props) {
  const { kind, label, choices, constraints } = field;
  // Left open, a yes or no would silently count as no.
  const required = "required" in constraints || kind === "boolean";
  const shared = {
    required,
    disabled: isReadOnly(field),
    onInput: (event: Event) => onChange((event.currentTarget as HTMLInputElement).value),
  };
  const caption = (
    <span>
      {label}
      {required && !shared.disabled && (
        <span class="muted" aria-hidden="true">
          {" "}
          *
        </span>
      )}
    </span>
  );
  if (kind === "boolean") {
    return (
      <fieldset class="field">
        <legend>{caption}</legend>
        <div class="row choices">
          {["true", "false"].map((option) => (
            <label key={option} class="row">
              <input
                type="radio"
                name={`field:${field.name}`}
                {...shared}
                value={option}
                checked={value === option}
              />
              {option === "true" ? "Yes" : "No"}
            </label>
          ))}
        </div>
      </fieldset>
    );
  }
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: each branch is one
    <label class="field">
      {caption}
      {kind === "choice" ? (
        <select {...shared} value={value}>
          <option value="" />
          {choices.map(({ id, name }) => (
            <option key={id} value={id}>
              {name ?? id}
            </option>
          ))}
        </select>
      ) : kind === "date" && /^(\d{4}-\d\d-\d\d|$)/.test(field.initial) ? (
        <input {...shared} type="date" value={value.slice(0, 10)} />
      ) : kind === "text" || kind === "json" ? (
        <textarea {...shared} rows={1} value={value} />
      ) : (
        <input {...shared} inputMode={kind === "date" ? "text" : "decimal"} value={value} />
      )}
    </label>
  );
}
