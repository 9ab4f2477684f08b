import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { readProcesses } from "../api/reads";
import { useQuery } from "../api/use-query";
import { href, navigate, useRoute } from "../shell/router";
import { fieldsOf } from "./forms";
import { Icon } from "./icons";

/** A form whose fields are the address's parameters. `chips` names those that only links set. */
export function Filters({
  chips = {},
  children,
}: {
  chips?: Record<string, string>;
  children: ComponentChildren;
}) {
  const { segments, params, withParams } = useRoute();
  const form = useRef<HTMLFormElement>(null);
  const address = withParams({});
  useLayoutEffect(() => {
    const given = new URL(address, location.origin).searchParams;
    for (const field of form.current?.querySelectorAll<HTMLInputElement>("[name]") ?? []) {
      field.value = given.get(field.name) ?? "";
    }
  }, [address]);
  function apply(event: Event) {
    const fields = Object.entries(fieldsOf(event)).map(([name, value]) => [name, value?.trim()]);
    const to = withParams(Object.fromEntries(fields));
    if (to !== address) navigate(to);
  }
  return (
    <form class="filters" ref={form} onSubmit={apply} onChange={apply}>
      {children}
      {Object.entries(chips)
        .filter(([name]) => params[name])
        .map(([name, label]) => (
          <a key={name} class="chip" href={withParams({ [name]: null })} title="Remove this filter">
            {label} {params[name]} <Icon name="close" />
          </a>
        ))}
      <button type="submit" hidden />
      {address !== href(segments) && <a href={href(segments)}>Clear</a>}
    </form>
  );
}

export function TextFilter({ name, label, class: kind }: { name: string; label: string; class?: string }) {
  return (
    <input name={name} class={kind} type="search" aria-label={label} placeholder={label} maxLength={255} />
  );
}

export function ProcessFilter() {
  const id = useId();
  const [isWanted, setWanted] = useState(false);
  const processes =
    useQuery(isWanted, async () => (isWanted ? (await readProcesses()).items : [])).data ?? [];
  return (
    <>
      <input
        name="key"
        list={id}
        aria-label="Process"
        placeholder="Process"
        autocomplete="off"
        onFocus={() => setWanted(true)}
      />
      <datalist id={id}>
        {processes.map(({ latest }) => (
          <option key={latest.key} value={latest.key} label={latest.name ?? undefined} />
        ))}
      </datalist>
    </>
  );
}
