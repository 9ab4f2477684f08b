import type { ComponentChildren } from "preact";
import { ApiError } from "../api/client";
import type { Query } from "../api/use-query";
import { sentence } from "./format";
import { Prose } from "./prose";

/** Keeps showing the last answer while the dispatcher is out of reach, and says so. */
export function Loaded<T>({
  query,
  children,
}: {
  query: Query<T>;
  children: (data: T) => ComponentChildren;
}) {
  const { data, error } = query;
  if (data !== undefined) {
    return (
      <>
        {error && (
          <p class="notice warn" role="status">
            {sentence(error.message)}. This is the last answer; trying again.
          </p>
        )}
        {children(data)}
      </>
    );
  }
  if (error instanceof ApiError && error.status === 404) {
    return <Empty title="Not found">{sentence(error.message)}.</Empty>;
  }
  return error ? <Failure error={error} /> : <div class="loading" role="status" aria-label="Loading" />;
}

export function Failure({ error }: { error?: Error }) {
  return error ? (
    <p class="notice bad" role="alert">
      <Prose text={sentence(error.message)} />
    </p>
  ) : null;
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      <div>{children}</div>
    </div>
  );
}
