#!/usr/bin/env node
// A stream: handler that has many jobs in flight at once.
import { createInterface } from "node:readline";

async function greet({ variables: { name } }) {
  if (!name) return { bpmnError: { code: "NO_NAME", message: "a guest needs a name" } };
  return { variables: { greeting: `Hello, ${name}` } };
}

createInterface({ input: process.stdin }).on("line", async (line) => {
  const job = JSON.parse(line);
  const answer = await greet(job).catch((error) => ({ failure: { message: String(error) } }));
  console.log(JSON.stringify({ id: job.id, ...answer }));
});
