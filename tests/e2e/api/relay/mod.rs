//! Timers, calls, signals and held messages under load and in trouble.

mod parked;
mod runaways;
mod turns;

use weir::local::connect;
use weir_tests::{Cluster, until};

use super::*;

const WAIT_A_DAY: &str = r#"<intermediateCatchEvent id="wait">
    <timerEventDefinition><timeDuration>PT24H</timeDuration></timerEventDefinition></intermediateCatchEvent>"#;

async fn alter(cluster: &Cluster, statements: &str) {
    connect(&cluster.launcher.servers.database_url).await.unwrap().batch_execute(statements).await.unwrap();
}

async fn count(cluster: &Cluster, query: &str) -> i64 {
    let database = connect(&cluster.launcher.servers.database_url).await.unwrap();
    database.query_one(query, &[]).await.unwrap().get(0)
}

/// Every relay waits until this is dropped, since each of its rounds reads the locked table.
async fn stop_relays(cluster: &Cluster) -> impl Sized + use<> {
    let database = connect(&cluster.launcher.servers.database_url).await.unwrap();
    database.batch_execute("BEGIN; LOCK TABLE unmatched").await.unwrap();
    database
}

fn call(id: &str, called: &str) -> String {
    format!(r#"<callActivity id="{id}" calledElement="{called}"/>"#)
}

/// A process in which all these elements follow the event `start` at once.
fn forking(key: &str, start: &str, elements: &[String]) -> String {
    let branch = |element: &String| {
        let id = element.split('"').nth(1).unwrap();
        format!(r#"{element}<sequenceFlow id="to-{id}" sourceRef="start" targetRef="{id}"/>"#)
    };
    with_events(&models::process(key, &format!("{start}{}", elements.iter().map(branch).collect::<String>())))
}
