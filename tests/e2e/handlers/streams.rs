//! `stream:` handlers on a real worker. The worker's own tests cover their protocol.

use serde_json::{Map, Value, json};
use weir_tests::{Cluster, Signal, models, until};

use super::running::program;
use super::{assert_incident, in_repository, run};

#[tokio::test]
async fn the_price_list_is_read_by_reference_and_a_missing_price_is_not_retried() {
    let cluster = Cluster::start().await;
    let flag =
        format!("--handler=price=stream:{}", in_repository("examples/handlers/price_stream.py").display());
    let _worker = cluster.worker("one", &[&flag]).await;
    let missing = run(&cluster, "price", &[], json!({ "article": "A", "prices": {} })).await;
    assert_incident(&missing, "A has no price");
    cluster.until_node("one", |node| node["failed"] == 1).await;

    let each = r#"<serviceTask id="price" camunda:type="external" camunda:topic="price">
        <multiInstanceLoopCharacteristics camunda:collection="${articles}" camunda:elementVariable="article"/>
        </serviceTask>"#;
    cluster.deploy(&models::chain("order", &[each])).await;
    for offset in [0, 1_000] {
        let prices: Map<String, Value> = (0..300).map(|n| (format!("A{n}"), json!(n + offset))).collect();
        let order = json!({ "articles": Vec::from_iter(prices.keys()), "prices": prices });
        let ended = cluster.completed(&cluster.start_instance("order", order).await).await;
        assert!((0..300).all(|n| ended["variables"][format!("priceOfA{n}")] == n + offset));
    }
}

#[tokio::test]
async fn one_process_serves_its_types_from_the_start_and_ends_with_a_worker_that_is_killed() {
    let (folder, flag) = program(
        r#"echo $$ >> "$0.pids"
        while read -r job; do printf '%s,"variables":{"by":%s}}\n' "${job%%,*}" $$; done; sleep 600"#,
    );
    let cluster = Cluster::start().await;
    let flags = ["=a=stream:", "=b=stream:"].map(|rule| flag.replace("=program=exec:", rule));
    let worker = cluster.worker("one", &[&flags[0], &flags[1]]).await;
    let noted = async || std::fs::read_to_string(folder.path().join("program.pids")).unwrap_or_default();
    let pid: u32 = until(noted, |pids| pids.ends_with('\n')).await.trim().parse().unwrap();
    for job_type in ["a", "b"] {
        assert_eq!(run(&cluster, job_type, &[], json!({})).await["variables"]["by"], pid);
    }

    worker.signal(Signal::KILL);
    until(async || std::fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default(), Vec::is_empty).await;
}
