import { useEffect, useRef, useState } from "preact/hooks";
import { ApiError } from "./client";

export interface Query<T> {
  data?: T;
  /** Of the latest attempt. `data` may still hold an earlier answer. */
  error?: Error;
}

/** A slow query is repeated less often, so that an open page takes at most a tenth of a connection. */
const REST_FACTOR = 10;
const RETRY_MS = 3000;
const changes = new EventTarget();

/** Has every live query read again now. */
export const refreshAll = () => changes.dispatchEvent(new Event("change"));

/**
 * Reads what `key` names. With `everyMs` it is live: read again that often while the tab is in view,
 * and after each command. `load` is given the answer before.
 */
export function useQuery<T>(key: unknown, load: (before?: T) => Promise<T>, everyMs?: number): Query<T> {
  const name = JSON.stringify(key);
  const [state, setState] = useState<Query<T> & { name?: string }>({});
  const latest = useRef(load);
  latest.current = load;

  useEffect(() => {
    let timer: number | undefined;
    let turn = 0;
    let data: T | undefined;
    const read = async () => {
      clearTimeout(timer);
      const [mine, began] = [++turn, performance.now()];
      const outcome = await latest.current(data).then(
        (answer) => ({ data: answer, error: undefined }),
        (error: Error) => ({ data: isFinal(error) ? undefined : data, error }),
      );
      if (mine !== turn) return;
      data = outcome.data;
      setState({ ...outcome, name });
      const pause = everyMs ?? (outcome.error instanceof ApiError ? RETRY_MS : undefined);
      if (pause === undefined || isFinal(outcome.error)) return;
      timer = setTimeout(readIfSeen, Math.max(pause, REST_FACTOR * (performance.now() - began)));
    };
    const readIfSeen = () => document.hidden || read();
    const listening = new AbortController();
    if (everyMs) {
      changes.addEventListener("change", read, listening);
      document.addEventListener("visibilitychange", readIfSeen, listening);
    }
    read();
    return () => {
      turn++;
      clearTimeout(timer);
      listening.abort();
    };
  }, [name, everyMs]);

  return state.name === name ? state : {};
}

/** Asking again would get the same refusal. */
function isFinal(error?: Error): boolean {
  return error instanceof ApiError && error.status >= 400 && error.status < 500 && error.status !== 429;
}
