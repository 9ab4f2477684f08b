import { useEffect, useState } from "preact/hooks";
import { Dialog } from "../ui/dialog";
import { Facts } from "../ui/facts";
import { Icon } from "../ui/icons";
import { href, navigate } from "./router";
import { menuOf } from "./sections";
import { useSession } from "./session";

/** Listens for the keys that work on every page, and explains them. */
export function Shortcuts() {
  const session = useSession();
  const [isShown, setShown] = useState(false);
  useEffect(() => {
    let previous = "";
    const listen = (event: KeyboardEvent) => {
      const isTyping = (event.target as Element).closest("input, textarea, select, dialog");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      const section = previous === "g" && menuOf(session).find((it) => it.key === event.key);
      previous = event.key;
      if (section) navigate(href([section.path]));
      else if (event.key === "/") document.getElementById("search")?.focus();
      else if (event.key === "?") setShown(true);
      else if (event.key === "j" || event.key === "k") moveFocus(event.key === "j" ? 1 : -1);
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", listen);
    return () => removeEventListener("keydown", listen);
  }, [session]);

  const keys: [string, string][] = [
    ["/", "Search"],
    ["j k", "Next and previous row; Enter opens it"],
    ...menuOf(session).map((it): [string, string] => [`g ${it.key}`, it.title]),
    ["Esc", "Close a dialog"],
  ];
  return (
    <>
      <button
        type="button"
        class="quiet"
        aria-label="Keys and licences"
        title="Keys"
        onClick={() => setShown(true)}
      >
        <Icon name="help" />
      </button>
      {isShown && (
        <Dialog title="Keys" onClose={() => setShown(false)}>
          <Facts facts={keys} />
          <a href="/console/assets/licences.txt" target="_blank" rel="noreferrer">
            Licences of the libraries in this console
          </a>
        </Dialog>
      )}
    </>
  );
}

function moveFocus(by: number) {
  const rows = [...document.querySelectorAll<HTMLElement>("a.row-link")];
  const at = rows.indexOf(document.activeElement as HTMLElement);
  rows[Math.max(0, at + by)]?.focus();
}
