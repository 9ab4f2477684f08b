//! Writes instances' state, their read model and their history.

use futures_util::future::{try_join, try_join_all, try_join5};
use weir_engine::{Move, Status};

use super::writes::{Stepped, Writes, delete};
use crate::Result;
use crate::instances::state_name;
use crate::sql::{Connection, comma_list, execute_all, sql};

/// A larger part gets a statement of its own, since Postgres copies an array several times.
const LARGE_PART_BYTES: usize = 32 << 10;

impl Writes<'_> {
    pub(super) async fn write_instances(&self, connection: &Connection) -> Result<()> {
        try_join5(
            self.insert_started(connection),
            self.update_stepped(connection),
            self.write_parts(connection),
            self.append_history(connection),
            self.append_comments(connection),
        )
        .await
        .map(drop)
    }

    async fn insert_started(&self, connection: &Connection) -> Result<()> {
        let rows: Vec<_> = self.stepped.iter().filter_map(|one| Some((one, one.start?))).collect();
        sql("
            WITH new (id, definition_id, head, state, tenant, key, business_key, priority, parent_id, parent_call,
                      root_id, ancestors) AS (
                SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7),
                       unnest($8), unnest($9), unnest($10), unnest($12), unnest($13)
            ), states AS (
                INSERT INTO instance_states (id, started_at, definition_id, head)
                SELECT id, $11, definition_id, head FROM new
            )
            INSERT INTO instances (id, started_at, ended_at, definition_id, state, tenant, key, business_key,
                                   priority, parent_id, parent_call, root_id, ancestors)
            SELECT id, $11, CASE WHEN state <> 'active' THEN $11 END, definition_id, state, tenant, key,
                   business_key, priority, parent_id, parent_call, root_id, string_to_array(ancestors, ',')::integer[]
            FROM new")
        .columns(&rows, |(one, _)| (one.id.0, one.definition.id.0, &one.step.head))
        .columns(&rows, |(one, _)| (state_name(one.step.status), one.definition.tenant.as_str()))
        .columns(&rows, |(one, _)| (&*one.definition.process.key, one.new_business_key().flatten()))
        .column(&rows, |(_, start)| start.priority)
        .column(&rows, |(_, start)| start.caller.as_ref().map(|caller| caller.instance.0))
        .column(&rows, |(_, start)| start.caller.as_ref().map(|caller| caller.call.0))
        .bind(self.now)
        .column(&rows, |(one, _)| one.origin.map(|origin| origin.root))
        .column(&rows, |(one, _)| one.origin.map(|origin| comma_list(&origin.ancestors)))
        .execute_if_any(connection)
        .await
    }

    async fn update_stepped(&self, connection: &Connection) -> Result<()> {
        let rows: Vec<&Stepped> = self.stepped.iter().filter(|one| one.start.is_none()).collect();
        let changed: Vec<&Stepped> = rows
            .iter()
            .copied()
            .filter(|one| {
                one.has_ended()
                    || one.step.suspended != one.step.was_suspended
                    || one.new_business_key().is_some()
            })
            .collect();
        let states = sql("UPDATE instance_states s SET head = n.head
             FROM (SELECT unnest($1), unnest($2)) AS n(id, head) WHERE s.id = n.id")
        .columns(&rows, |one| (one.id.0, &one.step.head));
        let summaries = sql("
            UPDATE instances i
            SET state = n.state, ended_at = coalesce(ended_at, CASE WHEN n.state IN ('completed', 'cancelled') THEN $5 END),
                business_key = CASE WHEN is_new THEN n.business_key ELSE i.business_key END
            FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4)) AS n(id, state, is_new, business_key)
            WHERE i.id = n.id")
        .column(&changed, |one| one.id.0)
        .column(&changed, |one| if one.step.suspended { "suspended" } else { state_name(one.step.status) })
        .columns(&changed, |one| (one.new_business_key().is_some(), one.new_business_key().flatten()))
        .bind(self.now);
        execute_all(connection, [states, summaries]).await
    }

    async fn write_parts(&self, connection: &Connection) -> Result<()> {
        let (large, rows): (Vec<_>, Vec<_>) = self
            .each(|step| &step.parts.put)
            .into_iter()
            .partition(|(_, (_, content))| content.len() > LARGE_PART_BYTES);
        let put_large = large.iter().map(|(one, (id, content))| {
            sql("
                INSERT INTO instance_parts (instance_id, id, content) VALUES ($1, $2, $3)
                ON CONFLICT (instance_id, id) DO UPDATE SET content = excluded.content")
            .bind(one.id.0)
            .bind(id.0)
            .bind(content)
            .execute(connection)
        });
        let put = sql("
            INSERT INTO instance_parts (instance_id, id, content) SELECT unnest($1), unnest($2), unnest($3)
            ON CONFLICT (instance_id, id) DO UPDATE SET content = excluded.content")
        .columns(&rows, |(one, (id, content))| (one.id.0, id.0, content));
        let removed =
            delete(delete_from!("instance_parts"), &self.each(|step| &step.parts.removed), |id| id.0);
        try_join(execute_all(connection, [put, removed]), try_join_all(put_large)).await.map(drop)
    }

    async fn append_history(&self, connection: &Connection) -> Result<()> {
        let rows = self.each(|step| &step.visits);
        let append = sql("
            INSERT INTO history (instance_id, id, started_at, ended_at, cancelled, element_id, node, person, task_id,
                                 rolled_back, moved)
            SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7),
                   unnest($8), unnest($9), unnest($10), unnest($11)")
        .columns(&rows, |(one, visit)| (one.id.0, visit.id.0, visit.started_at))
        .column(&rows, |(_, visit)| visit.ended_at.unwrap_or(self.now))
        .columns(&rows, |(_, visit)| (visit.status == Status::Cancelled, &*visit.element_id))
        .columns(&rows, |(_, visit)| (visit.node.as_deref(), visit.user.as_deref()))
        .columns(&rows, |(_, visit)| (visit.task.map(|task| task.0), visit.rolled_back))
        .bind(packed(rows.iter().map(|(_, visit)| &visit.moved))?);
        let rolled_back = self.each(|step| &step.rolled_back);
        let mark = sql("
            UPDATE history h SET rolled_back = true, moved = coalesce(r.moved, h.moved)
            FROM (SELECT unnest($1), unnest($2), unnest($3)) AS r(instance_id, id, moved)
            WHERE (h.instance_id, h.id) = (r.instance_id, r.id)")
        .columns(&rolled_back, |(one, (visit, _))| (one.id.0, visit.0))
        .bind(packed(rolled_back.iter().map(|(_, (_, moved))| moved))?);
        execute_all(connection, [append, mark]).await
    }

    async fn append_comments(&self, connection: &Connection) -> Result<()> {
        sql("
            INSERT INTO comments (instance_id, task_id, person, content, created_at)
            SELECT unnest($1), unnest($2), unnest($3), unnest($4), $5")
        .columns(&self.commented, |(instance, task, _)| (instance.0, task.map(|task| task.0)))
        .columns(&self.commented, |(.., comment)| (&comment.person, &comment.content))
        .bind(self.now)
        .execute_if_any(connection)
        .await
    }
}

fn packed<'m>(moves: impl Iterator<Item = &'m Option<Box<Move>>>) -> Result<Vec<Option<Vec<u8>>>> {
    moves.map(|moved| Ok(moved.as_ref().map(rmp_serde::to_vec_named).transpose()?)).collect()
}
