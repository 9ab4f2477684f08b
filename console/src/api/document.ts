// The parts of the OpenAPI document that the console reads while it runs.

export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: string[];
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  allOf?: Schema[];
  oneOf?: Schema[];
}

export interface Content {
  description?: string;
  content?: Record<string, { schema?: Schema }>;
}

export interface Operation {
  operationId: string;
  summary?: string;
  description?: string;
  parameters?: { name: string; in: string; required?: boolean; description?: string; schema: Schema }[];
  requestBody?: Content;
  responses: Record<string, Content>;
  security?: { token?: string[]; clusterToken?: string[] }[];
}

export interface ApiDocument {
  info: { version: string };
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

export const rolesOf = (operation?: Operation) =>
  (operation?.security ?? []).flatMap((it) => it.token ?? it.clusterToken ?? []);

export const isClusterWide = (operation?: Operation) => !!operation?.security?.some((it) => it.clusterToken);
