package weir.peers;

import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntPredicate;

/** The application's threads, which call the engine. */
final class Clients {
  static final int COUNT = 8;

  interface Call {
    void make(int number) throws Exception;
  }

  private final ExecutorService threads = Executors.newFixedThreadPool(COUNT);

  /** Makes calls 0, 1, 2 and so on for as long as they are wanted, and returns how many it made. */
  int callWhile(IntPredicate wanted, Call call) throws Exception {
    var next = new AtomicInteger();
    Callable<Integer> client =
        () -> {
          int made = 0;
          for (int number; wanted.test(number = next.getAndIncrement()); made++) {
            call.make(number);
          }
          return made;
        };
    int total = 0;
    for (Future<Integer> made : threads.invokeAll(Collections.nCopies(COUNT, client))) {
      total += made.get();
    }
    return total;
  }
}
