#!/usr/bin/env node
// The throughput workload on DBOS, for `weir bench throughput --peer`: workflows of 10 durable no-op steps.
import assert from "node:assert/strict";
import { DBOS } from "@dbos-inc/dbos-sdk";

const STEPS = 10;
// DBOS is credited with the best of these.
const CLIENTS = [32, 128, 512, 1024];
const WORKFLOWS_PER_ROUND = 1024;

async function tenSteps(number) {
  for (let step = 1; step <= STEPS; step++) {
    await DBOS.runStep(async () => null, { name: `task${step}` });
  }
  return number;
}
const workflow = DBOS.registerWorkflow(tenSteps);

async function stepsPerSecond(workflows, clients) {
  const numbers = Array(workflows).keys();
  const client = async () => {
    for (const number of numbers) assert.equal(await workflow(number), number);
  };
  const began = performance.now();
  await Promise.all(Array.from({ length: clients }, client));
  return (workflows * STEPS) / ((performance.now() - began) / 1000);
}

DBOS.setConfig({
  name: "peer",
  systemDatabaseUrl: process.env.DATABASE_URL,
  systemDatabasePoolSize: 20,
  runAdminServer: false,
  logLevel: "error",
});
await DBOS.launch();

await stepsPerSecond(WORKFLOWS_PER_ROUND / 2, CLIENTS[0]);
let best = 0;
for (const clients of CLIENTS) {
  best = Math.max(best, await stepsPerSecond(WORKFLOWS_PER_ROUND, clients));
}
const aloneMsPerStep = 1000 / (await stepsPerSecond(100, 1));
await DBOS.shutdown();
console.log(JSON.stringify({ name: "DBOS", stepsPerSecond: best, aloneMsPerStep }));
