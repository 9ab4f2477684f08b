package weir.peers;

import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.locks.LockSupport;
import javax.sql.DataSource;

/** The engine's pool, and a look at its tables, whose names all three engines share. */
final class Database {
  static final Duration PATIENCE = Duration.ofMinutes(2);

  /** The tables that instances have written to. Camunda's job definitions belong to the models. */
  private static final String USED_TABLES =
      """
      SELECT string_agg(relname, ', ') FROM pg_class
      WHERE relkind = 'r' AND relname ~ '^act_(ru|hi)_' AND relname <> 'act_ru_jobdef'
        AND pg_relation_size(oid) > 0\
      """;

  /** Plans each statement once, and so that the plan stays good as an empty table grows. */
  private static final String PLANNING =
      "-c plan_cache_mode=force_generic_plan -c enable_seqscan=off -c jit=off";

  /** The default method spends a long time on large variables. */
  private static final String COMPRESSION = "-c default_toast_compression=lz4";

  /** For job acquisition, timers, and the harness itself. */
  private static final int UPKEEP_CONNECTIONS = 8;

  private final HikariDataSource pool = new HikariDataSource();
  private final Connection own;

  Database(URI url) throws SQLException {
    String[] credentials = url.getUserInfo().split(":", 2);
    pool.setJdbcUrl("jdbc:postgresql://" + url.getHost() + ":" + url.getPort() + url.getRawPath());
    pool.setUsername(credentials[0]);
    pool.setPassword(credentials.length > 1 ? credentials[1] : null);
    pool.setMaximumPoolSize(Clients.COUNT + Engine.JOB_THREADS + UPKEEP_CONNECTIONS);
    pool.setAutoCommit(false);
    pool.addDataSourceProperty("prepareThreshold", "1");
    pool.addDataSourceProperty("preparedStatementCacheQueries", "1024");
    pool.addDataSourceProperty("reWriteBatchedInserts", "true");
    pool.addDataSourceProperty("options", PLANNING + " " + COMPRESSION);
    own = pool.getConnection();
    own.setAutoCommit(true);
  }

  DataSource pool() {
    return pool;
  }

  void execute(String sql) throws SQLException {
    try (var statement = own.createStatement()) {
      statement.execute(sql);
    }
  }

  /** Removes every instance and its history. */
  void clear() throws SQLException {
    String tables = value(USED_TABLES, String.class);
    if (tables != null) {
      execute("TRUNCATE " + tables + " CASCADE");
    }
  }

  void analyze() throws SQLException {
    execute("ANALYZE " + value(USED_TABLES, String.class));
  }

  void awaitNoInstances(Duration pollInterval) throws SQLException {
    Instant deadline = Instant.now().plus(PATIENCE);
    while (value("SELECT EXISTS (SELECT FROM act_ru_execution)", Boolean.class)) {
      if (Instant.now().isAfter(deadline)) {
        throw new IllegalStateException("instances are still running after " + PATIENCE);
      }
      LockSupport.parkNanos(pollInterval.toNanos());
    }
  }

  void expectCompletedInstances(long expected) throws SQLException {
    expectEnded(expected, "act_hi_procinst", "delete_reason_ IS NULL");
  }

  void expectCompletedServiceTasks(long expected) throws SQLException {
    expectEnded(expected, "act_hi_actinst", "act_type_ = 'serviceTask'");
  }

  private void expectEnded(long expected, String table, String condition) throws SQLException {
    String sql = "SELECT count(*) FROM " + table + " WHERE end_time_ IS NOT NULL AND " + condition;
    long found = value(sql, Long.class);
    if (found != expected) {
      throw new IllegalStateException("expected " + expected + ", found " + found + ": " + sql);
    }
  }

  private <T> T value(String sql, Class<T> type) throws SQLException {
    try (var statement = own.prepareStatement(sql);
        var rows = statement.executeQuery()) {
      rows.next();
      return rows.getObject(1, type);
    }
  }
}
