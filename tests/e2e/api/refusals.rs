use super::*;

#[tokio::test]
async fn a_bad_request_is_told_its_cause_and_stores_nothing() {
    let cluster = Cluster::with_model(&model("order", &[APPROVE])).await;
    let long = json!({ "key": "order", "businessKey": "x".repeat(256) }).to_string();
    for (path, body, status, code, detail) in [
        ("/instances", r#"{"key": "order""#, 400, "malformed_json", "line 1 column 15"),
        ("/instances", "", 422, "invalid_request", "missing field `key`"),
        ("/instances", r#"{"key": "order", "vars": {}}"#, 422, "invalid_request", "`vars`"),
        ("/instances", r#"{"key": "order", "variables": []}"#, 422, "invalid_request", "variables"),
        ("/instances", r#"{"key": "order", "businessKey": "\u0000"}"#, 422, "invalid_request", "NUL"),
        ("/conditions", "[null]", 422, "invalid_request", "object"),
        ("/instances", &long, 422, "invalid_request", "255"),
        ("/instances", r#"{"key": "odrer"}"#, 404, "unknown_definition", "odrer"),
        ("/instances", r#"{"key": "order", "version": 2}"#, 404, "unknown_definition", "version 2"),
        ("/instances?wait=soon", r#"{"key": "order"}"#, 400, "malformed_query", "wait"),
        ("/instances/7/finish", "", 404, "unknown_instance", "7"),
        ("/tasks/seven/complete", "", 404, "unknown_id", "seven"),
        ("/nothing", "", 404, "no_such_route", "/v1/nothing"),
    ] {
        let reply = Reply::to(cluster.request(Method::POST, path).body(body.to_owned())).await;
        assert_problem(&reply, status, code, detail);
    }
    for (query, detail) in [
        ("limit=1001", "1000"),
        ("cursor=x", "cursor"),
        ("state=done", "completed"),
        ("kye=a", "kye"),
        ("key=%00", "NUL"),
    ] {
        let reply = cluster.try_get(&format!("/instances?{query}")).await;
        assert_problem(&reply, 400, "malformed_query", detail);
    }
    assert!(cluster.list("/instances").await.is_empty());
}

#[tokio::test]
async fn json_is_read_as_windows_tools_save_it() {
    let cluster = Cluster::with_model(&model("order", &[APPROVE])).await;
    let text = "\u{feff}{\r\n\"key\": \"order\", \"businessKey\": \"Köln\", \"variables\": null}\r\n";
    for bytes in [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let reply = Reply::to(cluster.request(Method::POST, "/instances").body(bytes)).await;
        assert_eq!(reply.body["businessKey"], "Köln");
    }
}

#[tokio::test]
async fn a_dispatcher_that_cannot_start_names_the_cause_and_no_password() {
    let cluster = Cluster::start().await;
    let taken = cluster.url.trim_start_matches("http://");
    let mut wrong_password = reqwest::Url::parse(cluster.database_url()).unwrap();
    wrong_password.set_password(Some("hunter2")).unwrap();
    for (variable, value, cause) in [
        ("WEIR_ADMIN_TOKEN", "two words", "admin token"),
        ("WEIR_LISTEN", taken, "can't listen on"),
        ("WEIR_DATABASE_URL", wrong_password.as_str(), "password authentication failed"),
        ("WEIR_DATABASE_URL", "postgres://weir:hunter2@%2Fnowhere/weir", "Postgres is unavailable: /nowhere"),
        ("WEIR_DATABASE_URL", "mysql://weir:hunter2@127.0.0.1/weir", "database URL is not valid"),
    ] {
        let said = cluster.server("dispatcher").env(variable, value).fails();
        assert!(said.contains(cause) && !said.contains("hunter2"), "{value}: {said}");
    }
}
