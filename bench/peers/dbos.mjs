import { DBOS } from "@dbos-inc/dbos-sdk";
import pg from "pg";
import { chain, report } from "./chain.mjs";

const workflow = DBOS.registerWorkflow(() => chain((name, work) => DBOS.runStep(work, { name })), {
  name: "chain",
});

async function analyze() {
  const database = new pg.Client(process.env.DATABASE_URL);
  await database.connect();
  await database.query("ANALYZE");
  await database.end();
}

DBOS.setConfig({
  name: "peer",
  systemDatabaseUrl: process.env.DATABASE_URL,
  systemDatabasePoolSize: 20,
  runAdminServer: false,
  enableOTLP: false,
  logLevel: "error",
});
await DBOS.launch();
await report("dbos", "@dbos-inc/dbos-sdk", workflow, analyze);
await DBOS.shutdown();
