package weir.peers;

import java.util.List;
import java.util.Map;

/** What the workloads ask of an embedded BPMN engine. */
interface Engine {
  int JOB_THREADS = 8;
  int JOBS_PER_ACQUISITION = 256;
  int IDLE_WAIT_MILLIS = 50;
  int ID_BLOCK_SIZE = 10_000_000;

  String version();

  /** Deploys a model as the newest version of its process. */
  void deploy(String fileName, String xml);

  void start(String processKey, String businessKey, Map<String, Object> variables);

  void correlate(String message, String businessKey);

  List<String> openTaskIds(int limit);

  void completeTask(String id);

  void inOneTransaction(Runnable calls);

  /** The table in which timers wait. */
  String timerTable();
}
