package weir.peers;

import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import weir.peers.ServiceTasks.Start;

/** One figure: its name, the model behind it, and how it is measured. */
record Workload(String name, Mode mode, String model, Round round, Measure measure) {
  interface Measure {
    double run(Round round) throws Exception;
  }

  /** Large variables come last, because Postgres goes on writing them out for a while. */
  static List<Workload> all(ServiceTasks tasks, Backlogs backlogs) {
    var all = new ArrayList<Workload>();
    Start chain = chain(Map.of());
    for (Mode mode : Mode.values()) {
      Measure alone = round -> tasks.millisPerStepAlone(chain, mode, round);
      all.add(new Workload("alone", mode, "chain", Round.BRIEF, alone));
    }
    for (Start start :
        List.of(
            chain,
            new Start("fork-join", Map.of(), 10, 1),
            new Start("multi-instance", Map.of("count", 100), 100, 1),
            new Start("calls", Map.of("depth", 3), 4, 4))) {
      all.addAll(inBothModes(start.processKey(), start, tasks));
    }
    all.add(backlog("messages", backlogs::messagesPerSecond));
    all.add(backlog("user-tasks", backlogs::userTasksPerSecond));
    all.add(backlog("timers", backlogs::timersPerSecond));
    all.addAll(inBothModes("variables-100k", chain(randomText(100_000)), tasks));
    all.addAll(inBothModes("variables-1m", chain(randomText(1_000_000)), tasks));
    return all;
  }

  private static Workload backlog(String name, Measure measure) {
    return new Workload(name, Mode.ASYNC, name, Round.MEASURED, measure);
  }

  private static List<Workload> inBothModes(String name, Start start, ServiceTasks tasks) {
    var both = new ArrayList<Workload>();
    for (Mode mode : Mode.values()) {
      Round size = mode == Mode.ASYNC ? Round.MEASURED : Round.BRIEF;
      Measure measure = round -> tasks.tasksPerSecond(start, mode, round);
      both.add(new Workload(name, mode, start.processKey(), size, measure));
    }
    return both;
  }

  private static Start chain(Map<String, Object> variables) {
    return new Start("chain", variables, 10, 1);
  }

  private static Map<String, Object> randomText(int characters) {
    byte[] bytes = new byte[characters / 4 * 3];
    new Random().nextBytes(bytes);
    return Map.of("text", Base64.getEncoder().encodeToString(bytes));
  }
}
