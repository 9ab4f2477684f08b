package weir.peers;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** The workloads that work off instances which are already waiting. */
record Backlogs(Engine engine, Database database, Clients clients) {
  private static final int TASKS_PER_PAGE = 500;

  /** Only shortens the preparation, which is off the clock. Divides every backlog. */
  private static final int STARTS_PER_BATCH = 20;

  double timersPerSecond(Round round) throws Exception {
    fill("timers", Map.of("due", "2999-01-01T00:00:00Z"), round);
    // Nobody knows beforehand how long the starts take, so the moment is set once they are done.
    // One transaction, so that the engine sees the due timers and their statistics together.
    database.execute(
        "UPDATE %1$s SET duedate_ = '2000-01-01'; ANALYZE %1$s".formatted(engine.timerTable()));
    var clock = new Stopwatch();
    database.awaitNoInstances(Duration.ofMillis(20));
    return verifiedRate(clock, round.backlog());
  }

  double messagesPerSecond(Round round) throws Exception {
    fill("messages", Map.of(), round);
    var clock = new Stopwatch();
    int delivered =
        clients.callWhile(
            number -> number < round.backlog() && clock.isWithin(round.duration()),
            number -> engine.correlate("paid", businessKey(number)));
    return verifiedRate(clock, delivered);
  }

  double userTasksPerSecond(Round round) throws Exception {
    fill("user-tasks", Map.of(), round);
    var clock = new Stopwatch();
    int completed = 0;
    while (completed < round.backlog() && clock.isWithin(round.duration())) {
      List<String> page = engine.openTaskIds(TASKS_PER_PAGE);
      completed +=
          clients.callWhile(
              number -> number < page.size(), number -> engine.completeTask(page.get(number)));
    }
    return verifiedRate(clock, completed);
  }

  private void fill(String processKey, Map<String, Object> variables, Round round)
      throws Exception {
    IntConsumer start = number -> engine.start(processKey, businessKey(number), variables);
    clients.callWhile(
        batch -> batch * STARTS_PER_BATCH < round.backlog(),
        batch -> {
          int first = batch * STARTS_PER_BATCH;
          engine.inOneTransaction(
              () -> IntStream.range(first, first + STARTS_PER_BATCH).forEach(start));
        });
    database.analyze();
  }

  private double verifiedRate(Stopwatch clock, int instances) throws Exception {
    double rate = clock.rate(instances);
    database.expectCompletedInstances(instances);
    return rate;
  }

  private static String businessKey(int number) {
    return "order-" + number;
  }
}
