// The `stream:` handler of the benchmarks. It adds 1 to the variable `count`, where there is one.
import { createInterface } from "node:readline";

console.log(JSON.stringify({ accepts: ["references"] }));
createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, variables: { count } } = JSON.parse(line);
  process.stdout.write(`${JSON.stringify({ id, variables: count === undefined ? {} : { count: count + 1 } })}\n`);
});
