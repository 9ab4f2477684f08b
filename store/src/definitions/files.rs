//! What it takes to load a definition. The definitions here have no elements yet: the caller parses the file.

use bpmn_defs::Process;
use jiff::Timestamp;
use weir_protocol::{DefinitionId, DeploymentId, Tenant};

use super::Definition;
use crate::Result;
use crate::sql::{Connection, sql};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(pub i64);

type Row = (i64, i32, String, String, Option<String>, i32, i64, Timestamp);

macro_rules! select_by {
    ($column:literal) => {
        concat!(
            "SELECT resource_id, id, tenant, key, name, version, deployment_id, deployed_at FROM definitions WHERE ",
            $column,
            " = $1"
        )
    };
}

fn of_row((file, id, tenant, key, name, version, deployment, deployed_at): Row) -> (FileId, Definition) {
    let (id, tenant, deployment) = (DefinitionId(id), Tenant(tenant.into()), DeploymentId(deployment));
    let process = Process { key, name, version, ..Process::default() };
    (FileId(file), Definition { id, tenant, version, deployment, deployed_at, process, fault: None })
}

pub async fn without_model(connection: &Connection, id: DefinitionId) -> Result<(FileId, Definition)> {
    sql(select_by!("id")).bind(id.0).row(connection).await.map(of_row)
}

pub async fn in_file(connection: &Connection, file: FileId) -> Result<Vec<Definition>> {
    let rows = sql(select_by!("resource_id")).bind(file.0).rows(connection).await?;
    Ok(rows.into_iter().map(|row| of_row(row).1).collect())
}

pub async fn file_content(connection: &Connection, file: FileId) -> Result<Vec<u8>> {
    sql("SELECT content FROM resources WHERE id = $1").bind(file.0).row(connection).await
}
