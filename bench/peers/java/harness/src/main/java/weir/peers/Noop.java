package weir.peers;

import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

/** The work behind {@code ${noop}}: it counts its calls and the transactions that made them. */
final class Noop {
  private final LongAdder calls = new LongAdder();
  private final LongAdder transactions = new LongAdder();
  private final ThreadLocal<Object> lastTransaction = new ThreadLocal<>();
  private final Semaphore credits = new Semaphore(0);

  /** {@code transaction} is any object that lives exactly as long as the caller's transaction. */
  void run(Object transaction) {
    calls.increment();
    if (lastTransaction.get() != transaction) {
      lastTransaction.set(transaction);
      transactions.increment();
    }
    credits.release();
  }

  /** Forgets all calls, and lets {@link #awaitCalls} get {@code headStart} calls ahead. */
  void reset(int headStart) {
    calls.reset();
    transactions.reset();
    credits.drainPermits();
    credits.release(headStart);
  }

  /** Waits for calls that nobody has awaited yet. */
  void awaitCalls(int count) throws InterruptedException {
    if (!credits.tryAcquire(count, Database.PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
      throw new IllegalStateException("the engine has stopped running tasks");
    }
  }

  long calls() {
    return calls.sum();
  }

  long transactions() {
    return transactions.sum();
  }
}
