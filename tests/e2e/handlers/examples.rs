//! The examples in `docs/guides/handlers`.

use std::process::{Command, Stdio};

use axum::Json;
use axum::http::StatusCode;
use serde_json::json;
use weir_tests::{Cluster, GREETER, Process};

use super::site::Site;
use super::{credentials, in_repository, read};

async fn assert_greets(cluster: &Cluster) {
    cluster.deploy(&read("examples/handlers/greet.bpmn")).await;
    for (name, variable, expected) in
        [("Zoë", "greeting", "Hello, Zoë"), ("", "problem", "a guest needs a name")]
    {
        let instance = cluster.start_instance("greet", json!({ "name": name })).await;
        assert_eq!(cluster.completed(&instance).await["variables"][variable], expected);
    }
}

#[tokio::test]
async fn the_program_greets() {
    let cluster = Cluster::start().await;
    let flag = format!("--handler=greet=exec:{}", in_repository("examples/handlers/greet.py").display());
    let _worker = cluster.worker("programs", &[&flag]).await;
    assert_greets(&cluster).await;
}

#[tokio::test]
async fn the_long_running_programs_greet() {
    let (cluster, folder) = (Cluster::start().await, tempfile::tempdir().unwrap());
    let example = |ending| in_repository(&format!("examples/handlers/greet_stream.{ending}"));
    let built = folder.path().join("greet_stream");
    let building = Command::new("go").args(["build", "-o"]).args([&built, &example("go")]).status();
    assert!(building.expect("Go is installed").success());
    for (name, program) in [("python", example("py")), ("node", example("mjs")), ("go", built)] {
        let mut worker =
            cluster.worker(name, &[&format!("--handler=greet=stream:{}", program.display())]).await;
        assert_greets(&cluster).await;
        worker.signal(weir_tests::Signal::TERM);
        assert!(worker.exited().await.success());
    }
}

#[tokio::test]
async fn the_program_greets_later() {
    let cluster = Cluster::start().await;
    let token = cluster.post("/tokens", json!({ "user": "greeter", "role": "worker" })).await;
    let (url, token) = (&cluster.url, token["token"].as_str().unwrap());
    let program = in_repository("examples/handlers/greet_later.py");
    let flag =
        format!("--handler=greet=stream:env GREET_URL={url} GREET_TOKEN={token} {}", program.display());
    let _worker = cluster.worker("programs", &[&flag]).await;
    assert_greets(&cluster).await;
}

#[tokio::test]
async fn the_web_service_greets() {
    let cluster = Cluster::start().await;
    let mut command = Command::new(in_repository("examples/handlers/greet_service.py"));
    let mut service =
        Process::spawn("service", command.arg("0").stdout(Stdio::piped()), None).unwrap().disposable();
    let url =
        service.wait_for_line(|line| Some(line.strip_prefix("listening on ")?.to_owned())).await.unwrap();
    let _worker = cluster.worker("urls", &[&format!("--handler=greet={url}")]).await;
    assert_greets(&cluster).await;
}

#[tokio::test]
async fn the_rust_worker_greets() {
    let cluster = Cluster::start().await;
    let mut command = Command::new(weir_tests::own_program());
    command.arg(GREETER).envs(cluster.launcher.servers.variables());
    let _worker = Process::spawn("greeter", &mut command, None).unwrap().disposable();
    assert_greets(&cluster).await;
}

#[tokio::test]
async fn the_charge_is_posted_or_declined() {
    let billing = Site::start(async |seen| match seen.json()["amount"].as_u64() {
        Some(..100) => Ok((StatusCode::CREATED, Json(json!({ "id": "ch-1" })))),
        _ => Err(StatusCode::PAYMENT_REQUIRED),
    });
    let (cluster, billing) = (Cluster::start().await, billing.await);
    let (_file, flag) = credentials(&format!("[billing]\nurl = '{}/api'\ntoken = 'hunter2'", billing.url));
    let _worker = cluster.worker("http", &[&flag]).await;
    cluster.deploy(&read("examples/handlers/charge.bpmn")).await;

    let order = json!({ "customer": "a \"b\"", "amount": 99 });
    let paid = cluster.completed(&cluster.start_instance("charge", order.clone()).await).await;
    assert_eq!(paid["variables"], json!({ "customer": "a \"b\"", "amount": 99, "chargeId": "ch-1" }));
    let seen = &billing.take()[0];
    let sent = (seen.uri.path(), seen.header("authorization"), seen.header("content-type"), seen.json());
    assert_eq!(sent, ("/api/charges", Some("Bearer hunter2"), Some("application/json"), order));

    let declined = cluster.start_instance("charge", json!({ "customer": "c", "amount": 100 })).await;
    cluster.completed(&declined).await;
    assert_eq!(cluster.history(&declined).await.last().unwrap()["elementId"], "declined");
}

#[test]
fn each_page_shows_the_example_that_is_run() {
    let unindented = |text: &str| Vec::from_iter(text.lines().map(str::trim)).join("\n");
    for (page, example) in [
        ("url", "examples/handlers/greet_service.py"),
        ("exec", "examples/handlers/greet.py"),
        ("stream", "examples/handlers/greet_stream.py"),
        ("pending", "examples/handlers/greet_later.py"),
        ("rust", "worker/examples/greeter.rs"),
        ("http", "examples/handlers/charge.bpmn"),
        ("mail", "examples/handlers/welcome.bpmn"),
        ("remote", "examples/handlers/visit.bpmn"),
        ("openstack", "examples/cloud-order/cloud-order.bpmn"),
    ] {
        let text = read(&format!("docs/guides/handlers/{page}.md"));
        let (_language, shown) = text.split("```").nth(1).unwrap().split_once('\n').unwrap();
        assert!(unindented(&read(example)).contains(&unindented(shown)), "{page}");
    }
}
