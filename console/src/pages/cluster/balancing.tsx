import { api } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useSession } from "../../shell/session";
import { DialogButton } from "../../ui/dialog";

const STRATEGIES: Record<Schemas["Strategy"], string> = {
  adaptive: "The node expected to finish first",
  "round-robin": "Each node in turn",
  "weighted-round-robin": "Each node in turn, by weight",
  random: "Any node",
  "least-connections": "The node with the fewest jobs",
  "fastest-response": "The least handler time for its jobs",
  hash: "A node by the instance's id",
  "shared-queue": "Any node with a free slot",
};
const SETTINGS = [
  ["lowLoad", "Low load (LL)"],
  ["heavyLoad", "Heavy load (HL)"],
  ["coefficient", "Coefficient (K)"],
] as const;

export function BalancingButton({ balancing }: { balancing: Schemas["Balancing"] }) {
  if (!useSession().may("put", "/v1/balancing")) return null;
  async function save(fields: Record<string, string | undefined>) {
    // Naming a strategy resets the order of jobs, so one that stays is not named.
    const strategy =
      fields.strategy === balancing.strategy ? undefined : (fields.strategy as Schemas["Strategy"]);
    const settings = Object.fromEntries(SETTINGS.map(([name]) => [name, Number(fields[name])]));
    await api.PUT("/v1/balancing", { body: { strategy, ...settings } });
    return "Balancing changed";
  }
  return (
    <DialogButton label="Change balancing" title="Balancing" verb="Apply" submit={save}>
      <fieldset class="strategies">
        {Object.entries(STRATEGIES).map(([name, choice]) => (
          <label key={name} class="row">
            <input type="radio" name="strategy" value={name} defaultChecked={name === balancing.strategy} />
            <b>{name}</b> <span class="muted">{choice}</span>
          </label>
        ))}
      </fieldset>
      <div class="row">
        {SETTINGS.map(([name, label]) => (
          <label key={name} class="field grow">
            {label}
            <input
              name={name}
              type="number"
              step="any"
              min={0}
              required
              defaultValue={String(balancing[name])}
            />
          </label>
        ))}
      </div>
    </DialogButton>
  );
}
