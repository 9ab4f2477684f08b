import { BasicAuthInterceptor, Client, logger, Variables } from "camunda-external-task-client-js";

const client = new Client({
  baseUrl: `${process.env.WEIR_URL}/engine-rest`,
  interceptors: new BasicAuthInterceptor({ username: "worker", password: process.env.WEIR_TOKEN }),
  asyncResponseTimeout: 30_000,
  use: logger,
});

client.subscribe("charge-card", async ({ task, taskService }) => {
  if (task.variables.get("amount") > 1000) {
    await taskService.handleBpmnError(task, "DECLINED", "over the card's limit");
  } else {
    await taskService.complete(task, new Variables().set("chargedAt", new Date()));
  }
});
