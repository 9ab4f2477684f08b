import type { ComponentChildren } from "preact";

/** Labelled values. One that is missing is left out with its label. */
export function Facts({
  facts,
  class: kind = "facts",
}: {
  facts: [string, ComponentChildren][];
  class?: string;
}) {
  return (
    <dl class={kind}>
      {facts
        .filter(([, value]) => value || value === 0)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
