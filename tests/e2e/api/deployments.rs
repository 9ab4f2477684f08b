use futures_util::future::join_all;
use reqwest::multipart::{Form, Part};

use super::*;

async fn deploy(api: &Api, content: impl Into<reqwest::Body>) -> Reply {
    let upload = api.request(Method::POST, "/deployments").header("Content-Type", "application/xml");
    Reply::to(upload.body(content)).await
}

async fn deploy_files(api: &Api, files: &[(&'static str, &str)]) -> Reply {
    let form = files.iter().fold(Form::new(), |form, (name, content)| {
        form.part("file", Part::text(content.to_string()).file_name(*name))
    });
    Reply::to(api.request(Method::POST, "/deployments").multipart(form)).await
}

#[tokio::test]
async fn only_a_changed_file_makes_a_version_and_instances_keep_theirs() {
    let cluster = Cluster::start().await;
    let (old, new) = (model("order", &[APPROVE]), model("order", &[APPROVE, r#"<userTask id="audit"/>"#]));
    let first = deploy(&cluster, old.clone()).await;
    let again = deploy(&cluster, old.clone()).await;
    assert_eq!((first.status, again.status), (201, 200));
    assert_eq!(first.body, again.body);

    let running = cluster.start_instance("order", json!({})).await;
    assert_eq!(deploy(&cluster, new).await.body["definitions"][0]["version"], 2);
    assert_eq!(complete(&cluster, &running).await["state"], "completed");
    let latest = cluster.start_instance("order", json!({})).await;
    assert_eq!(complete(&cluster, &latest).await["active"], json!(["audit"]));
    assert_eq!(cluster.post("/instances", json!({ "key": "order", "version": 1 })).await["version"], 1);

    assert_eq!(deploy(&cluster, old).await.body["definitions"][0]["version"], 3, "going back is a change");
}

#[tokio::test]
async fn a_faulty_file_is_located_and_nothing_beside_it_is_stored() {
    let cluster = Cluster::start().await;
    let good = model("good", &[APPROVE]);
    let dangling = model("bad", &[APPROVE]).replace(r#"targetRef="approve""#, r#"targetRef="nowhere""#);
    let refused = deploy_files(&cluster, &[("good.bpmn", &good), ("bad.bpmn", &dangling)]).await;
    assert_problem(&refused, 422, "invalid_model", "nowhere");
    let error = &refused.body["errors"][0];
    assert_fields(error, json!({ "file": "bad.bpmn", "line": 3, "elementId": "to-approve" }));

    let twice = deploy_files(&cluster, &[("a", &good), ("b", &good)]).await;
    assert_problem(&twice, 422, "invalid_model", "also defines");
    for unreadable in ["", "{}", &good[..good.len() / 2]] {
        assert_problem(&deploy(&cluster, unreadable.to_owned()).await, 422, "invalid_model", "line");
    }
    assert!(cluster.list("/definitions").await.is_empty());
}

#[tokio::test]
async fn deployments_at_the_same_time_get_consecutive_versions() {
    let cluster = Cluster::start().await;
    let other = cluster.another_dispatcher().await;
    let apis = [&*cluster, &other.api];
    let version = |number: usize| model("order", &[&format!(r#"<userTask id="task{number}"/>"#)]);
    join_all((0..6).map(|number| deploy(apis[number % 2], version(number)))).await;
    assert_eq!(each(&cluster.list("/definitions?key=order").await, "version"), json!([1, 2, 3, 4, 5, 6]));
}

#[tokio::test]
async fn a_file_is_parsed_once_for_all_of_its_processes() {
    // More than a cache of single definitions would hold.
    const PROCESSES: usize = 3_000;
    let process = |n| {
        format!(
            r#"<process id="p{n}" isExecutable="true"><startEvent id="s{n}"/><userTask id="t{n}"/>
            <sequenceFlow id="f{n}" sourceRef="s{n}" targetRef="t{n}"/></process>"#
        )
    };
    let others: String = (0..PROCESSES).map(process).collect();
    let file = model("first", &[APPROVE]).replace("</process>", &format!("</process>{others}"));
    let cluster = Cluster::with_model(&file).await;
    cluster.start_instance("first", json!({})).await;
    assert_eq!(cluster.metric("weir_model_files_parsed_total").await, 1);

    for first in (0..PROCESSES).step_by(1_000) {
        let items: Vec<_> = (first..first + 1_000).map(|n| json!({ "key": format!("p{n}") })).collect();
        cluster.post("/instances/batch", json!({ "items": items })).await;
    }
    for instance in &cluster.list("/instances").await[1..] {
        assert_eq!(instance["active"][0], instance["key"].as_str().unwrap().replace('p', "t"));
    }
    assert_eq!(cluster.metric("weir_model_files_parsed_total").await, 1);
}
