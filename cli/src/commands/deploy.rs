//! `weir deploy`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bpmn_defs::MAX_FILE_BYTES;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::Value;
use weir_client::Refusal;

use crate::flags::remote::Remote;
use crate::output::table::{Table, cell};
use crate::output::{terminal, views};

/// Deploy BPMN files: all of them, or none if one has a fault
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    remote: Remote,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut form = Form::new();
        for path in &self.files {
            let content = read(path).with_context(|| format!("can't read {}", path.display()))?;
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            form = form.part("file", Part::bytes(content).file_name(name));
        }
        let view = |deployment: &Value| {
            report("warning", &deployment["warnings"]);
            Table::of(&deployment["definitions"], &views::DEFINITION_COLUMNS)
        };
        let result =
            self.remote.call(Method::POST, "/deployments", |request| request.multipart(form), view).await;
        if let Err(error) = &result
            && let Some(Refusal { problem, .. }) = error.downcast_ref()
            && problem["errors"].is_array()
        {
            report("error", &problem["errors"]);
            anyhow::bail!("nothing was deployed");
        }
        result
    }
}

fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut content = Vec::new();
    File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content)?;
    ensure!(content.len() <= MAX_FILE_BYTES, "a model may have at most {MAX_FILE_BYTES} bytes");
    Ok(content)
}

fn report(level: &str, findings: &Value) {
    for finding in findings.as_array().into_iter().flatten() {
        let [file, line, column, message, remedy] = ["file", "line", "column", "message", "remedy"]
            .map(|field| terminal::line(&cell(&finding[field])));
        let element = finding["elementId"].as_str().map(|id| format!(" in `{}`", terminal::line(id)));
        eprintln!("{file}:{line}:{column}: {level}{}: {message}\n  {remedy}", element.unwrap_or_default());
    }
}
