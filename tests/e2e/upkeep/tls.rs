//! Both servers with a certificate for `localhost` from a CA of the test's own.

use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::Path;
use std::process::Command;

use weir_devcluster::{DataDir, GivenServers, PrivateServers, Servers};

use super::*;

const CERTIFICATES: &str = "
    set -e
    printf '[req]\ndistinguished_name=n\n[n]\n[ca]\nbasicConstraints=critical,CA:true\n' >config
    printf '[server]\nsubjectAltName=DNS:localhost\n' >>config
    request='openssl req -config config -newkey rsa:2048 -nodes'
    for ca in ca other-ca; do $request -x509 -extensions ca -subj /CN=$ca -keyout $ca.key -out $ca.pem; done
    $request -subj /CN=localhost -keyout server.key |
        openssl x509 -req -CA ca.pem -CAkey ca.key -set_serial 1 -extfile config -extensions server -out server.crt";

pub fn make_certificates(folder: &Path) {
    Command::new("sh").args(["-c", CERTIFICATES]).current_dir(folder).succeeds();
}

/// Copies `NAME.crt` and `NAME.key` to where Postgres looks for its own.
pub fn install_certificate(folder: &Path, name: &str, data: &Path) {
    for kind in ["crt", "key"] {
        let installed = data.join("server").with_extension(kind);
        std::fs::copy(folder.join(name).with_extension(kind), &installed).unwrap();
        std::fs::set_permissions(&installed, PermissionsExt::from_mode(0o600)).unwrap();
        chown(&installed, Some(data.metadata().unwrap().uid()), None).unwrap();
    }
}

/// The servers, and their URLs for TLS but for the CA.
async fn start_servers(folder: &Path) -> (PrivateServers, Servers) {
    let dir = DataDir::open(&folder.join("servers")).unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (settings, shown) = (dir.path().join("rabbitmq/conf.d"), folder.display());
    std::fs::create_dir_all(&settings).unwrap();
    let listener = format!(
        "listeners.ssl.default = 127.0.0.1:{port}\nssl_options.verify = verify_none\n\
         ssl_options.certfile = {shown}/server.crt\nssl_options.keyfile = {shown}/server.key\n"
    );
    std::fs::write(settings.join("tls.conf"), listener).unwrap();
    let servers = PrivateServers::start(&dir, &GivenServers::default()).await.unwrap();

    install_certificate(folder, "server", &dir.path().join("postgres"));
    let database = &servers.urls.database_url;
    weir_tests::alter_system(database, "ssl = on").await;
    until(async || select(database, "SHOW ssl").await, |ssl| ssl == &["on"]).await;
    until(async || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok(), |is_up| *is_up).await;
    let login = servers.urls.amqp_url.trim_start_matches("amqp://").split('@').next().unwrap();
    let urls = Servers {
        database_url: database.replace("127.0.0.1", "localhost") + "?sslmode=verify-full",
        amqp_url: format!("amqps://{login}@localhost:{port}/%2f"),
    };
    (servers, urls)
}

#[tokio::test]
async fn both_servers_are_reached_over_tls_and_only_if_ca_and_host_name_are_right() {
    let folder = tempfile::tempdir().unwrap();
    make_certificates(folder.path());
    let file = |name| folder.path().join(name).display().to_string();
    let (mut servers, tls) = start_servers(folder.path()).await;
    let postgres = |ca| format!("{}&sslrootcert={}", tls.database_url, file(ca));
    let rabbitmq = |ca| format!("{}?cacertfile={}", tls.amqp_url, file(ca));

    let mut cluster = Cluster::on(&servers.urls).await;
    cluster.launcher.servers = Servers { database_url: postgres("ca.pem"), amqp_url: rabbitmq("ca.pem") };
    cluster.restart_with(&[]).await;
    let by_address = |url: String| url.replace("localhost", "127.0.0.1");
    for (variable, url, cause) in [
        ("WEIR_DATABASE_URL", postgres("other-ca.pem"), "UnknownIssuer"),
        ("WEIR_DATABASE_URL", postgres("other-ca.pem").replace("verify-full", "require"), "UnknownIssuer"),
        ("WEIR_DATABASE_URL", by_address(postgres("ca.pem")), "not valid for name"),
        ("WEIR_DATABASE_URL", postgres("other-ca.pem").replace("sslmode=verify-full&", ""), "UnknownIssuer"),
        ("WEIR_DATABASE_URL", postgres("config"), "no PEM certificate"),
        ("WEIR_DATABASE_URL", format!("{}?sslmode=require", servers::shared().database_url), "TLS"),
        ("WEIR_AMQP_URL", rabbitmq("other-ca.pem"), "UnknownIssuer"),
        ("WEIR_AMQP_URL", by_address(rabbitmq("ca.pem")), "not valid for name"),
        ("WEIR_AMQP_URL", rabbitmq("absent.pem"), "absent.pem"),
        ("WEIR_AMQP_URL", rabbitmq("ca.pem").replace("amqps", "amqp"), "needs amqps"),
    ] {
        let said = complaint(
            cluster.server("dispatcher").env("SSL_CERT_FILE", file("other-ca.pem")).env(variable, &url),
        );
        assert!(said.contains(cause), "{url}: {said}");
    }

    // The worker finds the CA among the system's.
    cluster.launcher.servers = tls;
    cluster.launcher.variables.push(("SSL_CERT_FILE".into(), file("ca.pem")));
    let worker = cluster.worker("worker", &["--handler=work=weir.noop"]).await;
    cluster.completed(&cluster.launch_chains(2, 1).await[0]).await;
    let encrypted = "SELECT DISTINCT ssl::text FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'weir'";
    assert_eq!(select(&servers.urls.database_url, encrypted).await, ["true"]);
    drop((worker, cluster));
    servers.discard();
}
