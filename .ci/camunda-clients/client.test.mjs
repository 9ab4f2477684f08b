// The JavaScript client against a tenant in which `payment` is deployed.
import assert from "node:assert/strict";
import { on } from "node:events";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { BasicAuthInterceptor, Client, File, Variables } from "camunda-external-task-client-js";

const { WEIR_URL, WEIR_TOKEN } = process.env;
const baseUrl = `${WEIR_URL}/engine-rest`;

async function call(path, body) {
  const request = body && { method: "POST", body: JSON.stringify(body) };
  const reply = await fetch(WEIR_URL + path, { headers: { authorization: `Bearer ${WEIR_TOKEN}` }, ...request });
  assert.ok(reply.ok);
  return reply.json();
}

/** Starts a payment under the test's name, and returns a way to read it. */
async function start({ name }, variables = new Variables()) {
  const body = { businessKey: name, variables: variables.getDirtyVariables() };
  const { id } = await call("/engine-rest/process-definition/key/payment/start", body);
  return () => call(`/v1/instances/${id}`);
}

/** Subscribes to the test's payment. `next` waits for a task. */
function subscribe(context, options = {}) {
  const interceptors = new BasicAuthInterceptor({ username: "any", password: WEIR_TOKEN });
  const client = new Client({ baseUrl, interceptors, asyncResponseTimeout: 1000, interval: 10, ...options });
  const tasks = on(client, "task");
  client.on("poll:error", (error) => client.emit("error", error));
  client.subscribe("charge-card", { businessKey: context.name }, ({ task }) => client.emit("task", task));
  context.after(() => client.stop());
  return { client, service: client.taskService, next: async () => (await tasks.next()).value[0] };
}

test("complete, with every type of variable", async (context) => {
  const values = { text: "é", small: 5, large: 2 ** 40, ratio: 0.5, flag: true, none: null, at: new Date(1e12), card: { last: [4] } };
  const scan = await new File({ localPath: "package.json", mimetype: "text/plain" }).load();
  const read = await start(context, new Variables().setAll({ ...values, scan }));
  const { service, next } = subscribe(context);
  const task = await next();
  const { scan: file, ...seen } = task.variables.getAll();
  assert.deepEqual(seen, values);
  assert.deepEqual((await file.load()).content, readFileSync("package.json"));
  await service.complete(task, new Variables().set("receipt", { no: 1 }).setTransient("pin", 1), new Variables().set("own", 1));
  const { state, variables } = await read();
  assert.deepEqual([state, variables.receipt, variables.pin, variables.own], ["completed", { no: 1 }, undefined, undefined]);
});

test("failure", async (context) => {
  const read = await start(context);
  const { service, next } = subscribe(context);
  await service.handleFailure(await next(), { errorMessage: "down", errorDetails: "a trace", retries: 1, retryTimeout: 300 });
  const again = await next();
  assert.deepEqual([again.retries, again.errorMessage, again.errorDetails], [1, "down", "a trace"]);
  await service.handleFailure(again, { errorMessage: "still down" });
  assert.equal((await read()).incidents[0].message, "still down");
});

test("BPMN error", async (context) => {
  const read = await start(context);
  const { service, next } = subscribe(context);
  await service.handleBpmnError(await next(), "DECLINED", "stolen", new Variables().set("alarm", true));
  const { state, variables } = await read();
  assert.deepEqual([state, variables], ["completed", { reason: "stolen", alarm: true }]);
});

test("lock expiry", async (context) => {
  const read = await start(context);
  const slow = subscribe(context, { workerId: "slow", lockDuration: 500, autoPoll: false });
  slow.client.once("poll:start", () => slow.client.stop()).start();
  const lost = await slow.next();
  const quick = subscribe(context, { workerId: "quick" });
  const taken = await quick.next();
  assert.equal(taken.id, lost.id);
  await assert.rejects(slow.service.complete(lost), { httpStatusCode: 400, engineMsg: /locked by worker 'quick'/ });
  await quick.service.extendLock(taken, 60_000);
  await quick.service.unlock(taken);
  await quick.service.lock(await quick.next(), 60_000);
  await quick.service.complete(taken);
  assert.equal((await read()).state, "completed");
});
