package weir.peers;

import java.time.Duration;

/** Runs from its creation. */
final class Stopwatch {
  private final long began = System.nanoTime();

  boolean isWithin(Duration limit) {
    return System.nanoTime() - began < limit.toNanos();
  }

  double rate(long count) {
    return count * 1e9 / (System.nanoTime() - began);
  }
}
