import { type Content, isClusterWide, type Operation, rolesOf } from "../../api/document";
import { Card, Tag } from "../../ui/layout";
import { Prose } from "../../ui/prose";
import { Member, Members } from "./schema";

export interface Route {
  method: string;
  path: string;
  operation: Operation;
}

export function OperationView({ route }: { route: Route }) {
  const { summary, description, parameters, requestBody, responses } = route.operation;
  const roles = rolesOf(route.operation);
  return (
    <div class="stack">
      <Card title={`${route.method} ${route.path}`}>
        <p>
          <Prose text={summary} /> <Prose text={description} />
        </p>
        <p class="row wrap">
          {roles.length ? (
            roles.map((role) => <Tag key={role} state={role} tone="info" />)
          ) : (
            <Tag state="needs no token" />
          )}
          {isClusterWide(route.operation) && (
            <span class="muted">with the admin token or one of the cluster's tenant</span>
          )}
        </p>
        <pre>{curl(route)}</pre>
      </Card>
      {parameters && (
        <Card title="Parameters">
          <div>
            {parameters.map((it) => (
              <Member
                key={it.name}
                name={it.name}
                schema={it.schema}
                isRequired={it.required}
                description={it.description}
                place={it.in}
              />
            ))}
          </div>
        </Card>
      )}
      {requestBody && <Body title="Body" body={requestBody} />}
      {Object.entries(responses).map(([status, response]) => (
        <Body key={status} title={status === "default" ? "Errors" : `Answer ${status}`} body={response} />
      ))}
    </div>
  );
}

function Body({ title, body: { description, content = {} } }: { title: string; body: Content }) {
  const schema = Object.values(content)[0]?.schema;
  return (
    <Card title={title} tools={<code class="muted">{Object.keys(content).join(", ")}</code>}>
      {description && <p class="muted">{description}</p>}
      {schema && <Members schema={schema} />}
    </Card>
  );
}

function curl({ method, path, operation }: Route): string {
  const content = operation.requestBody?.content ?? {};
  const lines = [
    `curl ${method === "GET" ? "" : `-X ${method} `}'${location.origin}${path}'`,
    rolesOf(operation).length > 0 && '-H "Authorization: Bearer $WEIR_TOKEN"',
    "application/json" in content && "--json @body.json",
    "application/xml" in content && "--data-binary @model.bpmn",
  ];
  return lines.filter(Boolean).join(" \\\n  ");
}
