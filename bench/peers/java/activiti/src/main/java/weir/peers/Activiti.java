package weir.peers;

import java.util.List;
import java.util.Map;
import org.activiti.engine.ProcessEngine;
import org.activiti.engine.RuntimeService;
import org.activiti.engine.delegate.JavaDelegate;
import org.activiti.engine.impl.asyncexecutor.AsyncExecutor;
import org.activiti.engine.impl.asyncexecutor.DefaultAsyncJobExecutor;
import org.activiti.engine.impl.cfg.StandaloneProcessEngineConfiguration;
import org.activiti.engine.impl.context.Context;
import org.activiti.engine.impl.history.HistoryLevel;
import org.activiti.engine.impl.persistence.entity.JobEntity;
import org.activiti.engine.runtime.Job;
import org.activiti.engine.task.Task;

final class Activiti implements Engine {
  private final ProcessEngine engine;
  private final RuntimeService runtime;

  public static void main(String[] workloads) {
    Harness.main("activiti", Activiti::new, workloads);
  }

  private Activiti(Database database, Noop noop) {
    JavaDelegate delegate = execution -> noop.run(Context.getCommandContext());
    var settings = new StandaloneProcessEngineConfiguration();
    settings.setBeans(Map.of("noop", delegate));
    settings.setDataSource(database.pool());
    settings.setDatabaseSchemaUpdate("true");
    settings.setHistoryLevel(HistoryLevel.AUDIT);
    settings.setIdBlockSize(ID_BLOCK_SIZE);
    settings.setEnableEventDispatcher(false);
    settings.getPerformanceSettings().setEnableLocalization(false);
    settings.getPerformanceSettings().setEnableExecutionRelationshipCounts(true);
    settings.setActivityBehaviorFactory(new CallsWithInputs());
    settings.setAsyncExecutor(jobExecutor());
    settings.setAsyncExecutorActivate(true);
    engine = settings.buildProcessEngine();
    runtime = engine.getRuntimeService();
  }

  private static AsyncExecutor jobExecutor() {
    var lanes = new Lanes();
    var executor =
        new DefaultAsyncJobExecutor() {
          @Override
          public boolean executeAsyncJob(Job job) {
            ((JobEntity) job).setExclusive(false);
            lanes.execute(job.getProcessInstanceId(), createRunnableForJob(job));
            return true;
          }
        };
    executor.setMaxAsyncJobsDuePerAcquisition(JOBS_PER_ACQUISITION);
    executor.setMaxTimerJobsPerAcquisition(JOBS_PER_ACQUISITION);
    executor.setDefaultAsyncJobAcquireWaitTimeInMillis(IDLE_WAIT_MILLIS);
    executor.setDefaultTimerJobAcquireWaitTimeInMillis(IDLE_WAIT_MILLIS);
    return executor;
  }

  @Override
  public String version() {
    return ProcessEngine.VERSION;
  }

  @Override
  public void deploy(String fileName, String xml) {
    engine.getRepositoryService().createDeployment().addString(fileName, xml).deploy();
  }

  @Override
  public void start(String processKey, String businessKey, Map<String, Object> variables) {
    runtime.startProcessInstanceByKey(processKey, businessKey, variables);
  }

  @Override
  public void correlate(String message, String businessKey) {
    inOneTransaction(
        () -> {
          var query = runtime.createExecutionQuery().processInstanceBusinessKey(businessKey, true);
          var waiting = query.messageEventSubscriptionName(message).singleResult();
          runtime.messageEventReceived(message, waiting.getId());
        });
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
    engine
        .getManagementService()
        .executeCommand(
            context -> {
              calls.run();
              return null;
            });
  }

  @Override
  public String timerTable() {
    return "act_ru_timer_job";
  }
}
