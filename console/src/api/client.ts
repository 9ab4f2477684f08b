import createClient from "openapi-fetch";
import { currentToken, signOut } from "../shell/token";
import { serialize } from "./json";
import type { paths } from "./schema";
import type { Finding, List } from "./types";

/** A refusal, or with status 0 a request that got no answer. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly findings: Finding[] = [],
  ) {
    super(detail);
  }
}

export const api = createClient<paths>({ bodySerializer: serialize });

/** The idempotency key of each command whose fate is not known, so that pressing again acts only once. */
const undecided = new Map<string, string>();

api.use({
  async onRequest({ request }) {
    request.headers.set("Authorization", `Bearer ${currentToken()}`);
    if (request.method !== "POST" || request.headers.get("Content-Type") !== "application/json") return;
    const command = request.url + (await request.clone().text());
    // randomUUID is missing on plain HTTP.
    const key = undecided.get(command) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
    undecided.set(command, key);
    request.headers.set("Idempotency-Key", key);
  },
  async onResponse({ request, response }) {
    for (const [command, key] of undecided) {
      if (response.status < 500 && key === request.headers.get("Idempotency-Key")) undecided.delete(command);
    }
    if (response.ok) return;
    // A gateway's own errors are no problem documents.
    const problem = await response.json().catch(() => ({}));
    const detail = problem.detail ?? `the server answered ${response.status} ${response.statusText}`;
    const isCurrent = request.headers.get("Authorization") === `Bearer ${currentToken()}`;
    if (response.status === 401 && isCurrent) signOut(detail);
    throw new ApiError(response.status, detail, problem.errors);
  },
  onError: () => new ApiError(0, "the dispatcher can't be reached"),
});

/** The body of an answer. A refusal has been thrown by then. */
export async function body<T>(request: Promise<{ data?: T }>): Promise<T> {
  return (await request).data as T;
}

export const byId = (id: string) => ({ params: { path: { id } } });

/** Follows a list's cursor until it ends or has given `most` items. */
export async function pages<T>(
  page: (paging: { limit: number; cursor?: string }) => Promise<{ data?: List<T> }>,
  most = Number.POSITIVE_INFINITY,
): Promise<List<T>> {
  const all: List<T> = { items: [], next: null };
  do {
    const limit = Math.min(1000, most - all.items.length);
    const { items, next } = await body(page({ limit, cursor: all.next ?? undefined }));
    all.items.push(...items);
    all.next = next;
  } while (all.next && all.items.length < most);
  return all;
}
