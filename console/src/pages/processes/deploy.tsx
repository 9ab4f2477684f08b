import { useState } from "preact/hooks";
import { ApiError, api } from "../../api/client";
import type { Schemas } from "../../api/types";
import { useCommand } from "../../api/use-command";
import { decodeXml } from "../../diagram/source";
import { href } from "../../shell/router";
import { counted } from "../../ui/format";
import { Icon } from "../../ui/icons";
import { Card, PageHeading } from "../../ui/layout";
import { Failure } from "../../ui/states";
import { Findings, type Sources } from "./findings";

export function DeployPage() {
  const { run, busy, error } = useCommand();
  const [sources, setSources] = useState<Sources>(new Map());
  const [deployed, setDeployed] = useState<Schemas["Deployment"] & { isNew: boolean }>();

  async function deploy(files: File[]) {
    setDeployed(undefined);
    const [form, read]: [FormData, Sources] = [new FormData(), new Map()];
    for (const file of files) {
      form.append("file", file);
      read.set(file.name, decodeXml(await file.arrayBuffer()).split(/\r\n?|\n/));
    }
    setSources(read);
    const { data, response } = await api.POST("/v1/deployments", { body: "", bodySerializer: () => form });
    setDeployed(data && { ...data, isNew: response.status === 201 });
    return undefined;
  }
  function choose({ currentTarget: input }: { currentTarget: HTMLInputElement }) {
    const files = [...(input.files ?? [])];
    // The same file can then be chosen again once it is mended.
    input.value = "";
    if (files.length) run(() => deploy(files));
  }

  const errors = error instanceof ApiError ? error.findings : [];
  return (
    <div class="narrow stack">
      <PageHeading title="Deploy a model" />
      <label class="drop" aria-busy={busy}>
        <Icon name="upload" />
        <b>{busy ? "Deploying…" : "Drop BPMN files here, or choose them"}</b>
        <span class="muted">All of them are deployed, or none. Running instances keep their version.</span>
        <input type="file" multiple disabled={busy} onChange={choose} />
      </label>
      {errors.length ? (
        <>
          <p class="notice bad" role="alert">
            Nothing was deployed: {counted(errors.length, "error")}.
          </p>
          <Findings findings={errors} sources={sources} tone="bad" />
        </>
      ) : (
        <Failure error={error} />
      )}
      {deployed && (
        <>
          <Card title={deployed.isNew ? "Deployed" : "Nothing changed: this is deployed already"}>
            {deployed.definitions.map(({ key, name, version }) => (
              <p key={key}>
                <a href={href(["processes", key])}>{name || key}</a>{" "}
                <span class="muted">version {version}</span>
              </p>
            ))}
          </Card>
          <Findings findings={deployed.warnings} sources={sources} tone="warn" />
        </>
      )}
    </div>
  );
}
