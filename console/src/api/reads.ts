// Reads that several pages share.
import { api, body, byId, pages } from "./client";
import { members, type Variables } from "./json";
import type { Instance } from "./types";

export type ExactInstance = Omit<Instance, "variables"> & { variables: Variables };

export async function readInstance(id: string): Promise<ExactInstance> {
  const text = await body(api.GET("/v1/instances/{id}", { ...byId(id), parseAs: "text" }));
  return { ...JSON.parse(text), variables: members(members(text).get("variables")) };
}

export const readHistory = (id: string, most: number) =>
  pages((query) => api.GET("/v1/instances/{id}/history", { params: { path: { id }, query } }), most);

export const readComments = (id: string) =>
  pages((query) => api.GET("/v1/instances/{id}/comments", { params: { path: { id }, query } }), 1000);

export const readProcesses = () => pages((query) => api.GET("/v1/processes", { params: { query } }));

export const readUnserved = () => body(api.GET("/v1/jobs/unserved"));

export const isRunning = (instance: Pick<Instance, "state">) =>
  ["active", "suspended"].includes(instance.state);
