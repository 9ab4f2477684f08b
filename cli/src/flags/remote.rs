//! What all client commands share: finding the dispatcher, calling it and printing its answer.

use std::fmt::Display;
use std::num::NonZeroUsize;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use weir_client::{Client, Refusal};

use crate::exit::Lacking;
use crate::flags::servers::DataFlag;
use crate::output::table::Table;
use crate::output::{progress, terminal};

pub const DEFAULT_URL: &str = "http://127.0.0.1:8080";
const WAITING: &str = "Waiting for the dispatcher";

#[derive(clap::Args)]
#[command(next_help_heading = "Client")]
pub struct Remote {
    /// The dispatcher [default: that of `weir up`, or else http://127.0.0.1:8080]
    #[arg(long)]
    url: Option<String>,
    /// An API token [default: the admin token of `weir up`, for its own dispatcher only]
    #[arg(long)]
    token: Option<String>,
    #[command(flatten)]
    data: DataFlag,
    /// Print the answer as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(clap::Args)]
pub struct Limit {
    /// The most rows to print
    #[arg(long, value_name = "N", default_value = "1000")]
    limit: NonZeroUsize,
}

impl Remote {
    pub fn client(&self) -> anyhow::Result<Client> {
        let local = self.data.credentials();
        let url = self.url.as_deref().or(local.as_ref().map(|(url, _)| url.as_str())).unwrap_or(DEFAULT_URL);
        let is_local = |(own, _): &&(String, String)| {
            own == &url.trim_end_matches('/').replace("//localhost:", "//127.0.0.1:")
        };
        let token = self.token.as_ref().or(local.as_ref().filter(is_local).map(|(_, token)| token));
        Client::new(url, token.ok_or(Lacking::Token)?)
    }

    /// Sends one request and prints its answer: as it is for scripts, or through `view` for people.
    pub async fn call<V: Display>(
        &self,
        method: Method,
        path: &str,
        fill: impl FnOnce(RequestBuilder) -> RequestBuilder,
        view: impl FnOnce(&Value) -> V,
    ) -> anyhow::Result<()> {
        let client = self.client()?;
        self.print(progress::spin(WAITING, client.send(fill(client.request(method, path)))).await, view)
    }

    /// Prints a list as a table with these columns. Filters without a value are left out.
    pub async fn list(
        &self,
        path: &str,
        filters: &[(&str, &Option<String>)],
        Limit { limit }: Limit,
        columns: &[(&str, &str)],
    ) -> anyhow::Result<()> {
        let filters: Vec<_> =
            filters.iter().filter_map(|(name, value)| Some((*name, value.as_deref()?))).collect();
        let answer = progress::spin(WAITING, self.client()?.list(path, &filters, limit.get())).await;
        let is_cut = answer.as_ref().is_ok_and(|list| list.next.is_some());
        self.print(answer.map(|list| json!(list)), |list| Table::of(&list["items"], columns))?;
        if is_cut {
            eprintln!("There are more; raise --limit to see them.");
        }
        Ok(())
    }

    fn print<V: Display>(
        &self,
        answer: anyhow::Result<Value>,
        view: impl FnOnce(&Value) -> V,
    ) -> anyhow::Result<()> {
        match answer {
            Ok(answer) if self.json => Ok(terminal::print(terminal::json(&answer))?),
            Ok(answer) => Ok(terminal::print(view(&answer))?),
            Err(error) => {
                if let Some(Refusal { problem, .. }) = error.downcast_ref().filter(|_| self.json) {
                    // The exit code must say that the request failed, whoever reads the output.
                    let _ = terminal::print(terminal::json(problem));
                }
                Err(error)
            }
        }
    }
}

/// A user's text as one segment of a path.
pub fn segment(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.trim().as_bytes()).collect::<String>().replace('+', "%20")
}

/// Who acts, and why.
#[derive(clap::Args)]
pub struct Actor {
    /// A remark to keep with the instance
    #[arg(long, value_name = "TEXT")]
    comment: Option<String>,
    /// The person to act for
    #[arg(long)]
    user: Option<String>,
    #[command(flatten)]
    once: Once,
}

impl Actor {
    pub fn on(&self, request: RequestBuilder, mut body: Value) -> RequestBuilder {
        (body["comment"], body["user"]) = (json!(self.comment), json!(self.user));
        self.once.on(request).json(&body)
    }
}

/// Where an instance that is at several places is meant.
#[derive(clap::Args)]
pub struct Pick {
    /// The element, if the instance is at several
    #[arg(long, visible_alias = "from", value_name = "ID")]
    pub element: Option<String>,
    /// The task, if the element has several
    #[arg(long, value_name = "ID")]
    pub task: Option<String>,
}

#[derive(clap::Args)]
pub struct Wait {
    /// Answer only once the instance ends, has an incident or waits for a person or a message, or after this long
    #[arg(long, value_name = "DURATION")]
    wait: Option<String>,
}

impl Wait {
    pub fn on(&self, request: RequestBuilder) -> RequestBuilder {
        request.query(&[("wait", &self.wait)])
    }
}

#[derive(clap::Args)]
pub struct Once {
    /// Repeating the command with the same key has no further effect
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
}

impl Once {
    pub fn on(&self, request: RequestBuilder) -> RequestBuilder {
        self.idempotency_key.iter().fold(request, |request, key| request.header("idempotency-key", key))
    }
}
