import { useState } from "preact/hooks";
import type { Schema } from "../../api/document";
import { useSession } from "../../shell/session";
import { Prose } from "../../ui/prose";

type Named = Record<string, Schema>;

/** Follows references, joins `allOf`, and takes the `null` out of a choice. */
function resolve(schema: Schema, named: Named): Schema {
  const { $ref, allOf, oneOf, ...own } = schema;
  const choices = oneOf?.filter((it) => it.type !== "null");
  const bases = [
    named[$ref?.split("/").at(-1) ?? ""],
    ...(allOf ?? []),
    ...(choices?.length === 1 ? choices : []),
  ];
  const all = [...bases.flatMap((base) => (base ? [resolve(base, named)] : [])), own];
  return {
    ...Object.assign({ oneOf: choices?.length === 1 ? undefined : choices }, ...all),
    properties: Object.assign({}, ...all.map((it) => it.properties)),
    required: all.flatMap((it) => it.required ?? []),
  };
}

/** The object that a schema is, or is a list or a map of. */
function inner(schema: Schema, named: Named): Schema {
  const resolved = resolve(schema, named);
  const element = resolved.items ?? resolved.additionalProperties;
  return typeof element === "object" ? inner(element, named) : resolved;
}

function typeOf(schema: Schema, named: Named): string {
  const { type, items, enum: values, oneOf } = resolve(schema, named);
  if (items) return `list of ${typeOf(items, named)}`;
  return (
    values ??
    oneOf?.map((it) => typeOf(it, named)) ??
    [type ?? "any"].flat().filter((it) => it !== "null")
  ).join(" | ");
}

export function Members({ schema }: { schema: Schema }) {
  const named = useSession().document.components.schemas;
  const { properties = {}, required } = inner(schema, named);
  const members = Object.entries(properties);
  if (!members.length) return <p class="muted">{typeOf(schema, named)}</p>;
  return (
    <div>
      {members.map(([name, member]) => (
        <Member key={name} name={name} schema={member} isRequired={required?.includes(name)} />
      ))}
    </div>
  );
}

interface MemberProps {
  name: string;
  schema: Schema;
  isRequired?: boolean;
  description?: string;
  place?: string;
}

export function Member({ name, schema, isRequired, description, place }: MemberProps) {
  const named = useSession().document.components.schemas;
  const [isOpen, setOpen] = useState(false);
  const hasMembers = Object.keys(inner(schema, named).properties ?? {}).length > 0;
  // A shared type's own description is about the type, not about this use of it.
  const text = description ?? schema.description ?? schema.oneOf?.find((it) => it.description)?.description;
  return (
    <div class="member">
      <code>{name}</code>
      <div>
        <span class="muted">
          {[typeOf(schema, named), place && `in ${place}`, isRequired && "required"]
            .filter(Boolean)
            .join(" · ")}
        </span>{" "}
        {hasMembers && (
          <button type="button" class="link" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? "Hide fields" : "Show fields"}
          </button>
        )}
        {text && (
          <p>
            <Prose text={text} />
          </p>
        )}
        {isOpen && <Members schema={schema} />}
      </div>
    </div>
  );
}
