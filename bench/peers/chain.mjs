// The chain workload for engines whose workflows are code: 10 durable no-op steps in sequence.
import assert from "node:assert/strict";
import manifest from "./package.json" with { type: "json" };

const STEPS = 10;
// A peer is credited with the best of these.
const CLIENTS = [64, 256, 1024];
const WARM_UP_SECONDS = 5;
const ROUND_SECONDS = 4;

let stepsRun = 0;

/**
 * The workflow's body.
 * @param {(name: string, work: () => Promise<number>) => Promise<number>} durably runs one step
 */
export async function chain(durably) {
  let count = 0;
  for (let step = 1; step <= STEPS; step++) {
    count = await durably(`task${step}`, async () => {
      stepsRun++;
      return count + 1;
    });
  }
  return count;
}

/**
 * Prints the peer's figures.
 * @param {string} peer
 * @param {string} npmPackage the dependency whose version is the peer's
 * @param {() => Promise<number>} runChain runs one workflow, and returns its result
 * @param {() => Promise<unknown>} [afterWarmUp]
 */
export async function report(peer, npmPackage, runChain, afterWarmUp) {
  const version = manifest.dependencies[npmPackage];
  const print = (workload, value) =>
    console.log(JSON.stringify({ peer, version, mode: "async", workload, value }));
  const wanted = process.argv.slice(2);
  const workloads = ["alone", "chain"].filter((name) => !wanted.length || wanted.includes(name));
  if (!workloads.length) return;

  await stepsPerSecond(runChain, CLIENTS[0], WARM_UP_SECONDS);
  await afterWarmUp?.();
  if (workloads.includes("alone")) {
    print("alone", 1000 / (await stepsPerSecond(runChain, 1, ROUND_SECONDS / 2)));
  }
  if (workloads.includes("chain")) {
    const rates = [];
    for (const clients of CLIENTS) rates.push(await stepsPerSecond(runChain, clients, ROUND_SECONDS));
    print("chain", Math.max(...rates));
  }
}

async function stepsPerSecond(runChain, clients, seconds) {
  stepsRun = 0;
  let finished = 0;
  const began = performance.now();
  const elapsed = () => (performance.now() - began) / 1000;
  const client = async () => {
    for (; elapsed() < seconds; finished++) assert.equal(await runChain(), STEPS);
  };
  await Promise.all(Array.from({ length: clients }, client));
  assert.equal(stepsRun, finished * STEPS);
  return stepsRun / elapsed();
}
