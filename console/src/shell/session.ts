import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { api, body } from "../api/client";
import { type ApiDocument, isClusterWide, rolesOf } from "../api/document";
import type { paths } from "../api/schema";
import type { Schemas } from "../api/types";

export interface Session {
  me: Schemas["Me"];
  document: ApiDocument;
  /** Whether the server would let this token call a route. Pages offer only what it would. */
  may(method: "get" | "post" | "put" | "patch", path: keyof paths): boolean;
}

export async function openSession(): Promise<Session> {
  const me = await body(api.GET("/v1/me"));
  const document: ApiDocument = await (await fetch("/openapi.json")).json();
  const may: Session["may"] = (method, path) => {
    const operation = document.paths[path]?.[method];
    return rolesOf(operation).includes(me.role) && (me.cluster || !isClusterWide(operation));
  };
  return { me, document, may };
}

export const SessionContext = createContext(undefined as unknown as Session);
export const useSession = () => useContext(SessionContext);
