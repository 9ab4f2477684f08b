import { api, body, byId, pages } from "../../api/client";
import { readProcesses } from "../../api/reads";
import type { Definition } from "../../api/types";
import { useQuery } from "../../api/use-query";
import { Diagram } from "../../diagram/diagram";
import { documentationOf, type Model, readModel } from "../../diagram/model";
import { href, navigate, useRoute } from "../../shell/router";
import { useSession } from "../../shell/session";
import { number } from "../../ui/format";
import { PageHeading, Tabs } from "../../ui/layout";
import { Empty, Loaded } from "../../ui/states";
import { When } from "../../ui/when";
import { InstanceTable } from "../instances/table";
import { ElementTable } from "./elements";
import { StartButton } from "./start";
import { decorate, HeatLegend, LiveLegend, type Statistics } from "./statistics";

export function ProcessPage({ id: key }: { id: string }) {
  const { version } = useRoute().params;
  const read = () => pages((paging) => api.GET("/v1/definitions", { params: { query: { key, ...paging } } }));
  return (
    <Loaded query={useQuery(key, read)}>
      {({ items }) => {
        const shown = version ? items.find((it) => String(it.version) === version) : items.at(-1);
        if (!shown)
          return (
            <Empty title="Not found">{version ? `Version ${version} of ${key}` : key} is not deployed.</Empty>
          );
        return <Version key={shown.id} definition={shown} versions={items} />;
      }}
    </Loaded>
  );
}

function Version({ definition, versions }: { definition: Definition; versions: Definition[] }) {
  const { id, key, version } = definition;
  const { may } = useSession();
  const model = useQuery(id, () => readModel(id, key));
  const process = useQuery(key, readProcesses, 30_000).data?.items.find((it) => it.latest.key === key);
  const running = (version: number) => process?.runningByVersion[version] ?? 0;
  const elsewhere = (process?.running ?? 0) - running(version);
  const choice = (
    <select
      aria-label="Version"
      value={version}
      onChange={(event) => navigate(href(["processes", key], { version: event.currentTarget.value }))}
    >
      {versions.toReversed().map((it) => (
        <option key={it.id} value={it.version}>
          Version {it.version}
          {it.versionTag && ` (${it.versionTag})`}
          {it.version !== version && running(it.version) > 0 && `: ${number(running(it.version))} running`}
        </option>
      ))}
    </select>
  );
  const tags = (
    <>
      {choice}
      <span class="muted">
        <code>{key}</code> · deployed <When time={definition.deployedAt} />
        {elsewhere > 0 && ` · ${number(elsewhere)} running in other versions`}
      </span>
    </>
  );
  return (
    <>
      <PageHeading title={definition.name || key} tags={tags}>
        {model.data && (
          <button type="button" onClick={() => download(model.data, `${key}.bpmn`)}>
            Download
          </button>
        )}
        {may("post", "/v1/instances") && (
          <StartButton definition={definition} hint={model.data && documentationOf(model.data.process)} />
        )}
      </PageHeading>
      <Loaded query={model}>{(model) => <Live definition={definition} model={model} />}</Loaded>
    </>
  );
}

function Live({ definition, model }: { definition: Definition; model: Model }) {
  const { id, key, version } = definition;
  const { params, withParams } = useRoute();
  const read = async (): Promise<Statistics> =>
    new Map(Object.entries((await body(api.GET("/v1/definitions/{id}/statistics", byId(id)))).elements));
  const query = useQuery(id, read, 3000);
  const [isHeat, elementId] = [params.view === "durations", params.elementId];
  const decorations = decorate(model, query.data ?? new Map(), isHeat);
  if (elementId) decorations.mark([elementId], "chosen");
  const tabs = [
    { title: "Live", href: withParams({ view: null }), isCurrent: !isHeat },
    { title: "Durations", href: withParams({ view: "durations" }), isCurrent: isHeat },
  ];
  return (
    <div class="stack">
      <section class="card flush" aria-label="Diagram">
        <div class="card-heading">
          <Tabs label="Overlay" tabs={tabs} />
          {isHeat ? <HeatLegend /> : <LiveLegend />}
        </div>
        <Diagram
          model={model}
          decorations={decorations}
          onSelect={(elementId) => navigate(withParams({ elementId }), { replace: true })}
        />
      </section>
      <div class="columns">
        <div class="stack close">
          <h2>Elements</h2>
          <Loaded query={query}>
            {(statistics) => <ElementTable definition={definition} model={model} statistics={statistics} />}
          </Loaded>
        </div>
        <div class="stack close">
          <div class="row spread">
            <h2>{elementId ? `Waiting at ${model.nameOf(elementId)}` : "Latest instances"}</h2>
            <a href={href(["instances"], { key, version, elementId })}>Search them all</a>
          </div>
          <InstanceTable filter={{ key, version, elementId, order: "newest", limit: 10 }} isBrief />
        </div>
      </div>
    </div>
  );
}

function download(model: Model | undefined, name: string) {
  const address = URL.createObjectURL(new Blob([model?.file ?? ""]));
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
  URL.revokeObjectURL(address);
}
