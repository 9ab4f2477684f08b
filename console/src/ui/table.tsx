import type { ComponentChildren } from "preact";
import { useRoute } from "../shell/router";

export interface Column<T> {
  title: string;
  heading?: ComponentChildren;
  cell: (row: T) => ComponentChildren;
  class?: "number" | "tight" | "wide";
}

interface Props<T> {
  rows: T[];
  rowKey: (row: T) => string;
  columns: (Column<T> | false)[];
}

/** A link of the class `row-link` makes its whole row clickable. */
export function Table<T>({ rows, rowKey, columns }: Props<T>) {
  const shown = columns.filter((column) => column !== false);
  return (
    <div class="table">
      <table>
        <thead>
          <tr>
            {shown.map((column) => (
              <th key={column.title} class={column.class}>
                {column.heading ?? column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr key={rowKey(row)}>
              {shown.map((column) => (
                <td key={column.title} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export const PAGE_SIZE = 50;

/** The cursor is in the address, so the browser's Back is the page before. */
export function Pager({ next }: { next: string | null }) {
  const { params, withParams } = useRoute();
  if (!next && !params.cursor) return null;
  const toTop = () => scrollTo(0, 0);
  return (
    <nav class="row end pager" aria-label="Pages">
      {params.cursor && (
        <a class="button" href={withParams({})} onClick={toTop}>
          First page
        </a>
      )}
      {next && (
        <a class="button" href={withParams({ cursor: next })} onClick={toTop}>
          Next page
        </a>
      )}
    </nav>
  );
}
