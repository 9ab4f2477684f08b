use reqwest::Url;

use super::*;

const SECRET: &str = "hunter2";

/// As text, and as the list of numbers that `Debug` makes of bytes.
#[track_caller]
fn assert_hidden(secret: &str, text: &str) {
    let as_bytes = format!("{:?}", secret.as_bytes());
    let shows = |line: &&str| line.contains(secret) || line.contains(as_bytes.trim_matches(['[', ']']));
    assert_eq!(text.lines().find(shows), None);
}

#[tokio::test]
async fn the_fullest_logs_hold_no_password_or_token() {
    let cluster = Cluster::start_with(&[("WEIR_LOG", "trace")]).await;
    let acme = cluster.member("acme", "owner", "admin").await;
    let refusing = weir_tests::Handler::start(async |_| axum::http::StatusCode::FORBIDDEN).await;
    let url = refusing.url.replace("://", &format!("://user:{SECRET}@"));
    let _worker = cluster.worker("worker", &[&format!("--handler=work={url}?key={SECRET}")]).await;
    acme.launch_chains(1, 1).await;
    let wrong = Api::new(&cluster.url, &format!("weir_{SECRET}")).try_post("/instances", json!({})).await;
    let servers = &cluster.launcher.servers;
    let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    until(async || cluster.logs().contains("an attempt failed"), |has_failed| *has_failed).await;
    let nodes = json!(cluster.list("/nodes").await);
    execute(&servers.database_url, cut).await;
    until(async || acme.try_get("/instances").await.status, |status| *status == 200).await;

    let seen = format!("{}{}{nodes}", cluster.logs(), wrong.body);
    for url in [&servers.database_url, &servers.amqp_url].into_iter().filter(|url| !url.is_empty()) {
        Url::parse(url).unwrap().password().into_iter().for_each(|password| assert_hidden(password, &seen));
    }
    [SECRET, &cluster.token, &acme.token].iter().for_each(|secret| assert_hidden(secret, &seen));
}

#[tokio::test]
async fn no_complaint_about_a_url_repeats_its_password() {
    let cluster = Cluster::start().await;
    let servers = &cluster.launcher.servers;
    for (variable, url) in [
        ("WEIR_DATABASE_URL", &servers.database_url),
        ("WEIR_REPLICA_URL", &servers.database_url),
        ("WEIR_AMQP_URL", &servers.amqp_url),
    ] {
        let Some((scheme, rest)) = url.split_once("://") else { continue };
        let place = rest.rsplit('@').next().unwrap();
        // People paste passwords without escaping them.
        let pasted = ["", "@", "/", "#", "?", "%", ":", " ", "=", "@/"]
            .map(|sign| format!("{scheme}://weir:1{sign}{SECRET}@{place}"));
        let misshapen = [format!("weir:{SECRET}@{place}"), format!("{scheme}:/weir:{SECRET}@{place}?a=b")];
        for url in pasted.iter().chain(&misshapen) {
            assert_hidden(SECRET, &complaint(cluster.server("dispatcher").env(variable, url)));
        }
    }
}

#[test]
fn help_and_usage_errors_show_no_secret() {
    let url = format!("postgres://weir:{SECRET}@127.0.0.1/weir");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("amqp-url = '{url}'\nadmin-token = '{SECRET}'")).unwrap();
    let weir = |arguments: &[&str]| {
        let mut command = weir_tests::weir(arguments);
        command.env("WEIR_CONFIG", file.path()).env("WEIR_DATABASE_URL", &url).env("WEIR_TOKEN", SECRET);
        command.env("WEIR_HANDLER", format!("work=http://user:{SECRET}@127.0.0.1/"));
        command
    };
    for name in ["dispatcher", "worker", "up", "nodes"] {
        assert_hidden(SECRET, &weir(&[name, "--help"]).succeeds());
        assert_hidden(SECRET, &complaint(&mut weir(&[name, &url])));
    }
    let misplaced = format!("http://user:{SECRET}@127.0.0.1/?a=b");
    assert_hidden(SECRET, &complaint(&mut weir(&["worker", "--name=a", "--handler", &misplaced])));
}
