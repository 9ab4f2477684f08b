//! Reading and changing a database behind Weir's back.

use tokio_postgres::Client;

pub async fn session(url: &str) -> Client {
    weir_devcluster::connect(url).await.expect("the server is up")
}

/// Returns the session. A transaction that the statements leave open ends when that is dropped.
pub async fn execute(url: &str, statements: &str) -> Client {
    let session = session(url).await;
    session.batch_execute(statements).await.expect("the statements are valid");
    session
}

/// The first column of a query, which must be text.
pub async fn select(url: &str, query: &str) -> Vec<String> {
    let rows = session(url).await.query(query, &[]).await.expect("the query is valid");
    rows.iter().map(|row| row.get(0)).collect()
}

/// Changes a setting of a running server, for its open sessions too.
pub async fn alter_system(url: &str, setting: &str) {
    let session = execute(url, &format!("ALTER SYSTEM SET {setting}")).await;
    session.batch_execute("SELECT pg_reload_conf()").await.expect("the settings are read again");
}
