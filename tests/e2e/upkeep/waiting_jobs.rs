//! Jobs that an earlier release left between their attempts.

use super::*;

#[tokio::test]
async fn they_are_listed_with_their_attempts() {
    let database = empty_database().await;
    execute(&database.url, include_str!("../../fixtures/0.2.0.sql")).await;
    execute(&database.url, "UPDATE timers SET due_at = now() + interval '1 hour'").await;
    let cluster = Cluster::open(database, servers::shared(), &[]).await;
    let instance = cluster.list("/instances?businessKey=job-retry").await.remove(0);
    let jobs = cluster.list(&format!("/jobs?state=waiting&instanceId={}", id(&instance))).await;
    assert_eq!((&jobs[0]["id"], &jobs[0]["attemptsLeft"]), (&instance["failedJobs"][0]["id"], &json!(2)));
}
