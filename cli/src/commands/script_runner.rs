/// Run scripts for the worker that started this process
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Args;

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        Ok(weir_worker::serve_scripts()?)
    }
}
