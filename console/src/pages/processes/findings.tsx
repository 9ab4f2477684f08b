import type { Finding } from "../../api/types";
import { sentence } from "../../ui/format";
import { Tag } from "../../ui/layout";
import { Prose } from "../../ui/prose";

/** The lines of each file, by its name. */
export type Sources = Map<string, string[]>;

const AROUND = 2;
/** A file may be a single line. */
const WIDTH = 110;

export function Findings({
  findings,
  sources,
  tone,
}: {
  findings: Finding[];
  sources: Sources;
  tone: "bad" | "warn";
}) {
  return findings.map((finding) => (
    <section key={finding} class={`card finding ${tone}`}>
      <p class="row">
        <Tag state={tone === "bad" ? "error" : "warning"} tone={tone} />
        <span class="muted">
          {finding.file}, line {finding.line}, column {finding.column}
        </span>
      </p>
      <b>
        <Prose text={sentence(finding.message)} />
      </b>
      <Excerpt lines={sources.get(finding.file ?? "") ?? []} at={finding} />
      <p>
        <Prose text={finding.remedy} />
      </p>
    </section>
  ));
}

function Excerpt({ lines, at }: { lines: string[]; at: Finding }) {
  const first = Math.max(1, at.line - AROUND);
  const skipped = at.column > WIDTH - 20 ? at.column - 20 : 0;
  return (
    <pre class="excerpt">
      {lines.slice(first - 1, at.line + AROUND).map((line, offset) => {
        const place = first + offset;
        const Line = place === at.line ? "mark" : "span";
        return (
          <Line key={place}>
            <i>{place}</i>
            {skipped > 0 && "…"}
            {line.slice(skipped, skipped + 3 * WIDTH)}
          </Line>
        );
      })}
    </pre>
  );
}
