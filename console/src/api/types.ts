// schema.d.ts is generated from a dispatcher's OpenAPI document: `npm run types`.
import type { components } from "./schema";

export type Schemas = components["schemas"];
export type Definition = Schemas["Definition"];
export type Finding = Schemas["Finding"];
export type Incident = Schemas["Incident"];
export type Instance = Schemas["Instance"];
export type Task = Schemas["Task"];
export type Visit = Schemas["Visit"];

export interface List<T> {
  items: T[];
  next: string | null;
}
