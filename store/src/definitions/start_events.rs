//! The start events that the latest version of each process listens for.

use bpmn_defs::ElementIndex;
use diesel::prelude::*;
use diesel_async::RunQueryDsl;
use weir_engine::{EventKind, StartEvent, StartTrigger};
use weir_protocol::{DefinitionId, Tenant};

use crate::schema::start_events;
use crate::sql::Connection;
use crate::{Result, Store};

pub(crate) fn kind_name(kind: EventKind) -> &'static str {
    match kind {
        EventKind::Message => "message",
        EventKind::Signal => "signal",
    }
}

/// Moves a process's start events from the definition `old` to `new`.
pub(super) async fn replace(
    connection: &mut Connection,
    tenant: &Tenant,
    old: Option<i32>,
    new: i32,
    events: Vec<StartEvent>,
) -> QueryResult<()> {
    if let Some(old) = old {
        diesel::delete(start_events::table.filter(start_events::definition_id.eq(old)))
            .execute(connection)
            .await?;
    }
    for event in events {
        let (kind, name, due_at) = match event.trigger {
            StartTrigger::Event { kind, name } => (kind_name(kind), Some(name), None),
            StartTrigger::Timer { due_at } => ("timer", None, Some(due_at)),
            StartTrigger::Condition => ("condition", None, None),
        };
        let row = (
            start_events::definition_id.eq(new),
            start_events::node.eq(event.element.0.cast_signed()),
            start_events::tenant.eq(tenant.as_str()),
            start_events::kind.eq(kind),
            start_events::name.eq(name),
            start_events::due_at.eq(due_at),
        );
        diesel::insert_into(start_events::table).values(row).execute(connection).await?;
    }
    Ok(())
}

impl Store {
    /// The start events for messages of this name.
    pub async fn message_starts(
        &self,
        tenant: &Tenant,
        name: &str,
    ) -> Result<Vec<(DefinitionId, ElementIndex)>> {
        let starts = start_events::table
            .filter(start_events::tenant.eq(tenant.as_str()))
            .filter(start_events::kind.eq("message").and(start_events::name.eq(name)))
            .select((start_events::definition_id, start_events::node));
        let starts: Vec<(i32, i32)> = starts.load(&mut self.queries().await?).await?;
        Ok(starts
            .into_iter()
            .map(|(id, event)| (DefinitionId(id), ElementIndex(event.cast_unsigned())))
            .collect())
    }

    pub async fn with_conditional_starts(&self, tenant: &Tenant) -> Result<Vec<DefinitionId>> {
        let ids = start_events::table
            .filter(start_events::tenant.eq(tenant.as_str()).and(start_events::kind.eq("condition")))
            .select(start_events::definition_id)
            .distinct();
        Ok(ids.load(&mut self.queries().await?).await?.into_iter().map(DefinitionId).collect())
    }
}
