//! Serving the console, and the commands that were made for it. `.ci/console` tries it in a browser.

use super::*;

#[tokio::test]
async fn every_address_of_the_console_has_its_page_or_says_that_it_was_left_out() {
    let cluster = Cluster::start().await;
    let get = async |path| Reply::to(reqwest::Client::new().get(format!("{}{path}", cluster.url))).await;
    for path in ["/", "/console", "/console/instances/42", "/console/processes/a.b%2Fc"] {
        let reply = get(path).await;
        let text = reply.body.as_str().unwrap();
        if let Some(cause) = weir_api::CONSOLE_LEFT_OUT {
            assert!(text.contains("left out") && text.contains(cause), "{reply:#?}");
        } else {
            assert!(text.contains("/console/assets/"), "{reply:#?}");
            let policy = reply.headers["content-security-policy"].to_str().unwrap();
            assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        }
    }
    assert_eq!(get("/console/assets/gone.js").await.status, 404);
    assert_problem(&get("/v1/console").await, 404, "no_such_route", "/v1/console");
}

#[tokio::test]
async fn a_bulk_retry_goes_on_past_a_refusal_and_can_be_repeated() {
    let sign = r#"<userTask id="sign" name="Sign" camunda:assignee="${signer}"/>"#;
    let cluster = Cluster::with_model(&model("order", &[sign])).await;
    let orders = cluster.start_batch("order", vec![json!({}); 3]).await;
    let ids = each(&cluster.list("/incidents").await, "id");
    for order in &orders {
        cluster.set_variables(order, json!({ "signer": "clerk" })).await;
    }
    cluster.act(&orders[0], "suspend").await;

    for _ in 0..2 {
        let answer = post_once(&cluster, "/incidents/retry", "once", &json!({ "ids": ids })).await.body;
        assert_eq!(answer["retried"], 2);
        assert_eq!(each(answer["refused"].as_array().unwrap(), "id"), json!([ids[0]]));
        assert_eq!(answer["refused"][0]["problem"]["code"], "instance_suspended");
    }
    assert_eq!(each(&cluster.list("/tasks").await, "instanceId"), json!(orders[1..]));
    let names = cluster.get(&format!("/instances/{}/names", orders[1])).await;
    assert_eq!(names["elements"], json!({ "sign": "Sign" }));

    let other = post_once(&cluster, "/incidents/retry", "once", &json!({ "ids": [] })).await;
    assert_problem(&other, 422, "idempotency_key_reused", "key");
    let too_many = cluster.try_post("/incidents/retry", json!({ "ids": vec!["1-1"; 1_001] })).await;
    assert_problem(&too_many, 422, "invalid_request", "at most 1000");
}
