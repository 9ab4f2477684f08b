//! Each `sslmode` against servers that offer, demand or refuse TLS. `psql` is the judge.

use std::path::Path;
use std::process::Command;

use weir_devcluster::{DataDir, Postgres, Servers};
use weir_tests::alter_system;

use super::tls::{install_certificate, make_certificates};
use super::*;

/// Whether the connections are encrypted, or `None` if there are none.
type Outcome = Option<bool>;

async fn weir_connects(cluster: &mut Cluster, direct: &str, url: &str) -> Outcome {
    let name = weir_devcluster::secret();
    cluster.launcher.servers.database_url = format!("{url}&application_name={name}");
    let _dispatcher = Dispatcher::try_start(&cluster.launcher).await.ok()?;
    let sessions = format!(
        "SELECT DISTINCT ssl::text FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
         WHERE application_name = 'weir {name}'"
    );
    let encrypted = select(direct, &sessions).await;
    assert_eq!(encrypted.len(), 1, "{url}");
    Some(encrypted == ["true"])
}

fn psql_connects(programs: &str, url: &str) -> Outcome {
    let mut psql = Command::new(Path::new(programs).join("psql"));
    psql.env_clear().env("HOME", "/nonexistent");
    let output =
        psql.args([url, "-XAtc", "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"]).output();
    output.ok().filter(|output| output.status.success()).map(|output| output.stdout == b"t\n")
}

#[tokio::test]
async fn weir_connects_and_encrypts_exactly_where_psql_does() {
    let folder = tempfile::tempdir().unwrap();
    make_certificates(folder.path());
    // Without extensions, OpenSSL before 3.2 writes a certificate of version 1.
    let plain = "cp server.key plain.key; cp ca.pem self-signed.crt; cp ca.key self-signed.key
        openssl req -config config -new -subj /CN=db -key plain.key |
            openssl x509 -req -CA ca.pem -CAkey ca.key -set_serial 2 -out plain.crt";
    Command::new("sh").args(["-ec", plain]).current_dir(&folder).succeeds();
    let dir = DataDir::open(&folder.path().join("servers")).unwrap();
    let (postgres, data) = (Postgres::start(&dir).await.unwrap(), dir.path().join("postgres"));
    let direct = postgres.url.clone();
    let mut cluster =
        Cluster::on(&Servers { database_url: direct.clone(), ..servers::shared().clone() }).await;
    cluster.dispatcher.process.kill();
    let url = cluster.launcher.servers.database_url.clone();
    let programs = select(&direct, "SELECT setting FROM pg_config WHERE name = 'BINDIR'").await.remove(0);

    let roots =
        |mode: &str, ca: &str| format!("sslmode={mode}&sslrootcert={}/{ca}.pem", folder.path().display());
    let mode = |mode: &str| format!("sslmode={mode}");
    let default = || "connect_timeout=10".to_owned();
    let (encrypted, plain, refused) = (Some(true), Some(false), None);
    #[rustfmt::skip]
    let cases = [
        ("server", "host", "TLSv1.3", vec![
            (default(), encrypted),
            (mode("prefer"), encrypted),
            (mode("allow"), plain),
            (mode("disable"), plain),
            (mode("require"), encrypted),
            (roots("prefer", "other-ca"), plain),
            (roots("require", "ca"), encrypted),
            (roots("require", "other-ca"), refused),
            (roots("verify-ca", "ca"), encrypted),
            (roots("verify-ca", "other-ca"), refused),
            (roots("verify-full", "ca"), refused),
        ]),
        ("server", "hostssl", "TLSv1.2", vec![(mode("allow"), encrypted), (mode("disable"), refused)]),
        ("server", "hostnossl", "TLSv1.3", vec![(default(), plain), (mode("require"), refused)]),
        ("plain", "host", "TLSv1.2", vec![(default(), encrypted)]),
        ("plain", "host", "TLSv1.3", vec![(default(), encrypted)]),
        ("self-signed", "host", "TLSv1.3", vec![
            (default(), encrypted),
            (roots("verify-ca", "ca"), encrypted),
            (roots("verify-ca", "other-ca"), refused),
        ]),
    ];
    for (round, (certificate, access, protocol, options)) in cases.into_iter().enumerate() {
        install_certificate(folder.path(), certificate, &data);
        let rules = format!("host weir all all scram-sha-256\n{access} all all all scram-sha-256\n");
        std::fs::write(data.join("pg_hba.conf"), rules).unwrap();
        // The last setting shows when the others have taken effect.
        let marker = format!("{}MB", 10 + round);
        for setting in [
            &format!("ssl_max_protocol_version = '{protocol}'"),
            "ssl = on",
            &format!("work_mem = '{marker}'"),
        ] {
            alter_system(&direct, setting).await;
        }
        until(async || select(&direct, "SHOW work_mem").await, |shown| *shown == [&*marker]).await;
        for (option, expected) in options {
            let url = format!("{url}?{option}");
            let outcomes = (psql_connects(&programs, &url), weir_connects(&mut cluster, &direct, &url).await);
            assert_eq!(outcomes, (expected, expected), "{certificate}, {access}, {protocol}: {option}");
        }
    }
}
