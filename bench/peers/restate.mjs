import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import http from "node:http";
import http2 from "node:http2";
import { networkInterfaces } from "node:os";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import * as restate from "@restatedev/restate-sdk";
import { chain, report } from "./chain.mjs";

const HOST = "127.0.0.1";
// The network namespace is new, so the default ports are free.
const PORTS = { ingress: 8080, admin: 9070, service: 9080 };
const SERVER = `${import.meta.dirname}/node_modules/@restatedev/restate-server-linux-${process.arch}/bin/restate-server`;
const START_SECONDS = 60;

assert(
  Object.values(networkInterfaces()).flat().every((address) => address.internal),
  "Restate's server calls out when it starts. Use `bench/peers/run restate`, which isolates it.",
);

// The SDK uses this function of Node.js 22.
Promise.withResolvers ??= () => {
  let resolve, reject;
  const promise = new Promise((...settlers) => ([resolve, reject] = settlers));
  return { promise, resolve, reject };
};

const agent = new http.Agent({ keepAlive: true, maxFreeSockets: Infinity });

// Not `fetch`, which would take several times the CPU away from the server.
async function post(port, path, body) {
  const headers = { "content-type": "application/json" };
  const request = http.request({ host: HOST, port, path, method: "POST", headers, agent });
  const [response] = await once(request.end(JSON.stringify(body)), "response");
  const answer = await json(response);
  if (response.statusCode >= 300) throw new Error(`${path}: ${JSON.stringify(answer)}`);
  return answer;
}

const runChain = () => post(PORTS.ingress, "/chain/run", null);

async function onceServerIsUp(call) {
  const deadline = Date.now() + START_SECONDS * 1000;
  for (;;) {
    try {
      return await call();
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(200);
    }
  }
}

function startServer(directory) {
  const flags = ["--bind-ip", HOST, "--advertised-host", HOST, "--base-dir", directory];
  return spawn(SERVER, [...flags, "--log-filter", "off", "--no-logo"], {
    env: { RESTATE_DEFAULT_NUM_PARTITIONS: "2", ...process.env, RESTATE_DISABLE_TELEMETRY: "true" },
    stdio: ["ignore", "ignore", "inherit"],
  });
}

const service = restate.service({
  name: "chain",
  handlers: { run: (context) => chain((name, work) => context.run(name, work)) },
});
const handler = restate.createEndpointHandler({ services: [service], logger: () => {} });

// Unlike /tmp, /var/tmp is on a disk.
const directory = await mkdtemp(`${process.env.TMPDIR ?? "/var/tmp"}/restate-`);
const server = startServer(directory);
const stopped = once(server, "exit");
const endpoint = http2.createServer(handler).listen(PORTS.service, HOST);
try {
  const uri = `http://${HOST}:${PORTS.service}`;
  await onceServerIsUp(() => post(PORTS.admin, "/deployments", { uri }));
  await onceServerIsUp(runChain);
  await report("restate", "@restatedev/restate-server", runChain);
} finally {
  // Its data is thrown away, so there is nothing to wait for.
  server.kill("SIGKILL");
  await stopped;
  endpoint.close();
  await rm(directory, { recursive: true });
}
