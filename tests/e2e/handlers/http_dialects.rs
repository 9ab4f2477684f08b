//! The HTTP tasks of Camunda 7 and Flowable.

use serde_json::{Value, json};
use weir_tests::{Cluster, assert_fields};

use super::http::obliging;
use super::{assert_incident, start};

#[tokio::test]
async fn camundas_connector_hands_any_status_to_its_output_mappings() {
    let (cluster, site) = (Cluster::start().await, obliging().await);
    let _worker = cluster.worker("http", &[&site.allowed()]).await;
    let task = r#"<serviceTask id="task"><extensionElements><camunda:connector>
        <camunda:connectorId>http-connector</camunda:connectorId><camunda:inputOutput>
        <camunda:inputParameter name="url">${endpoint}</camunda:inputParameter>
        <camunda:inputParameter name="method">POST</camunda:inputParameter>
        <camunda:inputParameter name="payload">&lt;order/></camunda:inputParameter>
        <camunda:inputParameter name="headers"><camunda:map>
          <camunda:entry key="content-type">application/soap+xml</camunda:entry></camunda:map></camunda:inputParameter>
        <camunda:inputParameter name="request-config"><camunda:map>
          <camunda:entry key="throw-http-error">${strict}</camunda:entry></camunda:map></camunda:inputParameter>
        <camunda:outputParameter name="found">${statusCode} ${headers.get('Content-Type')} ${S(response).prop('echo').stringValue()}</camunda:outputParameter>
        </camunda:inputOutput></camunda:connector></extensionElements></serviceTask>"#;
    let call = async |path: &str, strict: &str| {
        let variables = json!({ "endpoint": format!("{}{path}", site.url), "strict": strict });
        cluster.settled(&start(&cluster, task, variables).await).await
    };

    let done = call("/500", "FALSE").await["variables"].take();
    assert_eq!((&done["found"], &done["response"]), (&json!("500 application/json none"), &Value::Null));
    let [seen] = &site.take()[..] else { panic!("one request") };
    let sent = (seen.header("content-type"), &seen.body[..]);
    assert_eq!(sent, (Some("application/soap+xml"), &b"<order/>"[..]));

    let (busy, always_busy, strict) =
        tokio::join!(call("/busy", "FALSE"), call("/503", "FALSE"), call("/404", "TRUE"));
    assert_eq!(busy["variables"]["found"], "200 application/json none");
    assert_eq!(always_busy["variables"]["found"], "503 application/json none");
    assert_incident(&strict, "404 Not Found");
}

#[tokio::test]
async fn flowables_task_saves_handles_fails_and_ignores_as_its_fields_say() {
    let (cluster, site) = (Cluster::start().await, obliging().await);
    let _worker = cluster.worker("http", &[&site.allowed()]).await;
    let call = async |path: &str, fields: &[(&str, &str)], note: &str| {
        let url = format!("{}{path}", site.url);
        let usual = [
            ("requestMethod", "GET"),
            ("requestUrl", &url),
            ("requestHeaders", "Accept: a/b\nX-Note: ${note}"),
        ];
        let field = |(name, value): &(&str, &str)| {
            format!(r#"<f:field name="{name}"><f:expression>{value}</f:expression></f:field>"#)
        };
        let task = format!(
            r#"<serviceTask id="task" xmlns:f="http://flowable.org/bpmn" f:type="http"><extensionElements>{}</extensionElements></serviceTask>"#,
            usual.iter().chain(fields).map(field).collect::<String>()
        );
        cluster.settled(&start(&cluster, &task, json!({ "note": note })).await).await
    };

    let plain = call("/404", &[], "a: b").await["variables"].take();
    assert_eq!(plain, json!({ "note": "a: b", "taskResponseBody": r#"{"total": 1.10, "echo": "none"}"# }));
    let seen = &site.take()[0];
    assert_eq!((seen.header("accept"), seen.header("x-note")), (Some("a/b"), Some("a: b")));

    let saving = ["saveResponseParameters", "saveResponseVariableAsJson", "saveRequestVariables"]
        .map(|name| (name, "true"));
    let fields =
        [&saving[..], &[("resultVariablePrefix", "quote"), ("responseVariableName", "answer")]].concat();
    let saved = call("/201", &fields, "").await["variables"].take();
    assert_eq!(saved["answer"]["echo"], "none");
    assert_fields(&saved, json!({ "quoteResponseStatusCode": 201, "quoteResponseReason": "Created" }));
    assert_eq!(saved["quoteRequestMethod"], "GET");

    let both =
        [("failStatusCodes", "4XX,5XX"), ("handleStatusCodes", "404,3XX"), ("disallowRedirects", "true")];
    assert_eq!(call("/404", &both, "").await["variables"]["error"], "HTTP404");
    assert_eq!(call("/302?to=/200", &both, "").await["variables"]["error"], "HTTP302");
    assert_incident(&call("/400", &both, "").await, "400 Bad Request");
    let ignored = call("/hang", &[("requestTimeout", "100"), ("ignoreException", "true")], "").await;
    assert!(ignored["variables"]["taskErrorMessage"].as_str().unwrap().contains("100ms"));

    site.take();
    assert_incident(&call("/200", &[("ignoreException", "true")], "a\nX-Admin: 1").await, "line break");
    assert_eq!(site.take().len(), 0);
}
