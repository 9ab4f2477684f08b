import { useState } from "preact/hooks";
import { notify } from "../ui/toasts";
import { refreshAll } from "./use-query";

/** Runs one command at a time. Its text, if it returns one, is announced. */
export function useCommand() {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  async function run(command: () => Promise<string | undefined>): Promise<boolean> {
    setState({ busy: true });
    try {
      const message = await command();
      if (message) notify(message);
      setState({ busy: false });
      return true;
    } catch (error) {
      setState({ busy: false, error: error as Error });
      return false;
    } finally {
      refreshAll();
    }
  }
  return { ...state, run };
}
