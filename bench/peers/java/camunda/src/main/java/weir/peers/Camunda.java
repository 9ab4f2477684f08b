package weir.peers;

import java.nio.charset.StandardCharsets;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.camunda.bpm.engine.ProcessEngine;
import org.camunda.bpm.engine.ProcessEngineConfiguration;
import org.camunda.bpm.engine.delegate.JavaDelegate;
import org.camunda.bpm.engine.impl.cfg.StandaloneProcessEngineConfiguration;
import org.camunda.bpm.engine.impl.context.Context;
import org.camunda.bpm.engine.impl.interceptor.CommandExecutor;
import org.camunda.bpm.engine.impl.jobexecutor.DefaultJobExecutor;
import org.camunda.bpm.engine.impl.jobexecutor.JobExecutor;
import org.camunda.bpm.engine.task.Task;

final class Camunda implements Engine {
  /** Camunda refuses longer strings, so its users store them as bytes. */
  private static final int LONGEST_STRING = 4000;

  /** Room for all the timers at once, because acquisition pauses when the queue is full. */
  private static final int QUEUED_JOBS = 20_000;

  private static final String LOOP = "<multiInstanceLoopCharacteristics";

  private final ProcessEngine engine;
  private final CommandExecutor commands;

  public static void main(String[] workloads) {
    Harness.main("camunda", Camunda::new, workloads);
  }

  private Camunda(Database database, Noop noop) throws SQLException {
    JavaDelegate delegate = execution -> noop.run(Context.getCommandContext());
    var settings = new StandaloneProcessEngineConfiguration();
    settings.setBeans(Map.of("noop", delegate));
    settings.setDataSource(database.pool());
    settings.setDatabaseSchemaUpdate("true");
    settings.setHistory(ProcessEngineConfiguration.HISTORY_AUDIT);
    settings.setEnforceHistoryTimeToLive(false);
    settings.setHistoryRemovalTimeStrategy("none");
    settings.setHistoryCleanupStrategy(
        ProcessEngineConfiguration.HISTORY_CLEANUP_STRATEGY_END_TIME_BASED);
    settings.setIdBlockSize(ID_BLOCK_SIZE);
    settings.setCmmnEnabled(false);
    settings.setDmnEnabled(false);
    settings.setMetricsEnabled(false);
    settings.setTaskMetricsEnabled(false);
    settings.setTenantCheckEnabled(false);
    settings.setDbEntityCacheReuseEnabled(true);
    settings.setJobExecutor(jobExecutor());
    settings.setJobExecutorActivate(true);
    engine = settings.buildProcessEngine();
    commands = settings.getCommandExecutorTxRequired();
    // The other engines come with this index.
    database.execute(
        "CREATE INDEX ON act_ru_execution (business_key_) WHERE business_key_ IS NOT NULL");
  }

  private static JobExecutor jobExecutor() {
    var executor =
        new DefaultJobExecutor() {
          /** Otherwise every start and every finished job costs a query for more jobs. */
          @Override
          public void jobWasAdded() {
            if (threadPoolExecutor.getQueue().isEmpty()) {
              super.jobWasAdded();
            }
          }
        };
    executor.setCorePoolSize(JOB_THREADS);
    executor.setMaxPoolSize(JOB_THREADS);
    executor.setQueueSize(QUEUED_JOBS);
    executor.setMaxJobsPerAcquisition(JOBS_PER_ACQUISITION);
    executor.setWaitTimeInMillis(IDLE_WAIT_MILLIS);
    executor.setMaxWait(IDLE_WAIT_MILLIS);
    return executor;
  }

  @Override
  public String version() {
    return ProcessEngine.class.getPackage().getImplementationVersion();
  }

  @Override
  public void deploy(String fileName, String xml) {
    // On the task, the attribute would make one job of the whole loop.
    if (xml.contains(LOOP) && xml.contains(Mode.ASYNC_ATTRIBUTE)) {
      xml = Mode.SYNC.rewrite(xml).replace(LOOP, LOOP + Mode.ASYNC_ATTRIBUTE);
    }
    engine.getRepositoryService().createDeployment().addString(fileName, xml).deploy();
  }

  @Override
  public void start(String processKey, String businessKey, Map<String, Object> variables) {
    var storable = new HashMap<>(variables);
    storable.replaceAll(
        (name, value) ->
            value instanceof String text && text.length() > LONGEST_STRING
                ? text.getBytes(StandardCharsets.UTF_8)
                : value);
    engine.getRuntimeService().startProcessInstanceByKey(processKey, businessKey, storable);
  }

  @Override
  public void correlate(String message, String businessKey) {
    engine.getRuntimeService().correlateMessage(message, businessKey);
  }

  @Override
  public List<String> openTaskIds(int limit) {
    var page = engine.getTaskService().createTaskQuery().listPage(0, limit);
    return page.stream().map(Task::getId).toList();
  }

  @Override
  public void completeTask(String id) {
    engine.getTaskService().complete(id);
  }

  @Override
  public void inOneTransaction(Runnable calls) {
    commands.execute(
        context -> {
          calls.run();
          return null;
        });
  }

  @Override
  public String timerTable() {
    return "act_ru_job";
  }
}
