import { useState } from "preact/hooks";
import { indented, kindOf, plain } from "../api/json";
import { number } from "../ui/format";

const SHORT = 120;
/** More would freeze the page. The editor has it all. */
const LONGEST = 100_000;

export function Value({ text }: { text: string }) {
  const [isOpen, setOpen] = useState(false);
  const kind = kindOf(text);
  if (text.length <= SHORT)
    return <span class={`value ${kind}`}>{kind === "text" ? plain(text) || '""' : text}</span>;
  const whole = !isOpen ? "" : kind === "text" ? plain(text) : indented(text);
  return (
    <details onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary class={`value ${kind}`}>{text.slice(0, SHORT / 2)}…</summary>
      <pre>{whole.slice(0, LONGEST)}</pre>
      {whole.length > LONGEST && (
        <span class="muted">and {number(whole.length - LONGEST)} characters more</span>
      )}
    </details>
  );
}
