package weir.peers;

import java.lang.management.ManagementFactory;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/** Warms an engine up, runs the workloads on it and prints a line for each figure. */
record Harness(String peer, Engine engine, Database database) {
  interface EngineFactory {
    Engine start(Database database, Noop noop) throws Exception;
  }

  private static final Duration WARM_UP = Duration.ofSeconds(Long.getLong("warmUpSeconds", 45));
  private static final String FIGURE =
      """
      {"peer": "%s", "version": "%s", "mode": "%s", "workload": "%s", "value": %.3f}
      """;

  /** Runs the named workloads, or else all, and ends the JVM, which the engine would keep alive. */
  static void main(String peer, EngineFactory factory, String[] names) {
    try {
      var database = new Database(URI.create(System.getenv("DATABASE_URL")));
      var noop = new Noop();
      var clients = new Clients();
      Engine engine = factory.start(database, noop);
      List<Workload> all =
          Workload.all(
              new ServiceTasks(engine, database, clients, noop),
              new Backlogs(engine, database, clients));
      new Harness(peer, engine, database).report(select(all, List.of(names)));
      System.exit(0);
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(1);
    }
  }

  private static List<Workload> select(List<Workload> all, List<String> names) {
    List<String> known = all.stream().map(Workload::name).distinct().toList();
    if (!known.containsAll(names)) {
      throw new IllegalArgumentException("expected some of " + known + ", found " + names);
    }
    return all.stream().filter(each -> names.isEmpty() || names.contains(each.name())).toList();
  }

  private void report(List<Workload> workloads) throws Exception {
    warmUp(workloads);
    var compiler = ManagementFactory.getCompilationMXBean();
    for (Workload workload : workloads) {
      rehearse(workload);
      long compiledBefore = compiler.getTotalCompilationTime();
      double value = run(workload, workload.round());
      long compiling = compiler.getTotalCompilationTime() - compiledBefore;
      String mode = workload.mode().name().toLowerCase(Locale.ROOT);
      System.out.printf(Locale.ROOT, FIGURE, peer, engine.version(), mode, workload.name(), value);
      System.err.printf(
          "%s %s %s: the JIT ran for %d ms%n", peer, mode, workload.name(), compiling);
    }
  }

  /** Takes the workloads in turn, so that the JIT sees all of them before it specializes. */
  private void warmUp(List<Workload> workloads) throws Exception {
    var clock = new Stopwatch();
    for (int turn = 0; clock.isWithin(WARM_UP); turn++) {
      rehearse(workloads.get(turn % workloads.size()));
    }
  }

  private void rehearse(Workload workload) throws Exception {
    String file = workload.model() + ".bpmn";
    String xml = Files.readString(Path.of(System.getProperty("models"), file));
    engine.deploy(file, workload.mode().rewrite(xml));
    run(workload, Round.REHEARSAL);
  }

  private double run(Workload workload, Round round) throws Exception {
    database.clear();
    return workload.measure().run(round);
  }
}
