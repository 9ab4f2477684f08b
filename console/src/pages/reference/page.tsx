import { useState } from "preact/hooks";
import { href } from "../../shell/router";
import { useSession } from "../../shell/session";
import { PageHeading } from "../../ui/layout";
import { Empty } from "../../ui/states";
import { OperationView, type Route } from "./operation";

export function ReferencePage({ id }: { id?: string }) {
  const { document } = useSession();
  const [filter, setFilter] = useState("");
  const routes = Object.entries(document.paths).flatMap(([path, operations]) =>
    Object.entries(operations).map(
      ([method, operation]): Route => ({ path, method: method.toUpperCase(), operation }),
    ),
  );
  const found = routes.filter((it) =>
    `${it.method} ${it.path} ${it.operation.summary}`.toLowerCase().includes(filter),
  );
  const shown = routes.find((it) => it.operation.operationId === (id ?? "start_instance"));
  return (
    <>
      <PageHeading title="API reference" tags={<span class="muted">Weir {document.info.version}</span>}>
        <a class="button" href="/openapi.json" download>
          OpenAPI document
        </a>
      </PageHeading>
      <div class="inbox">
        <div class="stack close">
          <input
            type="search"
            aria-label="Filter routes"
            placeholder="Filter routes"
            onInput={(event) => setFilter(event.currentTarget.value.toLowerCase())}
          />
          <ul class="task-list routes">
            {found.map((route) => (
              <li key={route.operation.operationId}>
                <a
                  class="row-link"
                  href={href(["api", route.operation.operationId])}
                  aria-current={route === shown}
                >
                  <b class={`method ${route.method}`}>{route.method}</b> <code>{route.path}</code>
                </a>
              </li>
            ))}
          </ul>
        </div>
        {shown ? <OperationView route={shown} /> : <Empty title="Choose a route" />}
      </div>
    </>
  );
}
