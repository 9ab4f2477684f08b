import { rawValues } from "../../api/json";
import type { NameOf } from "../../api/names";
import { useCommand } from "../../api/use-command";
import { CommentField } from "../../ui/dialog";
import { counted, tally } from "../../ui/format";
import { fieldsOf } from "../../ui/forms";
import { Failure, Loaded } from "../../ui/states";
import { enteredVariables, VariableRows } from "../../variables/inputs";
import { type Kind, make, nameOfMove } from "./moves";
import { Preview } from "./preview";
import type { Moving } from "./use-moving";

export const VERBS = { rollback: "Roll back", jump: "Jump" };

const NOTHING = {
  rollback: "No user task has been completed before this point, so there is nothing to go back to.",
  jump: "There is no legal jump from here.",
};

export function MovePanel({
  id,
  kind,
  moving,
  nameOf,
}: {
  id: string;
  kind: Kind;
  moving: Moving;
  nameOf: NameOf;
}) {
  const { sources, offered, move, preview, compensate, choice, choose } = moving;
  const { run, busy, error } = useCommand();
  const names = (ids: string[]) => tally(ids.map(nameOf));

  async function submit(event: Event) {
    const fields = fieldsOf(event);
    if (!move) return;
    const command = async () => {
      const variables = rawValues(enteredVariables(fields));
      await make(id, move, { compensate, variables, comment: fields.comment || undefined });
      return `${kind === "jump" ? "Jumped" : "Rolled back"} to ${names(move.to)}`;
    };
    if (await run(command)) choose({});
  }
  function pickByName(name: string) {
    const found = offered.find((it) => nameOfMove(it) === name);
    if (found) moving.pick(found);
  }

  return (
    <form class="panel stack close" aria-label={VERBS[kind]} onSubmit={submit}>
      {sources.length > 1 && (
        <label class="field">
          From
          <select
            value={moving.source}
            onChange={(event) => choose({ kind, source: event.currentTarget.value })}
          >
            {sources.map(({ source, from, taskId }) => (
              <option key={source} value={source}>
                {nameOf(from)}
                {taskId && ` (task ${taskId})`}
              </option>
            ))}
          </select>
        </label>
      )}
      <Loaded query={moving.legal}>
        {() =>
          offered.length ? (
            <label class="field">
              {VERBS[kind]} to
              <select
                value={move ? nameOfMove(move) : ""}
                onChange={(event) => pickByName(event.currentTarget.value)}
              >
                <option value="" disabled>
                  Click a target, or choose one
                </option>
                {offered.map((it) => (
                  <option key={nameOfMove(it)} value={nameOfMove(it)}>
                    {names(it.to)}
                    {it.steps && ` (${counted(it.steps, "step")})`}
                  </option>
                ))}
              </select>
            </label>
          ) : (
            <p class="muted">{NOTHING[kind]}</p>
          )
        }
      </Loaded>
      {move && (
        <>
          <Preview query={preview} nameOf={nameOf} />
          {kind === "jump" ? (
            <VariableRows />
          ) : (
            <label class="row">
              <input
                type="checkbox"
                checked={!!compensate}
                onChange={() => choose({ ...choice, compensate: !compensate })}
              />
              Run compensation handlers first
            </label>
          )}
          <CommentField />
        </>
      )}
      <Failure error={error} />
      <div class="row end">
        <button type="button" onClick={() => choose({})}>
          Close
        </button>
        <button type="submit" class="primary" disabled={busy || !preview.data}>
          {VERBS[kind]}
        </button>
      </div>
    </form>
  );
}
