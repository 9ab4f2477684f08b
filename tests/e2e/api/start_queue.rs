//! Start requests that come over AMQP.

use lapin::message::Delivery;
use weir_tests::Producer;

use super::*;

#[tokio::test]
async fn each_request_starts_one_instance_through_repeats_and_a_crash() {
    let mut cluster = Cluster::start().await;
    let acme = cluster.member("acme", "shop", "admin").await;
    acme.deploy(&model("order", &[APPROVE])).await;
    let producer = Producer::of(&cluster).await;
    let post_all = async || {
        for number in 0..600 {
            let body = json!({ "key": "order", "businessKey": number.to_string() });
            producer.post(&acme.token, &number.to_string(), &body.to_string()).await;
        }
    };
    post_all().await;
    acme.until("/instances?limit=1", |list| list["items"] != json!([])).await;
    cluster.dispatcher.process.signal(weir_tests::Signal::KILL);
    cluster.dispatcher = cluster.another_dispatcher().await;
    let acme = Api::new(&cluster.url, &acme.token);
    until(async || acme.list("/tasks").await.len(), |count| *count >= 600).await;
    post_all().await;
    producer.post(&acme.token, "last", r#"{"key": "order", "businessKey": "last"}"#).await;
    acme.until_listed("/instances?businessKey=last").await;
    assert_eq!(acme.list("/tasks").await.len(), 601);
}

#[tokio::test]
async fn a_bad_request_becomes_a_dead_letter_with_the_reason_and_no_token() {
    let cluster = Cluster::with_model(&model("order", &[APPROVE])).await;
    let (admin, reader) = (&*cluster.token, &*cluster.member("default", "clerk", "read-only").await.token);
    let producer = Producer::of(&cluster).await;
    let good = r#"{"key": "order"}"#;
    producer.post(admin, "used", good).await;
    cluster.until_listed("/instances").await;
    let cases = [
        ("token_required", "", "1", format!(r#"{{"key": "order", "token": "{admin}", "or": "{reader}"}}"#)),
        ("invalid_token", "mistyped-secret", "mistyped-secret", good.into()),
        ("role_not_allowed", reader, "3", good.into()),
        ("message_id_required", admin, "", good.into()),
        ("malformed_json", admin, "5", "{".into()),
        ("invalid_request", admin, "6", format!(r#"{{"key": "order", "priority": "{admin}"}}"#)),
        ("unknown_definition", admin, "7", r#"{"key": "gone"}"#.into()),
        ("idempotency_key_reused", admin, "used", r#"{"key": "order", "priority": 1}"#.into()),
    ];
    for (_, token, message_id, body) in &cases {
        producer.post(token, message_id, body).await;
    }
    producer.post(admin, "good", good).await;

    let letters = producer.dead_letters(cases.len()).await;
    let header = |letter: &Delivery, name: &str| {
        letter.properties.headers().as_ref().unwrap().inner()[name].as_long_string().unwrap().to_string()
    };
    let with_code =
        |code: &str| letters.iter().find(|letter| header(letter, "x-weir-code") == code).expect(code);
    for (code, ..) in cases {
        let letter = with_code(code);
        let (body, reason) = (String::from_utf8_lossy(&letter.data), header(letter, "x-weir-reason"));
        let whole = format!("{body} {reason} {:?}", letter.properties.message_id());
        assert!([admin, reader, "mistyped-secret"].iter().all(|token| !whole.contains(token)), "{whole}");
        assert_eq!(letter.properties.headers().as_ref().unwrap().inner().len(), 2);
    }
    let unknown = with_code("unknown_definition");
    assert_eq!(header(unknown, "x-weir-reason"), r#"process "gone" is not deployed"#);
    assert_eq!(unknown.data, br#"{"key": "gone"}"#);
    until(async || cluster.list("/instances").await.len(), |count| *count == 2).await;
}
