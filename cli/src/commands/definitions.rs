//! The commands for deployed processes.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bpmn_defs::MAX_FILE_BYTES;
use weir_client::definitions::{self, Definition, Deployment, Finding};

use crate::exit::{self, Missing};
use crate::flags::remote::{Limit, Remote};
use crate::output::table::{Columns, Table, cell, columns};
use crate::output::terminal;

const COLUMNS: Columns<Definition> = columns![key, version, deployed_at = "DEPLOYED", name];

/// Deploy BPMN files: all of them, or none if one has a fault
#[derive(clap::Args)]
pub struct Deploy {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Deploy {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let mut files = Vec::new();
        for path in &self.files {
            let content = read(path).with_context(|| format!("can't read {}", path.display()))?;
            files.push((path.file_name().unwrap_or_default().to_string_lossy().into_owned(), content));
        }
        let view = |deployment: &Deployment| {
            report("warning", &deployment.warnings);
            Table::of(&deployment.definitions, COLUMNS)
        };
        let result = remote.show(definitions::deploy(files), view).await;
        if let Some(problem) = result.as_ref().err().and_then(exit::problem)
            && !problem.errors.is_empty()
        {
            report("error", &problem.errors);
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

fn report(level: &str, findings: &[Finding]) {
    for Finding { file, line, column, element_id, message, remedy } in findings {
        let [file, message, remedy] = [&cell(file), message, remedy].map(|text| terminal::line(text));
        let element = element_id.as_ref().map(|id| format!(" in `{}`", terminal::line(id)));
        eprintln!("{file}:{line}:{column}: {level}{}: {message}\n  {remedy}", element.unwrap_or_default());
    }
}

/// List the deployed versions of processes
#[derive(clap::Args)]
pub struct List {
    /// Only those of this process
    #[arg(long)]
    key: Option<String>,
    #[command(flatten)]
    limit: Limit,
}

impl List {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        remote.list(definitions::list(self.key.as_deref()), self.limit, COLUMNS).await
    }
}

/// Print the file that a process was deployed from, byte for byte
#[derive(clap::Args)]
pub struct Export {
    /// The id of the process
    key: String,
    /// The latest, if absent
    #[arg(long)]
    version: Option<i64>,
}

impl Export {
    pub async fn run(self, remote: Remote) -> anyhow::Result<()> {
        let client = remote.client()?;
        let versions = client.all(definitions::list(Some(&self.key))).await?;
        let wanted = versions.iter().rfind(|it| self.version.is_none_or(|version| it.version == version));
        let file = client.download(definitions::xml(&wanted.ok_or(Missing::Definition)?.id)).await?;
        Ok(terminal::write(&file)?)
    }
}
