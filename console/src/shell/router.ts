import { Store, useStore } from "./store";

const BASE = "/console/";
const here = () => location.pathname + location.search;
const address = new Store(here());

type Params = Record<string, string | number | null | undefined>;

/** The address of a page, from the segments of its path. Empty parameters are left out. */
export function href(segments: string[], params: Params = {}): string {
  const given = Object.entries(params).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  const query = given.length ? `?${new URLSearchParams(given)}` : "";
  return BASE + segments.map(encodeURIComponent).join("/") + query;
}

export function navigate(to: string, { replace = false } = {}) {
  const path = location.pathname;
  history[replace ? "replaceState" : "pushState"](null, "", to);
  if (location.pathname !== path) scrollTo(0, 0);
  address.set(here());
}

export function useRoute() {
  const url = new URL(useStore(address), location.origin);
  const segments = url.pathname.slice(BASE.length).split("/").filter(Boolean).map(decoded);
  const params: Record<string, string | undefined> = Object.fromEntries(url.searchParams);
  /** This page with other parameters. A cursor belongs to the filters that it came from. */
  const withParams = (changes: Params) => href(segments, { ...params, cursor: undefined, ...changes });
  return { segments, params, withParams };
}

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

addEventListener("popstate", () => address.set(here()));
addEventListener("click", (event) => {
  const link = (event.target as Element).closest("a");
  const isPlain = !(
    event.defaultPrevented ||
    event.ctrlKey ||
    event.metaKey ||
    event.shiftKey ||
    event.altKey
  );
  if (isPlain && link?.getAttribute("href")?.startsWith(BASE) && !link.target) {
    event.preventDefault();
    navigate(link.href);
  }
});
