// Lists have ids only, and a modeller's `Activity_0x7k2m` tells nobody anything.
import { currentToken } from "../shell/token";
import { api, body, byId } from "./client";

export type NameOf = (elementId: string) => string;

export interface Names {
  process?: string | null;
  nameOf: NameOf;
}

const known = new Map<string, Promise<Names>>();

/** The names in an instance's model. They are read once for all instances of one `kind`. */
export function readNames(instanceId: string, kind: string[]): Promise<Names> {
  const key = JSON.stringify([currentToken(), kind]);
  const names = known.get(key) ?? read(instanceId);
  known.set(key, names);
  return names.catch(() => {
    known.delete(key);
    return { nameOf: (element) => element };
  });
}

async function read(instanceId: string): Promise<Names> {
  const { process, elements } = await body(api.GET("/v1/instances/{id}/names", byId(instanceId)));
  const names = new Map(Object.entries(elements));
  return { process, nameOf: (element) => names.get(element) || element };
}
