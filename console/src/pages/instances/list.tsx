import { useRoute } from "../../shell/router";
import { Filters, ProcessFilter, TextFilter } from "../../ui/filters";
import { PageHeading } from "../../ui/layout";
import { PAGE_SIZE } from "../../ui/table";
import { type InstanceFilter, InstanceTable } from "./table";

export function InstanceList() {
  const { q, key, version, state, elementId, parentId, user, from, to, order, cursor } = useRoute().params;
  const filter: InstanceFilter = {
    ...{ q, key, elementId, parentId, user, cursor },
    version: version ? Number(version) : undefined,
    state: state as InstanceFilter["state"],
    startedAfter: localMidnight(from, 0),
    startedBefore: localMidnight(to, 1),
    order: order === "oldest" ? "oldest" : "newest",
    limit: PAGE_SIZE,
  };
  return (
    <>
      <PageHeading title="Instances" />
      <Filters chips={{ version: "Version", elementId: "At", parentId: "Called by" }}>
        <TextFilter name="q" label="Id, business key or words in variables" class="grow" />
        <ProcessFilter />
        <select name="state" aria-label="State">
          <option value="">Any state</option>
          {["active", "suspended", "completed", "cancelled"].map((it) => (
            <option key={it}>{it}</option>
          ))}
        </select>
        <TextFilter name="user" label="Person" />
        <label class="row muted">
          Started <input name="from" type="date" />
        </label>
        <label class="row muted">
          to <input name="to" type="date" />
        </label>
        <select name="order" aria-label="Order">
          <option value="">Newest first</option>
          <option value="oldest">Oldest first</option>
        </select>
      </Filters>
      <InstanceTable filter={filter} />
    </>
  );
}

function localMidnight(day: string | undefined, daysLater: number): string | undefined {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return day && date.getFullYear() >= 1970 ? date.toISOString() : undefined;
}
