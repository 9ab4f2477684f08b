import { api, body } from "../api/client";
import { readUnserved } from "../api/reads";
import { useQuery } from "../api/use-query";
import { fieldsOf } from "../ui/forms";
import { Icon, Logo } from "../ui/icons";
import { href, navigate, useRoute } from "./router";
import { menuOf } from "./sections";
import { type Session, useSession } from "./session";
import { Shortcuts } from "./shortcuts";
import { toggleTheme } from "./theme";
import { signOut } from "./token";

export function Header() {
  const session = useSession();
  const { me, may } = session;
  const [current] = useRoute().segments;
  const alerts = useQuery("alerts", () => readAlerts(session), 5000).data;
  const searched = may("get", "/v1/instances") ? "instances" : may("get", "/v1/tasks") && "inbox";
  return (
    <header class="top">
      <button type="button" class="skip" onClick={() => document.getElementById("main")?.focus()}>
        Skip to the page
      </button>
      <a class="brand" href={href([])}>
        <Logo /> Weir
      </a>
      <nav aria-label="Sections">
        {menuOf(session).map(({ path, title }) => (
          <a key={path} href={href([path])} aria-current={path === current ? "page" : undefined}>
            {title}
            {alerts?.get(path) && (
              <span class={`count ${path === "jobs" ? "warn" : "bad"}`}>{alerts.get(path)}</span>
            )}
          </a>
        ))}
      </nav>
      {searched && (
        <form onSubmit={(event) => navigate(href([searched], fieldsOf(event)))}>
          <input
            id="search"
            name="q"
            type="search"
            aria-label={`Search ${searched}`}
            placeholder={`Search ${searched}  /`}
          />
        </form>
      )}
      <Shortcuts />
      <button
        type="button"
        class="quiet"
        aria-label="Switch between light and dark"
        title="Light or dark"
        onClick={toggleTheme}
      >
        <Icon name="theme" />
      </button>
      <span class="who" title={`Tenant: ${me.tenant}\nGroups: ${me.groups.join(", ") || "none"}`}>
        <b>{me.user}</b>
        <span class="muted">
          {me.role} · {me.tenant}
        </span>
      </span>
      <button type="button" class="quiet" aria-label="Sign out" title="Sign out" onClick={() => signOut()}>
        <Icon name="leave" />
      </button>
    </header>
  );
}

/** What needs somebody, by section. */
async function readAlerts({ may }: Session): Promise<Map<string, string>> {
  const alerts = new Map<string, string>();
  if (may("get", "/v1/incidents")) {
    const { items, next } = await body(api.GET("/v1/incidents", { params: { query: { limit: 99 } } }));
    if (items.length) alerts.set("incidents", `${items.length}${next ? "+" : ""}`);
  }
  if (may("get", "/v1/jobs/unserved")) {
    const jobs = (await readUnserved()).items.reduce((sum, type) => sum + type.jobs, 0);
    if (jobs) alerts.set("jobs", jobs > 99 ? "99+" : String(jobs));
  }
  return alerts;
}
