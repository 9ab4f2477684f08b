import type { FunctionComponent } from "preact";
import type { paths } from "../api/schema";
import { ClusterPage } from "../pages/cluster/page";
import { InboxPage } from "../pages/inbox/page";
import { IncidentsPage } from "../pages/incidents/page";
import { InstanceList } from "../pages/instances/list";
import { InstancePage } from "../pages/instances/page";
import { JobsPage } from "../pages/jobs";
import { DeployPage } from "../pages/processes/deploy";
import { ProcessList } from "../pages/processes/list";
import { ProcessPage } from "../pages/processes/page";
import { ReferencePage } from "../pages/reference/page";
import type { Session } from "./session";

export interface Section {
  path: string;
  title: string;
  /** The key that goes there after `g`. A section without one is not in the menu. */
  key?: string;
  needs: ["get" | "post", keyof paths];
  Page: FunctionComponent<{ id?: string }>;
  /** For an address with an id, if `Page` doesn't take that too. */
  Detail?: FunctionComponent<{ id: string }>;
}

/** A token's home is the first that it may see. */
export const SECTIONS: Section[] = [
  {
    path: "processes",
    title: "Processes",
    key: "p",
    needs: ["get", "/v1/processes"],
    Page: ProcessList,
    Detail: ProcessPage,
  },
  {
    path: "instances",
    title: "Instances",
    key: "i",
    needs: ["get", "/v1/instances"],
    Page: InstanceList,
    Detail: InstancePage,
  },
  { path: "incidents", title: "Incidents", key: "n", needs: ["get", "/v1/incidents"], Page: IncidentsPage },
  { path: "jobs", title: "Jobs", key: "j", needs: ["get", "/v1/jobs"], Page: JobsPage },
  { path: "inbox", title: "Inbox", key: "t", needs: ["get", "/v1/tasks"], Page: InboxPage },
  { path: "cluster", title: "Cluster", key: "c", needs: ["get", "/v1/nodes"], Page: ClusterPage },
  { path: "api", title: "API", key: "a", needs: ["get", "/v1/me"], Page: ReferencePage },
  { path: "deploy", title: "Deploy", needs: ["post", "/v1/deployments"], Page: DeployPage },
];

export const menuOf = (session: Session) => SECTIONS.filter((it) => it.key && session.may(...it.needs));
