// The Node.js URL handler of the benchmarks. It adds 1 to the variable `count`.
import { createServer } from "node:http";

const server = createServer((request, response) => {
  let body = "";
  request.on("data", (chunk) => (body += chunk));
  request.on("end", () => response.end(JSON.stringify({ variables: { count: JSON.parse(body).variables.count + 1 } })));
});
server.listen(0, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${server.address().port}/`));
