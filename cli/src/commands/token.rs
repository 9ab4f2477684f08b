//! `weir token`.

use weir_api::Role;
use weir_client::TokenId;
use weir_client::tokens::{self, NewToken, Token};

use crate::flags::remote::{Limit, Remote};
use crate::output::table::{Columns, cell, columns};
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

const COLUMNS: Columns<Token> =
    columns![id, tenant, user, role, groups, created_at = "CREATED", expires_at = "EXPIRES"];

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        match self.action {
            Action::Create { user, role, group, tenant, ttl, remote } => {
                let groups = group.iter().map(|name| name.trim().into()).collect();
                // The secret stands alone on standard output, for `WEIR_TOKEN=$(weir token create ...)`.
                let secret = |token: &Token| {
                    eprintln!("Made {}. Its secret is shown only this once:", describe(token));
                    terminal::line(&cell(&token.secret))
                };
                let token = NewToken { user, role: cell(&role), groups, tenant, ttl };
                remote.show(tokens::create(&token), secret).await
            }
            Action::List { tenant, user, limit, remote } => {
                remote.list(tokens::list(tenant.as_deref(), user.as_deref()), limit, COLUMNS).await
            }
            Action::Revoke { id, remote } => {
                let revoked = |token: &Token| format!("Revoked {}.", describe(token));
                remote.show(tokens::revoke(&TokenId(id.to_string())), revoked).await
            }
        }
    }
}

fn describe(Token { id: TokenId(id), user, role, tenant, .. }: &Token) -> String {
    terminal::line(&format!("token {id} for {user}, {role} in tenant {tenant}"))
}
