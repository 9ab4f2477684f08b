//! `weir check`.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use annotate_snippets::Level;
use anyhow::ensure;
use bpmn_defs::{Fault, MAX_FILE_BYTES};
use serde::Serialize;

use crate::output::excerpt;
use crate::output::terminal::{self, Closed};

/// Validate BPMN files, with no server
///
/// Exits with 0 if every file would deploy, and with 1 if not. Warnings don't stop a deployment.
#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Only check that each file is well-formed BPMN XML
    #[arg(long)]
    parse_only: bool,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Verdict {
    file: String,
    ok: bool,
    processes: Vec<String>,
    job_types: Vec<String>,
    errors: Vec<Fault>,
    warnings: Vec<Fault>,
}

impl Args {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut verdicts = Vec::new();
        // The exit code counts every file, even if nobody reads the output to its end.
        let mut printed = Ok(());
        for path in &self.files {
            let (content, verdict) = self.check(path);
            if !self.json {
                printed = printed.and_then(|()| print(&verdict, &content));
            }
            verdicts.push(verdict);
        }
        if self.json {
            printed = terminal::print(serde_json::json!({ "items": verdicts }));
        }
        let refused = verdicts.iter().filter(|verdict| !verdict.ok).count();
        let outcome = if self.parse_only { "can't be read" } else { "would not deploy" };
        let files = if verdicts.len() == 1 { "file" } else { "files" };
        ensure!(refused == 0, "{refused} of {} {files} {outcome}", verdicts.len());
        Ok(printed?)
    }

    fn check(&self, path: &Path) -> (Vec<u8>, Verdict) {
        let mut content = Vec::new();
        let loaded =
            File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content));
        let outcome = match loaded {
            Err(error) => Err(vec![unreadable(&error)]),
            Ok(_) if self.parse_only => bpmn_defs::check_syntax(&content).map(|()| Verdict::default()),
            Ok(_) => bpmn_defs::read(&content).map(|document| Verdict {
                processes: document.processes.into_iter().map(|process| process.key).collect(),
                job_types: document.job_types,
                warnings: document.warnings,
                ..Verdict::default()
            }),
        };
        let verdict = outcome.unwrap_or_else(|errors| Verdict { errors, ..Verdict::default() });
        (content, Verdict { file: path.display().to_string(), ok: verdict.errors.is_empty(), ..verdict })
    }
}

fn unreadable(error: &std::io::Error) -> Fault {
    Fault {
        line: 1,
        column: 1,
        element_id: None,
        message: format!("the file can't be read: {error}"),
        remedy: "Give the path of a BPMN file. For a folder, use a pattern such as models/*.bpmn.".to_owned(),
    }
}

fn print(verdict: &Verdict, content: &[u8]) -> Result<(), Closed> {
    for (level, faults) in [(Level::ERROR, &verdict.errors), (Level::WARNING, &verdict.warnings)] {
        for block in excerpt::render(&verdict.file, content, level, faults) {
            terminal::print(format_args!("{block}\n"))?;
        }
    }
    let outcome = if verdict.ok { "ok" } else { "refused" };
    terminal::print(format_args!("{}: {outcome}", terminal::line(&verdict.file)))?;
    for (title, names) in [("processes", &verdict.processes), ("job types", &verdict.job_types)] {
        if !names.is_empty() {
            terminal::print(format_args!("  {title}: {}", terminal::line(&names.join(", "))))?;
        }
    }
    Ok(())
}
