// Variables stay JSON text from the server to the editor and back: JSON.parse would round large
// integers, drop trailing zeros and reorder keys.

/** JSON text that goes into a request as it is. */
export class Raw {
  constructor(readonly text: string) {}
}

/** JSON text by name. */
export type Variables = Map<string, string>;

export function rawValues(variables: Variables): Record<string, Raw> {
  return Object.fromEntries([...variables].map(([name, text]) => [name, new Raw(text)]));
}

export function serialize(value: unknown): string {
  if (value instanceof Raw) return value.text;
  if (typeof value !== "object" || value === null || Array.isArray(value)) return JSON.stringify(value);
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([name, field]) => `${JSON.stringify(name)}:${serialize(field)}`).join(",")}}`;
}

/** The tokens of valid JSON, each with its offset. */
function* tokens(text: string): Generator<[string, number]> {
  const next = /[{}[\],:"]|[^\s{}[\],:"]+/g;
  for (let found = next.exec(text); found; found = next.exec(text)) {
    let end = next.lastIndex;
    if (found[0] === '"') {
      while (end < text.length && text[end] !== '"') end += text[end] === "\\" ? 2 : 1;
      next.lastIndex = ++end;
    }
    yield [text.slice(found.index, end), found.index];
  }
}

const opens = (token: string) => token === "{" || token === "[";
const closes = (token: string) => token === "}" || token === "]";

/** The items of a list, or the names and values of an object in turn. */
export function parts(text: string): string[] {
  const found: string[] = [];
  let [depth, start] = [0, 0];
  for (const [token, at] of tokens(text)) {
    if (depth === 1 && (token === "," || token === ":" || closes(token))) {
      found.push(text.slice(start, at).trim());
      start = at + 1;
    }
    if (opens(token) && ++depth === 1) start = at + 1;
    if (closes(token)) depth--;
  }
  return found.filter(Boolean);
}

export function members(text = "{}"): Variables {
  const all = parts(text);
  return new Map(all.flatMap((name, at) => (at % 2 ? [] : [[JSON.parse(name), all[at + 1] ?? "null"]])));
}

export function indented(text: string): string {
  let [result, depth, previous] = ["", 0, ""];
  for (const [token] of tokens(text)) {
    if (closes(token)) depth--;
    if (previous === "," || opens(previous) !== closes(token)) result += `\n${"  ".repeat(depth)}`;
    result += token === ":" ? ": " : token;
    if (opens(token)) depth++;
    previous = token;
  }
  return result;
}

/** What a person typed, as JSON text. Like the command line, it takes what is not JSON for a string. */
export function typed(input: string): string {
  try {
    JSON.parse(input);
    return [...tokens(input)].map(([token]) => token).join("");
  } catch (error) {
    if (/^\s*["[{]/.test(input)) throw error;
    return JSON.stringify(input);
  }
}

export function kindOf(text: string): string {
  const kinds: Record<string, string> = {
    '"': "text",
    "{": "object",
    "[": "list",
    t: "boolean",
    f: "boolean",
    n: "null",
  };
  return kinds[text.charAt(0)] ?? "number";
}

/** A value for reading: a string loses its quotes. */
export function plain(text: string): string {
  return kindOf(text) === "text" ? JSON.parse(text) : text;
}
