package weir.peers;

import java.time.Duration;

/**
 * The size of one run of a workload.
 *
 * @param duration for how long the clients call the engine
 * @param backlog how many instances wait beforehand, in the workloads that have any
 */
record Round(Duration duration, int backlog) {
  static final Round REHEARSAL = new Round(Duration.ofMillis(500), 500);
  static final Round MEASURED = new Round(Duration.ofSeconds(3), 10_000);

  /** For figures that have no queue to fill and drain, and so are steady at once. */
  static final Round BRIEF = new Round(Duration.ofSeconds(2), 0);
}
