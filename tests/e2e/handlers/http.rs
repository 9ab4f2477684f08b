//! `weir.http`: its inputs, statuses and guards.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use serde_json::json;
use weir_tests::{Api, Cluster, id};

use super::site::{Seen, Site};
use super::{assert_incident, credentials, run};

/// Answers `/STATUS`, with the header `Location` from `?to=`, and repeats the request's `Authorization`.
pub async fn obliging() -> Site {
    let was_busy = Arc::new(AtomicBool::new(false));
    Site::start(move |seen: Seen| {
        let is_busy = seen.uri.path() == "/busy" && !was_busy.swap(true, Ordering::Relaxed);
        async move {
            let mut headers = HeaderMap::new();
            let mut set = |name: &'static str, value: &str| _ = headers.insert(name, value.parse().unwrap());
            let authorization = seen.header("authorization").unwrap_or("none");
            set("content-type", "application/json");
            set("x-echo", authorization);
            set("set-cookie", "session=earned-with-hunter");
            set("retry-after", if is_busy { "3" } else { "0" });
            set("location", &seen.query("to").unwrap_or_default());
            let mut body = format!(r#"{{"total": 1.10, "echo": "{authorization}"}}"#).into_bytes();
            match seen.uri.path() {
                "/large" => body = vec![b' '; 17 << 20],
                "/hang" => std::future::pending().await,
                "/binary" => body = b"\xff\x00\xeb".into(),
                "/latin" => {
                    set("content-type", "text/plain; charset=ISO-8859-1");
                    body = b"Zo\xeb".into();
                }
                _ => {}
            }
            let status = if is_busy { 429 } else { seen.uri.path()[1..].parse().unwrap_or(200) };
            (StatusCode::from_u16(status).unwrap(), headers, body)
        }
    })
    .await
}

#[tokio::test]
async fn inputs_make_the_request_and_statuses_decide_the_outcome() {
    let (cluster, site) = (Cluster::start().await, obliging().await);
    let _worker = cluster.worker("http", &[&site.allowed()]).await;
    let call = async |path: &str, more: &[(&str, &str)]| {
        run(&cluster, "weir.http", &[&[("url", &*format!("{}{path}", site.url))], more].concat(), json!({}))
            .await
    };

    let inputs = [
        ("method", "put"),
        ("body", "plain ü"),
        ("query", "${{'q': 'a&amp;b=c'}}"),
        ("headers", "${{'X-Count': 2}}"),
    ];
    let done = call("/200?page=1", &inputs).await["variables"].take();
    assert_eq!((&done["statusCode"], &done["responseHeaders"]["x-echo"]), (&json!(200), &json!("none")));
    assert_eq!(done["response"]["total"].to_string(), "1.10");
    let seen = &site.take()[0];
    assert_eq!(format!("{} {}", seen.method, seen.uri), "PUT /200?page=1&q=a%26b%3Dc");
    assert_eq!((seen.header("x-count"), &seen.body[..]), (Some("2"), "plain ü".as_bytes()));
    assert_eq!(call("/latin", &[]).await["variables"]["response"], "Zoë");
    assert_eq!(call("/binary", &[]).await["variables"]["responseBase64"], "/wDr");

    let caught = call("/404", &[("errorStatuses", "400, 4xx")]).await["variables"].take();
    assert_eq!((&caught["error"], &caught["statusCode"]), (&json!("HTTP404"), &json!(404)));
    assert_eq!(call("/409", &[("okStatuses", "${[409]}")]).await["variables"]["statusCode"], 409);
    assert_incident(&call("/200", &[("errorStatuses", "not found")]).await, "`errorStatuses`");
    site.take();
    assert_incident(&call("/403", &[]).await, "403 Forbidden");
    assert_eq!(site.take().len(), 1);

    assert_eq!(call("/busy", &[]).await["state"], "completed");
    let [first, second] = &site.take()[..] else { panic!("two attempts") };
    assert!(second.at - first.at >= Duration::from_secs(3));
    assert_eq!(first.header("idempotency-key").unwrap(), second.header("idempotency-key").unwrap());

    let (broken, large, slow) =
        tokio::join!(call("/502", &[]), call("/large", &[]), call("/hang", &[("timeout", "200ms")]));
    assert_incident(&broken, "502 Bad Gateway");
    assert_incident(&large, "larger than 16 MiB");
    assert_incident(&slow, "no answer within 200ms");
    assert_eq!(site.count(|seen| seen.uri.path() == "/502"), 3);
}

#[tokio::test]
async fn no_model_variable_or_redirect_reaches_a_host_that_is_not_allowed() {
    let (cluster, site, other) = (Cluster::start().await, obliging().await, obliging().await);
    let _worker = cluster.worker("http", &[&site.allowed()]).await;
    let call = async |inputs: &[(&str, &str)], variables| run(&cluster, "weir.http", inputs, variables).await;
    let other_host = other.url.trim_start_matches("http://");

    let flag = format!("--allow-host {other_host}");
    assert_incident(&call(&[("url", &other.url)], json!({})).await, &flag);
    assert_incident(&call(&[("url", &format!("{}/307?to={}", site.url, other.url))], json!({})).await, &flag);
    let template = format!("{}${{path}}", site.url);
    let by_path = call(&[("url", &template)], json!({ "path": format!("@{other_host}/") })).await;
    assert_incident(&by_path, "change the host");
    assert_incident(&call(&[("url", "file:///etc/passwd")], json!({})).await, "an http(s) URL");
    assert_incident(&call(&[], json!({ "url": site.url })).await, "needs the input `url`");
    for (headers, expected) in [(json!({ "A": "1\r\nB: 2" }), "line break"), (json!({ "Host": "b" }), "Host")]
    {
        let by_header = call(&[("url", &site.url), ("headers", "${all}")], json!({ "all": headers })).await;
        assert_incident(&by_header, expected);
    }
    assert_eq!((site.take().len(), other.take().len()), (1, 0));

    let namesakes = json!({ "path": "/x", "headers": { "X-Admin": "1" }, "method": "DELETE", "body": "x" });
    assert_eq!(call(&[("url", &template)], namesakes).await["state"], "completed");
    let seen = &site.take()[0];
    assert_eq!((seen.method.as_str(), seen.header("x-admin"), seen.body.len()), ("GET", None, 0));

    // A POST that is turned into a GET would pass for done.
    let moved = format!("{}/302?to=/200", site.url);
    assert_incident(&call(&[("url", &moved), ("body", "x")], json!({})).await, "302");
}

#[tokio::test]
async fn a_credential_goes_only_to_its_url_for_its_tenants_and_never_comes_back() {
    let (cluster, site, other) = (Cluster::start().await, obliging().await, obliging().await);
    let (_file, flag) = credentials(&format!("[shop]\nurl = '{}'\ntoken = 'hunter2'", site.url));
    let _worker = cluster.worker("http", &[&flag, &other.allowed(), "--grant=shop=friend"]).await;
    let call = async |api: &Api, url: &str| {
        let inputs = [("credential", "shop"), ("url", url), ("headers", "${{'X-Key': 'own'}}")];
        let instance = run(api, "weir.http", &inputs, json!({})).await;
        let history = api.history(&id(&instance)).await;
        assert!(!format!("{instance}{history:?}").contains("hunter"), "{instance}");
        instance
    };

    assert_eq!(call(&cluster, "200").await["variables"]["response"]["echo"], "Bearer [hidden]");
    assert_incident(&call(&cluster, "/401").await, "Bearer [hidden]");
    assert_incident(&call(&cluster, &other.url).await, "credential is for");
    assert_eq!(call(&cluster, &format!("/302?to={}", other.url)).await["state"], "completed");
    let [seen] = &other.take()[..] else { panic!("one request") };
    assert_eq!((seen.header("authorization"), seen.header("x-key")), (None, None));
    assert!(site.take().iter().all(|seen| seen.header("authorization") == Some("Bearer hunter2")));

    let tenant = async |name: &str| cluster.member(name, "admin", "admin").await;
    assert_incident(&call(&tenant("stranger").await, "200").await, "--grant shop=stranger");
    assert_eq!(call(&tenant("friend").await, "200").await["state"], "completed");
    assert_eq!(site.take().len(), 1);
    let misspelt = run(&cluster, "weir.http", &[("credential", "shpo")], json!({})).await;
    assert_incident(&misspelt, "no credential `shpo`");
    assert!(!cluster.logs().contains("hunter2"));
}
