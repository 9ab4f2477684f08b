import { Store, useStore } from "../shell/store";

const toasts = new Store<{ text: string; isBad: boolean }[]>([]);

export function notify(text: string, isBad = false) {
  const toast = { text, isBad };
  toasts.set([...toasts.value.slice(-2), toast]);
  setTimeout(() => toasts.set(toasts.value.filter((it) => it !== toast)), isBad ? 10_000 : 4000);
}

export function Toasts() {
  return (
    <div class="toasts" role="status">
      {useStore(toasts).map((toast) => (
        <p key={toast} class={toast.isBad ? "refused" : undefined}>
          {toast.text}
        </p>
      ))}
    </div>
  );
}
