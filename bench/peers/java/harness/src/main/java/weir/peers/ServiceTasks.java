package weir.peers;

import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;

/** The workloads whose instances run no-op tasks from start to end. */
record ServiceTasks(Engine engine, Database database, Clients clients, Noop noop) {
  /** What one start sets off. */
  record Start(String processKey, Map<String, Object> variables, int tasks, int instances) {}

  /** Enough to keep every job thread busy, and few enough to keep the runtime tables small. */
  private static final int TASKS_IN_FLIGHT = 800;

  double tasksPerSecond(Start start, Mode mode, Round round) throws Exception {
    noop.reset(TASKS_IN_FLIGHT);
    var clock = new Stopwatch();
    int starts =
        clients.callWhile(
            number -> clock.isWithin(round.duration()),
            number -> {
              noop.awaitCalls(start.tasks());
              engine.start(start.processKey(), null, start.variables());
            });
    if (round.equals(Round.REHEARSAL)) {
      // Off the clock of the measured round, and while the tables are as full as they will be then.
      database.analyze();
    }
    database.awaitNoInstances(Duration.ofMillis(10));
    double rate = clock.rate((long) starts * start.tasks());
    verify(start, mode, starts);
    return rate;
  }

  double millisPerStepAlone(Start start, Mode mode, Round round) throws Exception {
    noop.reset(0);
    var clock = new Stopwatch();
    int starts = 0;
    for (; clock.isWithin(round.duration()); starts++) {
      engine.start(start.processKey(), null, start.variables());
      if (mode == Mode.ASYNC) {
        noop.awaitCalls(start.tasks());
        database.awaitNoInstances(Duration.ofNanos(200_000));
      }
    }
    double rate = clock.rate((long) starts * start.tasks());
    verify(start, mode, starts);
    return 1000 / rate;
  }

  private void verify(Start start, Mode mode, long starts) throws SQLException {
    long tasks = starts * start.tasks();
    database.expectCompletedInstances(starts * start.instances());
    database.expectCompletedServiceTasks(tasks);
    long transactions = mode == Mode.ASYNC ? tasks : starts;
    if (noop.calls() != tasks || noop.transactions() != transactions) {
      throw new IllegalStateException(
          "expected %d calls of the delegate in %d transactions, found %d in %d"
              .formatted(tasks, transactions, noop.calls(), noop.transactions()));
    }
  }
}
