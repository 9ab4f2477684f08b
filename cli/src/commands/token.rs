//! `weir token`.

use reqwest::Method;
use serde_json::{Value, json};
use weir_api::Role;

use crate::flags::remote::{Limit, Remote};
use crate::output::table::cell;
use crate::output::terminal;

/// Make, list and revoke API tokens
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a token and print its secret, which is shown only this once
    Create {
        /// The person or service that it stands for
        #[arg(long)]
        user: String,
        /// admin, operator, producer, task-user, worker or read-only
        #[arg(long)]
        role: Role,
        /// A group that the user is in. May be repeated
        #[arg(long, value_delimiter = ',')]
        group: Vec<String>,
        /// Its tenant [default: your own]
        #[arg(long)]
        tenant: Option<String>,
        /// How long it works, such as 90d [default: until it is revoked]
        #[arg(long, value_name = "DURATION")]
        ttl: Option<String>,
        #[command(flatten)]
        remote: Remote,
    },
    /// List the tokens that are not revoked
    List {
        /// Only those of this tenant
        #[arg(long)]
        tenant: Option<String>,
        /// Only those of this user
        #[arg(long)]
        user: Option<String>,
        #[command(flatten)]
        limit: Limit,
        #[command(flatten)]
        remote: Remote,
    },
    /// Stop a token from working, on every dispatcher
    Revoke {
        /// The token's id, from `weir token list`
        id: u64,
        #[command(flatten)]
        remote: Remote,
    },
}

const COLUMNS: [(&str, &str); 7] = [
    ("ID", "/id"),
    ("TENANT", "/tenant"),
    ("USER", "/user"),
    ("ROLE", "/role"),
    ("GROUPS", "/groups"),
    ("CREATED", "/createdAt"),
    ("EXPIRES", "/expiresAt"),
];

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        match self.action {
            Action::Create { user, role, group, tenant, ttl, remote } => {
                let groups: Vec<_> = group.iter().map(|name| name.trim()).collect();
                let body =
                    json!({ "user": user, "role": role, "groups": groups, "tenant": tenant, "ttl": ttl });
                // The secret stands alone on standard output, for `WEIR_TOKEN=$(weir token create ...)`.
                let secret = |token: &Value| {
                    eprintln!("Made {}. Its secret is shown only this once:", describe(token));
                    terminal::line(&cell(&token["token"]))
                };
                remote.call(Method::POST, "/tokens", |request| request.json(&body), secret).await
            }
            Action::List { tenant, user, limit, remote } => {
                remote.list("/tokens", &[("tenant", &tenant), ("user", &user)], limit, &COLUMNS).await
            }
            Action::Revoke { id, remote } => {
                let revoked = |token: &Value| format!("Revoked {}.", describe(token));
                remote.call(Method::DELETE, &format!("/tokens/{id}"), |request| request, revoked).await
            }
        }
    }
}

fn describe(token: &Value) -> String {
    let [id, user, role, tenant] = ["id", "user", "role", "tenant"].map(|field| cell(&token[field]));
    terminal::line(&format!("token {id} for {user}, {role} in tenant {tenant}"))
}
