import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useCommand } from "../api/use-command";
import { fieldsOf } from "./forms";
import { Icon } from "./icons";
import { Failure } from "./states";

interface DialogProps {
  title: string;
  onClose: () => void;
  children?: ComponentChildren;
}

export function Dialog({ title, onClose, children }: DialogProps) {
  const [ref, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    dialog?.querySelector<HTMLElement>("input, textarea, select, [type=submit]")?.focus();
    // Closing it gives the focus back.
    return () => dialog?.close();
  }, [ref]);
  return (
    <dialog ref={ref} aria-labelledby={id} onClose={onClose}>
      <div class="stack">
        <div class="row spread">
          <h2 id={id}>{title}</h2>
          <button type="button" class="quiet" aria-label="Close" onClick={onClose}>
            <Icon name="close" />
          </button>
        </div>
        {children}
      </div>
    </dialog>
  );
}

interface FormProps {
  title: string;
  /** The label of the button that confirms. */
  verb: string;
  isDangerous?: boolean;
  /** Returns what to announce. The dialog stays open if it throws. */
  submit: (fields: Record<string, string | undefined>) => Promise<string | undefined>;
  children?: ComponentChildren;
}

export function FormDialog({ title, verb, isDangerous, submit, onClose, children }: FormProps & DialogProps) {
  const { run, busy, error } = useCommand();
  async function confirm(event: Event) {
    const fields = fieldsOf(event);
    if (await run(() => submit(fields))) onClose();
  }
  return (
    <Dialog title={title} onClose={onClose}>
      <form class="stack" onSubmit={confirm}>
        {children}
        <Failure error={error} />
        <div class="row end">
          <button type="button" onClick={onClose}>
            Close
          </button>
          <button type="submit" class={isDangerous ? "danger" : "primary"} disabled={busy}>
            {verb}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

/** A button that asks first. */
export function DialogButton({ label, class: kind, ...form }: FormProps & { label: string; class?: string }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <button type="button" class={kind} onClick={() => setOpen(true)}>
        {label}
      </button>
      {isOpen && <FormDialog {...form} onClose={() => setOpen(false)} />}
    </>
  );
}

export function CommentField({ label = "Comment" }: { label?: string }) {
  return (
    <label class="field">
      {label}
      <textarea name="comment" rows={2} />
    </label>
  );
}
