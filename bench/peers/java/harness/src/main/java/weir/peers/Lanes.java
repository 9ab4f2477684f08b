package weir.peers;

import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;

/**
 * Job threads that run the jobs of one instance in turn. The jobs never conflict, so they can do
 * without the transactions in which an exclusive job locks its instance.
 */
final class Lanes {
  private final List<ExecutorService> lanes =
      Stream.generate(Executors::newSingleThreadExecutor).limit(Engine.JOB_THREADS).toList();

  void execute(String instanceId, Runnable job) {
    lanes.get(Math.floorMod(instanceId.hashCode(), lanes.size())).execute(job);
  }
}
