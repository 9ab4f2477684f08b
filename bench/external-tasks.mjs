// Times external tasks on a running cluster. Usage: WEIR_URL=... WEIR_TOKEN=... node bench/external-tasks.mjs [TASKS]
import { readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const { WEIR_URL, WEIR_TOKEN } = process.env;
const TASKS = Number(process.argv[2] ?? 50_000);
const [WORKERS, IDLE_POLLS, WAKES] = [8, 1000, 200];
const agent = new Agent({ keepAlive: true, maxFreeSockets: 2000 });

function post(path, body) {
  const options = { method: "POST", agent, headers: { authorization: `Bearer ${WEIR_TOKEN}` } };
  return new Promise((resolve, reject) => {
    const sent = request(WEIR_URL + path, options, async (reply) => {
      const text = (await reply.toArray()).join("");
      if (reply.statusCode < 300) resolve(text && JSON.parse(text));
      else reject(new Error(`${path}: ${reply.statusCode} ${text}`));
    });
    sent.on("error", reject).end(Buffer.isBuffer(body) ? body : JSON.stringify(body));
  });
}

const times = (count, make) => Array.from({ length: count }, make);
const start = (count) => post("/v1/instances/batch", { items: times(count, () => ({ key: "payment", variables: { amount: 5 } })) });
const complete = ({ id }) => post(`/engine-rest/external-task/${id}/complete`, { workerId: "bench", variables: { paid: { value: true } } });

function fetchTasks(maxTasks, asyncResponseTimeout) {
  const topics = [{ topicName: "charge-card", lockDuration: 600_000 }];
  return post("/engine-rest/external-task/fetchAndLock", { workerId: "bench", usePriority: true, maxTasks, asyncResponseTimeout, topics });
}

async function drain(count, maxTasks) {
  for (let left = count; left > 0; left -= 1000) await start(Math.min(left, 1000));
  const began = performance.now();
  let done = 0;
  const work = async () => {
    for (let tasks; (tasks = await fetchTasks(maxTasks, 0)).length > 0; done += tasks.length) await Promise.all(tasks.map(complete));
  };
  await Promise.all(times(WORKERS, work));
  if (done !== count) throw new Error(`completed ${done} of ${count}`);
  console.log(`${WORKERS} workers, maxTasks ${maxTasks}: ${Math.round((1000 * count) / (performance.now() - began))} tasks/s`);
}

async function wake() {
  let heard;
  const polls = times(IDLE_POLLS, () => fetchTasks(1, 600_000).then(([task]) => (heard?.(), complete(task))));
  await sleep(3000);
  const delays = [];
  for (let turn = 0; turn < WAKES; turn++) {
    const began = performance.now();
    await Promise.all([new Promise((resolve) => (heard = resolve)), start(1)]);
    delays.push(performance.now() - began);
    await sleep(10);
  }
  await Promise.all([start(IDLE_POLLS - WAKES), ...polls]);
  const [median, slow] = [0.5, 0.99].map((share) => delays.sort((a, b) => a - b)[Math.floor(share * WAKES)].toFixed(1));
  console.log(`From a start to one of ${IDLE_POLLS} long polls: median ${median} ms, p99 ${slow} ms`);
}

await post("/v1/deployments", readFileSync(new URL("../examples/external-worker/payment.bpmn", import.meta.url)));
await drain(TASKS, 50);
await drain(TASKS / 10, 1);
await wake();
agent.destroy();
