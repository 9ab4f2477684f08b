// A task's form fields, and the variables that their inputs come to.
import { kindOf, members, parts, plain, typed, type Variables } from "../../api/json";

export interface Field {
  /** The variable that it sets. */
  name: string;
  label: string;
  kind: "text" | "whole" | "decimal" | "boolean" | "date" | "choice" | "json";
  choices: { id: string; name?: string | null }[];
  constraints: Record<string, string | null | undefined>;
  /** What its input shows at first: the variable, or else the model's default. */
  initial: string;
  isStored: boolean;
}

const KINDS: Record<string, Field["kind"]> = {
  long: "whole",
  integer: "whole",
  short: "whole",
  double: "decimal",
  boolean: "boolean",
  date: "date",
  enum: "choice",
  json: "json",
};

/** `task` is JSON text, so that a default keeps its digits. */
export function fieldsIn(task: string, variables: Variables): Field[] {
  const fields = parts(members(task).get("formFields") ?? "[]").map((text): Field => {
    const { id, label, type, values, constraints, properties } = JSON.parse(text);
    const name = properties.variable ?? id;
    const stored = variables.get(name) ?? "null";
    const value = stored === "null" ? (members(text).get("defaultValue") ?? "null") : stored;
    const isStructured = ["object", "list"].includes(kindOf(value));
    const kind = isStructured ? "json" : (KINDS[type.toLowerCase()] ?? "text");
    const initial = value === "null" ? "" : kind === "json" ? value : plain(value);
    return {
      name,
      label: String(label ?? id),
      kind,
      choices: values,
      constraints,
      initial,
      isStored: stored !== "null",
    };
  });
  return fields.filter((field) => !("hidden" in field.constraints));
}

export const isReadOnly = (field: Field) => "readonly" in field.constraints;

/** The field that an Approve and a Reject button can stand for. */
export const isVerdict = (field: Field) =>
  field.kind === "boolean" && !isReadOnly(field) && /^(is_?)?approv(e|ed|al)$|approved$/i.test(field.name);

/** An input's text as JSON. It throws if that breaks one of the model's constraints. */
export function toJson({ label, kind, constraints }: Field, input: string): string {
  const refuse = (expected: string) => new Error(`${label}: expected ${expected}.`);
  const text = kind === "text" ? input : input.trim();
  if (text === "") {
    if ("required" in constraints) throw refuse("a value");
    return "null";
  }
  const isNumber = kind === "whole" || kind === "decimal";
  if (kind === "whole" && !/^[+-]?\d+$/.test(text)) throw refuse("a whole number");
  if (kind === "decimal" && !/^[+-]?\d+(\.\d+)?([eE][+-]?\d+)?$/.test(text))
    throw refuse("a number such as 12.50");
  const [least, most] = (
    isNumber ? [constraints.min, constraints.max] : [constraints.minlength, constraints.maxlength]
  ).map((bound) => Number(bound ?? Number.NaN));
  const [size, unit] = isNumber ? [Number(text), ""] : [[...text].length, " characters"];
  if (size < Number(least)) throw refuse(`at least ${least}${unit}`);
  if (size > Number(most)) throw refuse(`at most ${most}${unit}`);
  if (isNumber) return text.replace(/^\+?(-?)0*(?=\d)/, "$1");
  return kind === "boolean" || kind === "json" ? typed(text) : JSON.stringify(text);
}
