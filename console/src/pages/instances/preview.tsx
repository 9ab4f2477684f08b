import type { NameOf } from "../../api/names";
import type { Schemas } from "../../api/types";
import type { Query } from "../../api/use-query";
import { Facts } from "../../ui/facts";
import { tally } from "../../ui/format";
import { Failure } from "../../ui/states";

/** What a dry run says that a move would do. */
export function Preview({
  query: { data, error },
  nameOf,
}: {
  query: Query<Schemas["DryRun"] | null | undefined>;
  nameOf: NameOf;
}) {
  if (error) return <Failure error={error} />;
  const names = (ids?: string[]) => (ids ? tally(ids.map(nameOf)) || "Nothing" : "…");
  return (
    <Facts
      class="facts preview"
      facts={[
        ["Cancels", names(data?.cancels)],
        ["Opens", names(data?.opens)],
      ]}
    />
  );
}
