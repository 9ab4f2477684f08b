//! Flags, variables and the TOML file.

use std::process::Command;

use tempfile::NamedTempFile;
use weir_tests::{Cluster, Printed, models, weir};

fn file(content: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(file.path(), content).unwrap();
    file
}

#[tokio::test]
async fn a_flag_wins_over_a_variable_over_a_table_over_a_key() {
    let cluster = Cluster::with_model(&models::chain("p", &[r#"<userTask id="t"/>"#])).await;
    let keys =
        format!("\u{feff}url = '{}'\r\ntoken = '{}'\r\nbusiness_key = 'key'\r\n", cluster.url, cluster.token);
    let (plain, with_table) =
        (file(&keys), file(&format!("{keys}[start]\nbusiness-key = 'table'\npriority = -2\n")));
    let start = |file: &NamedTempFile| {
        let mut command = weir(&["start", "p", "--config"]);
        command.arg(file.path());
        command
    };
    let business_key = |command: &mut Command| command.json()["businessKey"].clone();
    assert_eq!(business_key(&mut start(&plain)), "key");
    assert_eq!(business_key(start(&with_table).env("WEIR_BUSINESS_KEY", "")), "table");
    assert_eq!(business_key(start(&with_table).env("WEIR_BUSINESS_KEY", "variable")), "variable");
    assert_eq!(
        business_key(start(&with_table).env("WEIR_BUSINESS_KEY", "variable").arg("--business-key=flag")),
        "flag"
    );

    let output = weir(&["start", "p"]).env("WEIR_CONFIG", with_table.path()).env("WEIR_JSON", "1").succeeds();
    assert!(output.contains(r#""priority": -2"#), "{output}");
}

#[tokio::test]
async fn a_repeatable_flag_takes_a_list() {
    let mut cluster = Cluster::start().await;
    let settings = file(
        &["worker", "serve"].map(|it| format!("[{it}]\nhandler = ['a=weir.noop', 'b=weir.noop']\n")).concat(),
    );
    cluster.launcher.variables = vec![("WEIR_CONFIG".into(), settings.path().display().to_string())];
    let _first = cluster.worker("first", &[]).await;
    cluster.launcher.variables = vec![("WEIR_HANDLER".into(), "c=weir.noop, d=weir.noop".into())];
    let _second = cluster.worker("second", &[]).await;
    let tasks = ["a", "b", "c", "d"].map(|name| models::service_task(name, name, &[]));
    cluster.deploy(&models::chain("p", &tasks)).await;
    cluster.completed(&cluster.start_instance("p", serde_json::json!({})).await).await;
}

#[test]
fn a_faulty_file_is_refused_and_no_secret_is_shown() {
    for (content, cause) in [
        ("slotz = 3", "no flag --slotz"),
        ("[wroker]", "no such command"),
        ("[check]\nslots = 3", "no flag --slots"),
        ("slots = [1, 2]", "expected one value"),
        ("\ntoken = hunter2", "line 2"),
        ("json = 'perhaps'", "WEIR_* variable or from"),
    ] {
        let error = weir(&["check", "model.bpmn"]).env("WEIR_CONFIG", file(content).path()).fails();
        assert!(error.contains(cause) && !error.contains("hunter2"), "{error}");
    }
    let mut help = weir(&["worker", "--help"]);
    let settings = file("amqp-url = 'hunter2'");
    help.env("WEIR_CONFIG", settings.path())
        .env("WEIR_DATABASE_URL", "hunter2")
        .env("WEIR_HANDLER", "hunter2");
    let help = help.succeeds();
    assert!(help.contains("WEIR_DATABASE_URL") && !help.contains("hunter2"), "{help}");
}
