//! `weir targets`.

use reqwest::Method;
use serde_json::Value;

use crate::flags::remote::{Pick, Remote, segment};
use crate::output::table::Table;

/// List where an instance can be rolled back to, and where it can jump
#[derive(clap::Args)]
pub struct Args {
    /// The instance's id
    instance: String,
    #[command(flatten)]
    pick: Pick,

    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let path = format!("/instances/{}/targets", segment(&self.instance));
        let query = [("from", self.pick.element), ("taskId", self.pick.task)];
        self.remote.call(Method::GET, &path, |request| request.query(&query), view).await
    }
}

fn view(targets: &Value) -> String {
    let rollback = [
        ("ROLL BACK FROM", "/from"),
        ("TASK", "/taskId"),
        ("STEPS", "/steps"),
        ("OPENS", "/opens"),
        ("CANCELS", "/cancels"),
    ];
    let jump = [("JUMP FROM", "/from"), ("TASK", "/taskId"), ("TO", "/to"), ("CANCELS", "/cancels")];
    format!("{}\n\n{}", Table::of(&targets["rollback"], &rollback), Table::of(&targets["jump"], &jump))
}
