//! What all client commands share: finding the dispatcher, calling it and printing its answer.

use std::fmt::Display;
use std::num::NonZeroUsize;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use weir_client::{Call, Client, Error, Page};

use super::servers::DataFlag;
use crate::exit::Missing;
use crate::output::table::{Columns, Table};
use crate::output::{progress, terminal};

pub const DEFAULT_URL: &str = "http://127.0.0.1:8080";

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
        Ok(Client::new(url, token.ok_or(Missing::Token)?)?)
    }

    /// Sends a call and prints its answer: the server's whole JSON for `--json`, and otherwise through `view`.
    pub async fn show<T: DeserializeOwned, V: Display>(
        &self,
        call: Call<T>,
        view: impl FnOnce(&T) -> V,
    ) -> anyhow::Result<()> {
        let client = self.client()?;
        if self.json {
            let answer = self.answer(client.send(call.answered_as())).await?;
            return Ok(terminal::print(terminal::json(&answer))?);
        }
        Ok(terminal::print(view(&self.answer(client.send(call)).await?))?)
    }

    /// The same for a list of several pages, which people get as a table.
    pub async fn list<T: DeserializeOwned + 'static>(
        &self,
        call: Call<Page<T>>,
        Limit { limit }: Limit,
        columns: Columns<T>,
    ) -> anyhow::Result<()> {
        let client = self.client()?;
        let (text, next) = if self.json {
            let list: Page<Value> = self.answer(client.list(call.answered_as(), limit.get())).await?;
            (terminal::json(&json!(list)), list.next)
        } else {
            let list = self.answer(client.list(call, limit.get())).await?;
            (Table::of(&list.items, columns).to_string(), list.next)
        };
        terminal::print(text)?;
        if next.is_some() {
            eprintln!("There are more; raise --limit to see them.");
        }
        Ok(())
    }

    /// Waits for an answer. With `--json` it prints the problem of one that is an error.
    async fn answer<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
        let answer = progress::spin("Waiting for the dispatcher", call).await;
        if self.json
            && let Err(Error::Problem(problem)) = &answer
        {
            // The exit code must report the problem, even if the output is closed.
            let _ = terminal::print(terminal::json(&problem.json));
        }
        answer
    }
}
