//! `weir balancing`.

use reqwest::Method;
use serde_json::{Value, json};

use crate::flags::remote::Remote;
use crate::output::table::{Table, cell};

/// Show or change how jobs are placed
#[derive(clap::Args)]
pub struct Args {
    /// adaptive, round-robin, weighted-round-robin, random, least-connections, fastest-response, hash or shared-queue
    strategy: Option<String>,
    /// A node is light at or below this load
    #[arg(long, value_name = "LOAD", requires = "strategy")]
    low_load: Option<serde_json::Number>,
    /// A node is heavy at or above this load
    #[arg(long, value_name = "LOAD", requires = "strategy")]
    heavy_load: Option<serde_json::Number>,
    /// How much the dynamic load counts
    #[arg(long, value_name = "K", requires = "strategy")]
    coefficient: Option<serde_json::Number>,
    /// Whether the oldest instance is served first [default: only under adaptive]
    #[arg(long, value_name = "BOOL", requires = "strategy")]
    oldest_first: Option<bool>,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let Some(strategy) = self.strategy else {
            return self.remote.call(Method::GET, "/balancing", |request| request, settings).await;
        };
        let body = json!({
            "strategy": strategy,
            "lowLoad": self.low_load,
            "heavyLoad": self.heavy_load,
            "coefficient": self.coefficient,
            "oldestFirst": self.oldest_first,
        });
        self.remote.call(Method::PUT, "/balancing", |request| request.json(&body), settings).await
    }
}

fn settings(answer: &Value) -> Table {
    let mut table = Table::default();
    for (label, field) in [
        ("Strategy", "strategy"),
        ("Low load", "lowLoad"),
        ("Heavy load", "heavyLoad"),
        ("Coefficient", "coefficient"),
        ("Oldest first", "oldestFirst"),
    ] {
        table.row([label, &cell(&answer[field])]);
    }
    table
}
