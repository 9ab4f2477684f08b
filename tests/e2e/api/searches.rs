use super::lists::in_pairs;
use super::*;

/// One field of everything that a search finds, which must not depend on the order or the page size.
async fn found(api: &Api, search: &str, field: &str) -> Value {
    let mut items = api.list(search).await;
    let oldest_first = each(&items, field);
    if !items.is_empty() {
        assert_eq!(each(&in_pairs(api, &format!("{search}&")).await, field), oldest_first, "{search}");
        items.reverse();
        let newest_first = in_pairs(api, &format!("{search}&order=newest&")).await;
        assert_eq!(each(&newest_first, field), each(&items, field), "{search}");
    }
    oldest_first
}

async fn start(api: &Api, business_key: &str, user: &str, variables: Value) -> Value {
    let body = json!({ "key": "order", "businessKey": business_key, "user": user, "variables": variables });
    api.post("/instances", body).await
}

#[tokio::test]
async fn a_keyword_finds_business_keys_and_the_present_texts_of_variables() {
    let cluster =
        Cluster::with_model(&model("order", &[r#"<userTask id="approve" name="经理审批"/>"#])).await;
    let variables = json!({ "title": "办公用品采购申请", "lines": [{ "item": "Laser Printer" }] });
    let first = start(&cluster, "PO-17", "clerk", variables).await;
    start(&cluster, "PO-71", "clerk", json!({ "title": "采购 100% 用品", "note": "17\u{0}Köln's" })).await;
    let ended = start(&cluster, "R-1", "clerk", json!({ "title": "报销申请" })).await;
    complete(&cluster, &id(&ended)).await;
    for (keyword, expected) in [
        ("采购", json!(["PO-17", "PO-71"])),
        ("用品采购", json!(["PO-17"])),
        ("请", json!(["PO-17", "R-1"])),
        ("购采", json!([])),
        ("po-17", json!(["PO-17"])),
        ("ＰＯ", json!(["PO-17", "PO-71"])),
        ("print 申请", json!(["PO-17"])),
        ("KÖLN'S", json!(["PO-71"])),
        ("审批", json!(["PO-17", "PO-71"])),
        ("%25", json!([])),
        ("' OR 1=1 --", json!([])),
    ] {
        let keys = found(&cluster, &format!("/instances?q={keyword}"), "businessKey").await;
        assert_eq!(keys, expected, "{keyword}");
    }
    assert_eq!(found(&cluster, "/tasks?q=申请", "businessKey").await, json!(["PO-17"]));
    assert_eq!(found(&cluster, "/tasks?q=经理", "businessKey").await, json!(["PO-17", "PO-71"]));
    assert_eq!(found(&cluster, "/history?q=报销&tasks=true", "businessKey").await, json!(["R-1"]));

    cluster.set_variables(&id(&first), json!({ "title": 7 })).await;
    assert_eq!(found(&cluster, "/instances?q=采购", "businessKey").await, json!(["PO-71"]));
    let many = cluster.start_batch("order", vec![json!({ "title": "common" }); 7]).await;
    assert_eq!(found(&cluster, "/instances?q=comm", "id").await, json!(many));
}

#[tokio::test]
async fn an_instance_is_found_at_each_step_while_it_waits_there() {
    let sign = r#"<userTask id="sign"><multiInstanceLoopCharacteristics><loopCardinality>2</loopCardinality>
        </multiInstanceLoopCharacteristics></userTask>"#;
    let (wait, ship) =
        (catch("wait", &event("message", "first")), models::service_task("ship", "acme.ship", &[]));
    let (cluster, order) = with_order(&[sign, &wait, &ship]).await;
    let is_only_at = async |step| {
        for element in ["start", "sign", "wait", "ship"] {
            let expected = if element == step { json!([order]) } else { json!([]) };
            let ids = found(&cluster, &format!("/instances?elementId={element}"), "id").await;
            assert_eq!(ids, expected, "{element}");
        }
    };
    for _ in 0..2 {
        is_only_at("sign").await;
        complete(&cluster, &order).await;
    }
    is_only_at("wait").await;
    cluster.post("/messages", json!({ "name": "first" })).await;
    is_only_at("ship").await;
    let other = cluster.start_instance("order", json!({})).await;
    for instance in [&order, &other] {
        cluster.act(instance, "finish").await;
    }
    is_only_at("nowhere").await;
}

#[tokio::test]
async fn people_and_times_narrow_every_search() {
    let task = r#"<userTask id="approve" camunda:assignee="${owner}" camunda:candidateGroups="sales" camunda:dueDate="P2D"/>"#;
    let cluster = Cluster::with_model(&model("order", &[task])).await;
    let done = start(&cluster, "done", "buyer", json!({ "owner": "clerk" })).await;
    let offered = start(&cluster, "offered", "buyer", json!({ "owner": null })).await;
    start(&cluster, "assigned", "seller", json!({ "owner": "clerk" })).await;
    start(&cluster, "broken", "seller", json!({})).await;
    cluster.post(&completion(&cluster, &id(&done)).await, json!({ "user": "deputy" })).await;

    let then = offered["startedAt"].as_str().unwrap().replace('Z', "+00:00");
    for (search, expected) in [
        ("/instances?user=buyer", json!(["done", "offered"])),
        ("/instances?user=clerk", json!(["done", "assigned"])),
        ("/instances?user=deputy&key=order&version=1", json!(["done"])),
        ("/instances?version=2", json!([])),
        ("/instances?user=seller&elementId=approve", json!(["assigned", "broken"])),
        ("/instances?startedAfter=THEN", json!(["offered", "assigned", "broken"])),
        ("/instances?startedAfter=2020-01-01&startedBefore=THEN", json!(["done"])),
        ("/instances?endedAfter=THEN", json!(["done"])),
        ("/instances?endedBefore=THEN", json!([])),
        ("/instances?endedAfter=THEN&startedAfter=THEN", json!([])),
        ("/tasks?user=clerk", json!(["assigned"])),
        ("/tasks?user=clerk&groups=sales,legal", json!(["offered", "assigned"])),
        ("/tasks?user=deputy&groups=sales", json!(["offered"])),
        ("/tasks?unassigned=true&businessKey=offered", json!(["offered"])),
        ("/tasks?dueAfter=THEN&createdAfter=THEN", json!(["offered", "assigned"])),
        ("/tasks?dueBefore=THEN", json!([])),
        ("/incidents?user=seller&q=owner&createdAfter=THEN", json!(["broken"])),
        ("/incidents?user=buyer", json!([])),
        ("/history?user=deputy", json!(["done"])),
        ("/history?elementId=start", json!(["done", "offered", "assigned", "broken"])),
        ("/history?businessKey=done&endedAfter=THEN", json!(["done", "done"])),
        ("/history?endedBefore=THEN", json!(["done"])),
    ] {
        let keys = found(&cluster, &search.replace("THEN", &then), "businessKey").await;
        assert_eq!(keys, expected, "{search}");
    }
}

#[tokio::test]
async fn a_search_by_end_is_in_the_order_of_ends() {
    let cluster = Cluster::with_model(&model("order", &[APPROVE])).await;
    let orders = cluster.start_batch("order", vec![json!({}); 6]).await;
    let ended = [3, 0, 4, 2, 1].map(|index| &orders[index]);
    for order in ended {
        complete(&cluster, order).await;
    }
    for search in ["/instances?endedAfter=2020-01-01", "/instances?endedBefore=2999-01-01&user=admin"] {
        assert_eq!(found(&cluster, search, "id").await, json!(ended));
    }
}

#[tokio::test]
async fn a_definition_is_exported_byte_for_byte() {
    let cluster = Cluster::start().await;
    let text = format!("\u{feff}{}<!-- 订单 -->\r\n", model("order", &[APPROVE]));
    let file: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    Reply::to(cluster.request(Method::POST, "/deployments").body(file.clone())).await;
    cluster.deploy(&model("order", &[])).await;
    assert_eq!(cluster.command(&["export", "order", "--version=1"]).output().unwrap().stdout, file);
    let latest = cluster.command(&["export", "order"]).output().unwrap().stdout;
    assert_eq!(latest, model("order", &[]).as_bytes());
}
