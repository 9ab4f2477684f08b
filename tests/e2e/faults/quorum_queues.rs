//! The start queue as a quorum queue, which drops a message that is delivered too often.

use lapin::options::BasicNackOptions;
use weir_tests::{Cluster, Producer, models, session, until};

use super::servers::OwnServers;

const ORDER: &str = r#"{"key": "order"}"#;

async fn only_order(cluster: &Cluster) -> String {
    let instances = cluster.until_listed("/instances").await;
    assert_eq!(instances.len(), 1);
    weir_tests::id(&instances[0])
}

#[tokio::test]
async fn a_start_outlasts_the_delivery_limit_of_queues_that_an_operator_declared() {
    const LIMIT: i32 = 2;
    let mut cluster = Cluster::with_model(&models::chain("order", &[""; 0])).await;
    let producer = Producer::of(&cluster).await;
    cluster.dispatcher.process.kill();
    producer.declare_quorum_queues(LIMIT).await;
    let observer = session(cluster.database_url()).await;
    let holder = cluster.execute("BEGIN; LOCK instances IN SHARE MODE").await;
    producer.post(&cluster.token, "1", ORDER).await;

    // Each dispatcher dies while its commit of the start waits for the lock.
    let waiting = "FROM pg_locks JOIN pg_stat_activity USING (pid)
                   WHERE NOT granted AND datname = current_database() AND relation = 'instances'::regclass";
    let count = async || observer.execute(&format!("SELECT {waiting}"), &[]).await.unwrap();
    for _ in 0..LIMIT + 3 {
        let mut dispatcher = cluster.another_dispatcher().await;
        until(count, |sessions| *sessions > 0).await;
        dispatcher.process.kill();
        observer.execute(&format!("SELECT pg_terminate_backend(pid) {waiting}"), &[]).await.unwrap();
        until(count, |sessions| *sessions == 0).await;
    }
    drop(holder);
    cluster.restart_with(&[]).await;
    only_order(&cluster).await;
    producer.post(&cluster.token, "2", r#"{"key": "gone"}"#).await;
    assert_eq!(producer.dead_letters(1).await[0].data, br#"{"key": "gone"}"#);
}

/// RabbitMQ 3.10 has no default type, so there this covers classic queues. `./dev versions` runs it on 4.
#[tokio::test]
async fn under_a_quorum_default_jobs_run_and_neither_queue_drops_what_is_redelivered() {
    let servers = OwnServers::start().await;
    let default = r#"rabbit_misc:version() < "4" orelse
        rabbit_vhost:update_metadata(<<"/">>, #{default_queue_type => <<"quorum">>}, <<"test">>)."#;
    servers.evaluate(default).await;
    let mut cluster = Cluster::on(servers.urls()).await;
    let durable = r#"true = rabbit_misc:version() < "4" orelse
        2 == length([Q || Q <- rabbit_amqqueue:list(), amqqueue:get_type(Q) == rabbit_quorum_queue])."#;
    servers.evaluate(durable).await;
    cluster.deploy(&models::chain("order", &[models::service_task("work", "weir.noop", &[])])).await;
    let producer = Producer::of(&cluster).await;
    let redeliver = async |which| {
        for _ in 0..30 {
            let get = async || producer.channel.basic_get(producer.queue(which), Default::default()).await;
            let message = until(get, |got| matches!(got, Ok(Some(_)))).await.unwrap().unwrap();
            message.acker.nack(BasicNackOptions { requeue: true, multiple: false }).await.unwrap();
        }
    };
    producer.post(&cluster.token, "1", r#"{"key": "gone"}"#).await;
    redeliver("deadLetterQueue").await;
    cluster.dispatcher.process.kill();
    producer.post(&cluster.token, "2", ORDER).await;
    redeliver("queue").await;

    cluster.restart_with(&[]).await;
    let _worker = cluster.worker("only", &[]).await;
    cluster.completed(&only_order(&cluster).await).await;
}
