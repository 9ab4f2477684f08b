//! Mail tasks, on a real SMTP server.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use weir_devcluster::DataDir;
use weir_tests::{Api, Cluster, Process, Signal};

use super::{assert_incident, read, start};
use crate::upkeep::tls::make_certificates;

/// A module for aiosmtpd, whose `Mailbox` takes mail only after a login.
const LOGIN: &str = r#"
import base64, aiosmtpd.handlers, aiosmtpd.smtp
class Mailbox(aiosmtpd.handlers.Mailbox):
    async def auth_PLAIN(self, server, words):
        return aiosmtpd.smtp.AuthResult(success=base64.b64decode(words[1]) == b"\0shop\0p@ss/word", handled=False)
    async def handle_DATA(self, server, session, envelope):
        return await super().handle_DATA(server, session, envelope) if session.authenticated else "530 Log in"
"#;

/// It stores each message in a folder, with its envelope as the headers `X-MailFrom` and `X-RcptTo`.
struct Smtp {
    folder: TempDir,
    port: u16,
}

impl Smtp {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { port: DataDir::open(folder.path()).unwrap().port("port").unwrap(), folder }
    }

    async fn listen(&self) -> Process {
        self.listen_with(&[]).await
    }

    /// The flags can name files and Python modules in its folder.
    async fn listen_with(&self, flags: &[&str]) -> Process {
        let mut command = Command::new("aiosmtpd");
        command.current_dir(self.folder.path()).env("PYTHONPATH", self.folder.path());
        command.args(["--nosetuid", "--size=100000", "--listen", &format!("127.0.0.1:{}", self.port)]);
        command
            .args(["--class", "aiosmtpd.handlers.Mailbox"])
            .args(flags)
            .arg(self.folder.path().join("mail"));
        let log = self.folder.path().join("log");
        let mut process = Process::spawn_server("aiosmtpd", &mut command, log, Signal::KILL).await.unwrap();
        process.ready(|| tokio::net::TcpStream::connect(("127.0.0.1", self.port))).await.unwrap();
        process
    }

    async fn worker(&self, cluster: &Cluster, query: &str) -> Process {
        let url = format!("--smtp-url=smtp://127.0.0.1:{}{query}", self.port);
        cluster.worker("one", &[&url, "--mail-from=Shop <shop@example.com>"]).await
    }

    /// Removes the messages, and gives them as Python's mail parser reads them.
    fn take(&self) -> Vec<Value> {
        let script = "import email, email.policy, json, pathlib, sys\n\
            for file in pathlib.Path(sys.argv[1]).glob('mail/new/*'):\n \
            mail = email.message_from_bytes(file.read_bytes(), policy=email.policy.default); file.unlink()\n \
            parts = [[p.get_content_type(), p.get_filename(), p.get_payload(decode=True).decode().strip()]\n  \
            for p in mail.walk() if not p.is_multipart()]\n \
            print(json.dumps({'parts': parts, **{name: str(value) for name, value in mail.items()}}))";
        let output = Command::new("python3").args(["-c", script]).arg(self.folder.path()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
    }
}

async fn send(api: &Api, fields: &[(&str, &str)], variables: Value) -> Value {
    let field = |(name, value): &(&str, &str)| {
        format!(
            r#"<camunda:field name="{name}"><camunda:expression><![CDATA[{value}]]></camunda:expression></camunda:field>"#
        )
    };
    let fields: String = fields.iter().map(field).collect();
    let task = format!(
        r#"<serviceTask id="task" camunda:type="mail"><extensionElements>{fields}</extensionElements></serviceTask>"#
    );
    api.settled(&start(api, &task, variables).await).await
}

#[tokio::test]
async fn the_welcome_waits_for_its_server_and_variables_add_no_header_or_recipient() {
    let (cluster, smtp) = (Cluster::with_model(&read("examples/handlers/welcome.bpmn")).await, Smtp::new());
    let _worker = smtp.worker(&cluster, "").await;
    let typed = json!({ "name": "Zoë\r\nBcc: eve@example.org", "address": "zoe@example.com", "bcc": "eve@example.org" });
    let instance = cluster.start_instance("welcome", typed).await;
    cluster.until_node("one", |node| node["paused"][0]["type"] == "mail").await;
    let _server = smtp.listen().await;
    cluster.completed(&instance).await;
    let [mail] = &smtp.take()[..] else { panic!("one message") };
    let expected = json!({ "X-RcptTo": "zoe@example.com", "From": "Shop <shop@example.com>",
        "Subject": "Welcome, Zoë  Bcc: eve@example.org", "parts": [["text/plain", null, "Your account is ready."]] });
    weir_tests::assert_fields(mail, expected);

    for (field, written, typed) in [
        ("cc", "${typed}", "a@example.com, eve@example.org"),
        ("cc", "${typed}", "a@example.com\r\nBcc: eve@example.org"),
        ("cc", "${typed}@example.com", "eve@example.org,a"),
        ("cc", r#""${typed}" <a@example.com>"#, r#"E" <eve@example.org>, "A"#),
        ("from", "${typed}", "a@example.com\nBcc: eve@example.org"),
        ("headers", "X-Order: ${typed}", "1\r\nReply-To: eve@example.org"),
        ("headers", "${typed}", "Reply-To: eve@example.org"),
        ("headers", "Cc: ${typed}", "eve@example.org"),
        ("attachments", "${typed}", "notes.txt"),
    ] {
        let ended =
            send(&cluster, &[("to", "b@example.com"), (field, written)], json!({ "typed": typed })).await;
        assert_incident(&ended, &format!("`{field}`"));
    }
    let acme = cluster.member("acme", "owner", "admin").await;
    assert_incident(&send(&acme, &[("to", "b@example.com")], json!({})).await, "--grant mail=acme");
    assert_eq!(smtp.take(), Vec::<serde_json::Value>::new());
}

#[tokio::test]
async fn every_field_counts_and_a_refusal_is_an_incident_unless_it_is_ignored() {
    let (cluster, smtp) = (Cluster::start().await, Smtp::new());
    let (_server, _worker) = (smtp.listen().await, smtp.worker(&cluster, "").await);
    let fields = [
        ("from", "Ada <ada@example.com>"),
        ("to", r#""${name}" <a@example.com>, ${second}"#),
        ("cc", "${team.split(',')}"),
        ("bcc", "e@example.com"),
        ("headers", "X-Order: ${order}\nReply-To: help@example.com"),
        ("text", "Grüße\n.\nBye"),
        ("htmlVar", "template"),
        ("attachments", "${invoice}"),
    ];
    let variables = json!({ "name": "Doe, Jo", "second": "b@example.com", "team": "c@example.com, d@example.com", "order": 7,
        "template": "<b>${order + 1}</b>", "invoice": { "filename": "für dich.csv", "mimeType": "text/csv", "content": "YSxi" } });
    assert_eq!(send(&cluster, &fields, variables).await["state"], "completed");
    let mail = &smtp.take()[0];
    let parts = json!([
        ["text/plain", null, "Grüße\r\n.\r\nBye"],
        ["text/html", null, "<b>8</b>"],
        ["text/csv", "für dich.csv", "a,b"]
    ]);
    let expected = json!({ "X-MailFrom": "ada@example.com", "To": r#""Doe, Jo" <a@example.com>, b@example.com"#, "X-Order": "7",
        "X-RcptTo": "a@example.com, b@example.com, c@example.com, d@example.com, e@example.com", "parts": parts });
    weir_tests::assert_fields(mail, expected);
    assert_eq!(mail.get("Bcc"), None);

    let too_long = [
        ("to", "a@example.com"),
        ("text", "${long}"),
        ("ignoreException", "${ignores}"),
        ("exceptionVariableName", "why"),
    ];
    let outcome = async |ignores| {
        send(&cluster, &too_long, json!({ "long": "word ".repeat(30_000), "ignores": ignores })).await
    };
    assert_incident(&outcome(false).await, "552");
    assert!(outcome(true).await["variables"]["why"].as_str().unwrap().contains("552"));
}

#[tokio::test]
async fn nothing_is_sent_in_plain_text_where_tls_is_required() {
    let (cluster, smtp) = (Cluster::with_model(&read("examples/handlers/welcome.bpmn")).await, Smtp::new());
    let (_server, _worker) = (smtp.listen().await, smtp.worker(&cluster, "?tls=required").await);
    cluster.start_instance("welcome", json!({ "name": "Ada", "address": "ada@example.com" })).await;
    cluster.until_node("one", |node| node["paused"][0]["cause"].to_string().contains("STARTTLS")).await;
    assert_eq!(smtp.take(), Vec::<serde_json::Value>::new());
}

#[tokio::test]
async fn mail_goes_over_tls_and_after_a_login() {
    let with_login = ["--tlscert=server.crt", "--tlskey=server.key", "--class=login.Mailbox"];
    let from_the_start = ["--smtpscert=server.crt", "--smtpskey=server.key"];
    for (flags, url, refusal) in [
        (&with_login[..], "smtp://shop:p%40ss%2Fword@localhost:PORT?tls=required", None),
        (&with_login, "smtp://shop:wrong@localhost:PORT?tls=required", Some("535")),
        (&from_the_start, "smtps://localhost:PORT", None),
        (&from_the_start, "smtps://127.0.0.1:PORT", Some("not valid for name")),
    ] {
        let (mut cluster, smtp) =
            (Cluster::with_model(&read("examples/handlers/welcome.bpmn")).await, Smtp::new());
        let folder = smtp.folder.path();
        make_certificates(folder);
        std::fs::write(folder.join("login.py"), LOGIN).unwrap();
        let _server = smtp.listen_with(flags).await;
        cluster
            .launcher
            .variables
            .push(("SSL_CERT_FILE".into(), folder.join("ca.pem").display().to_string()));
        let url = format!("--smtp-url={}", url.replace("PORT", &smtp.port.to_string()));
        let _worker = cluster.worker("one", &[&url, "--mail-from=shop@example.com"]).await;

        let instance =
            cluster.start_instance("welcome", json!({ "name": "Ada", "address": "ada@example.com" })).await;
        match refusal {
            None => cluster.completed(&instance).await,
            Some(cause) => {
                cluster.until_node("one", |node| node["paused"][0]["cause"].to_string().contains(cause)).await
            }
        };
        assert_eq!(smtp.take().len(), usize::from(refusal.is_none()), "{url}");
    }
}
