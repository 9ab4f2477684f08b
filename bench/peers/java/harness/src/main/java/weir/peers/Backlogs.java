package weir.peers;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;

/** The workloads that work off instances which are already waiting. */
record Backlogs(Engine engine, Database database, Clients clients) {
  private interface Page {
    /** Ends the next {@code count} instances, of which {@code done} have ended before. */
    void complete(int done, int count) throws Exception;
  }

  /** Divides every backlog. */
  private static final int PAGE_SIZE = 500;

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
    double rate = clock.rate(round.backlog());
    database.expectCompletedInstances(round.backlog());
    return rate;
  }

  double messagesPerSecond(Round round) throws Exception {
    fill("messages", Map.of(), round);
    return workOff(
        round,
        (done, count) ->
            clients.callWhile(
                number -> number < count,
                number -> engine.correlate("paid", businessKey(done + number))));
  }

  double userTasksPerSecond(Round round) throws Exception {
    fill("user-tasks", Map.of(), round);
    return workOff(
        round,
        (done, count) -> {
          List<String> ids = engine.openTaskIds(count);
          clients.callWhile(
              number -> number < count, number -> engine.completeTask(ids.get(number)));
        });
  }

  /** Returns the better rate of two spells, because the JIT may still interrupt the first. */
  private double workOff(Round round, Page page) throws Exception {
    int done = 0;
    double best = 0;
    for (int spell = 0; spell < 2; spell++) {
      int before = done;
      var clock = new Stopwatch();
      for (; done < round.backlog() && clock.isWithin(round.duration()); done += PAGE_SIZE) {
        page.complete(done, PAGE_SIZE);
      }
      best = Math.max(best, clock.rate(done - before));
    }
    database.expectCompletedInstances(done);
    return best;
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

  private static String businessKey(int number) {
    return "order-" + number;
  }
}
