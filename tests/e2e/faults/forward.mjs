// A `stream:` handler that posts each job to the URL in its argument, so that the test sees the call.
import { createInterface } from "node:readline";

createInterface({ input: process.stdin }).on("line", async (line) => {
  const response = await fetch(process.argv[2], { method: "POST", headers: { "content-type": "application/json" }, body: line });
  const answer = response.ok ? await response.json() : { failure: { message: `status ${response.status}` } };
  console.log(JSON.stringify({ id: JSON.parse(line).id, ...answer }));
});
