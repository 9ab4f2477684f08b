package weir.peers;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.flowable.common.engine.impl.context.Context;
import org.flowable.common.engine.impl.history.HistoryLevel;
import org.flowable.engine.ProcessEngine;
import org.flowable.engine.RuntimeService;
import org.flowable.engine.delegate.JavaDelegate;
import org.flowable.engine.impl.cfg.StandaloneProcessEngineConfiguration;
import org.flowable.job.api.JobInfo;
import org.flowable.job.service.impl.asyncexecutor.AsyncExecutor;
import org.flowable.job.service.impl.asyncexecutor.AsyncJobExecutorConfiguration;
import org.flowable.job.service.impl.asyncexecutor.DefaultAsyncJobExecutor;
import org.flowable.job.service.impl.persistence.entity.JobEntity;
import org.flowable.task.api.Task;

final class Flowable implements Engine {
  private final ProcessEngine engine;
  private final RuntimeService runtime;

  public static void main(String[] workloads) {
    Harness.main("flowable", Flowable::new, workloads);
  }

  private Flowable(Database database, Noop noop) {
    JavaDelegate delegate = execution -> noop.run(Context.getCommandContext());
    var settings = new StandaloneProcessEngineConfiguration();
    settings.setBeans(Map.of("noop", delegate));
    settings.setDataSource(database.pool());
    settings.setDatabaseSchemaUpdate("true");
    settings.setHistoryLevel(HistoryLevel.AUDIT);
    settings.setIdBlockSize(ID_BLOCK_SIZE);
    settings.setDisableIdmEngine(true);
    settings.setDisableEventRegistry(true);
    settings.getPerformanceSettings().setEnableLocalization(false);
    // The extra job after each iteration avoids conflicts that the lanes already rule out.
    settings.setParallelMultiInstanceAsyncLeave(false);
    settings.setAsyncExecutor(jobExecutor());
    settings.setAsyncExecutorActivate(true);
    engine = settings.buildProcessEngine();
    runtime = engine.getRuntimeService();
  }

  private static AsyncExecutor jobExecutor() {
    var settings = new AsyncJobExecutorConfiguration();
    settings.setMaxAsyncJobsDuePerAcquisition(JOBS_PER_ACQUISITION);
    settings.setMaxTimerJobsPerAcquisition(JOBS_PER_ACQUISITION);
    var idle = Duration.ofMillis(IDLE_WAIT_MILLIS);
    settings.setDefaultAsyncJobAcquireWaitTime(idle);
    settings.setDefaultTimerJobAcquireWaitTime(idle);
    var lanes = new Lanes();
    return new DefaultAsyncJobExecutor(settings) {
      @Override
      protected boolean executeAsyncJob(JobInfo job, Runnable runnable) {
        var entity = (JobEntity) job;
        entity.setExclusive(false);
        lanes.execute(entity.getProcessInstanceId(), runnable);
        return true;
      }
    };
  }

  @Override
  public String version() {
    return ProcessEngine.class.getPackage().getImplementationVersion();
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
