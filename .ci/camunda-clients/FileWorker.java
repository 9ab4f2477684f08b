import java.nio.charset.StandardCharsets;
import java.util.Date;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.camunda.bpm.client.ExternalTaskClient;
import org.camunda.bpm.client.interceptor.auth.BasicAuthProvider;
import org.camunda.bpm.client.task.ExternalTask;
import org.camunda.bpm.client.task.ExternalTaskService;
import org.camunda.bpm.engine.variable.value.FileValue;

/** Works on one task of the topic `read-scan`, and fails if anything in it throws. */
public class FileWorker {
  public static void main(String[] arguments) {
    ExternalTaskClient client = ExternalTaskClient.create()
        .baseUrl(System.getenv("WEIR_URL") + "/engine-rest")
        .addInterceptor(new BasicAuthProvider("worker", System.getenv("WEIR_TOKEN")))
        .build();
    CompletableFuture<Void> done = new CompletableFuture<>();
    client.subscribe("read-scan").lockDuration(600_000).handler((task, service) -> {
      try {
        work(task, service);
        done.complete(null);
      } catch (Exception failure) {
        done.completeExceptionally(failure);
      }
    }).open();
    try {
      done.join();
    } finally {
      client.stop();
    }
  }

  static void work(ExternalTask task, ExternalTaskService service) throws Exception {
    service.setVariables(task, Map.of("progress", 50));
    Long pages = task.getVariable("pages");
    Date due = task.getVariable("due");
    service.complete(task, Map.of(
        "texts", text(task, "scan") + " " + text(task, "copy"),
        "nextPage", pages + 1,
        "dueDay", due.toInstant().toString()));
  }

  static String text(ExternalTask task, String name) throws Exception {
    FileValue file = task.getVariableTyped(name);
    return new String(file.getValue().readAllBytes(), StandardCharsets.UTF_8);
  }
}
