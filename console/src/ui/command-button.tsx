import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { useCommand } from "../api/use-command";
import { sentence } from "./format";
import { notify } from "./toasts";

interface Props {
  command: () => Promise<unknown>;
  /** Announced once it has succeeded. */
  done: string;
  class?: string;
  children: ComponentChildren;
}

/** For a command that needs no input and no second thought. */
export function CommandButton({ command, done, children, ...rest }: Props) {
  const { run, busy, error } = useCommand();
  useEffect(() => error && notify(sentence(error.message), true), [error]);
  return (
    <button type="button" {...rest} disabled={busy} onClick={() => run(() => command().then(() => done))}>
      {children}
    </button>
  );
}
