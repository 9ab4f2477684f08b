import { useEffect, useRef, useState } from "preact/hooks";
import { api, body } from "../../api/client";
import type { operations } from "../../api/schema";
import { FormDialog } from "../../ui/dialog";
import { counted, number } from "../../ui/format";

export type IncidentFilter = NonNullable<operations["list_incidents"]["parameters"]["query"]>;

/** Retries the selected incidents or, if there are none, all that the filter finds. */
export function BulkRetry({
  filter,
  selected,
  isIdle,
}: {
  filter: IncidentFilter;
  selected: string[];
  isIdle: boolean;
}) {
  // What was selected when the dialog opened: an empty selection must not come to mean all.
  const [asked, ask] = useState<string[]>();
  const all = Object.values(filter).some(Boolean) ? "Retry all matches" : "Retry all";
  return (
    <>
      <button type="button" class="primary" disabled={isIdle} onClick={() => ask(selected)}>
        {selected.length ? `Retry ${selected.length} selected` : all}
      </button>
      {asked && (
        <Retrying
          title={asked.length ? `Retry ${counted(asked.length, "incident")}?` : `${all}, on every page?`}
          batches={() => (asked.length ? [asked] : matches(filter))}
          onClose={() => ask(undefined)}
        />
      )}
    </>
  );
}

interface Props {
  title: string;
  batches: () => Iterable<string[]> | AsyncIterable<string[]>;
  onClose: () => void;
}

function Retrying({ title, batches, onClose }: Props) {
  const [progress, setProgress] = useState<number>();
  const isOpen = useRef(true);
  useEffect(
    () => () => {
      isOpen.current = false;
    },
    [],
  );

  async function retry() {
    let [retried, refused, cause] = [0, 0, ""];
    for await (const ids of batches()) {
      if (!isOpen.current) break;
      const answer = await body(api.POST("/v1/incidents/retry", { body: { ids } }));
      retried += answer.retried;
      refused += answer.refused.length;
      cause ||= answer.refused[0]?.problem.detail ?? "";
      setProgress(retried);
    }
    if (refused) throw new Error(`${number(refused)} could not be retried. The first: ${cause}.`);
    return `Retried ${counted(retried, "incident")}`;
  }
  return (
    <FormDialog title={title} verb="Retry" submit={retry} onClose={onClose}>
      <p>
        Each is tried again with its instance's present variables. One whose cause is still there comes back
        as a new incident. Closing this stops it.
      </p>
      {progress !== undefined && <p role="status">Retried {number(progress)}.</p>}
    </FormDialog>
  );
}

/** The newest first, so that those that fail again are never reached. */
async function* matches(filter: IncidentFilter): AsyncIterable<string[]> {
  let cursor: string | undefined;
  do {
    const { items, next } = await body(
      api.GET("/v1/incidents", { params: { query: { ...filter, cursor, order: "newest", limit: 1000 } } }),
    );
    yield items.map((it) => it.id);
    cursor = next ?? undefined;
  } while (cursor);
}
