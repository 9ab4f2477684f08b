//! Writes what searches find instances, tasks and incidents by.

use futures_util::future::try_join3;

use super::writes::{Stepped, Writes, delete};
use crate::Result;
use crate::search::Mark;
use crate::search::keywords::Document;
use crate::sql::{Connection, Statement, execute_all, sql};

impl Writes<'_> {
    pub(super) async fn write_search(&self, connection: &Connection) -> Result<()> {
        try_join3(self.mark_steps(connection), self.mark_people(connection), self.write_keywords(connection))
            .await
            .map(drop)
    }

    async fn mark_steps(&self, connection: &Connection) -> Result<()> {
        let changes = self.each(|step| &step.index.waiting).into_iter();
        let (arrived, left): (Vec<_>, Vec<_>) = changes
            .map(|(one, (element, by))| (one, Mark::Step(element).text(), *by))
            .partition(|row| row.2 > 0);
        let arrive = sql("
            INSERT INTO marks AS m (tenant, mark, started_at, instance_id, count)
            SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5)
            ON CONFLICT (tenant, mark, started_at, instance_id) DO UPDATE SET count = m.count + excluded.count");
        let leave = sql("
            WITH found AS (
                SELECT m.ctid, m.count + n.change AS count
                FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5))
                     AS n(tenant, mark, started_at, instance_id, change)
                JOIN marks m ON m.mark = ANY(ARRAY[n.mark])
                    AND (m.tenant, m.started_at, m.instance_id) = (n.tenant, n.started_at, n.instance_id)),
            emptied AS (DELETE FROM marks WHERE ctid = ANY(ARRAY(SELECT ctid FROM found WHERE count <= 0)))
            UPDATE marks SET count = found.count FROM found WHERE marks.ctid = found.ctid AND found.count > 0");
        execute_all(connection, [arrive.marks(&arrived), leave.marks(&left)]).await
    }

    async fn mark_people(&self, connection: &Connection) -> Result<()> {
        let mut rows = Vec::new();
        for one in &self.stepped {
            let assignees = one.step.tasks.put.iter().map(|task| &task.assignee);
            let completers = one.step.visits.iter().map(|visit| &visit.user);
            let people = one.start.map(|start| &start.user).into_iter().chain(assignees).chain(completers);
            rows.extend(people.flatten().map(|person| (one, Mark::Person(person).text(), 1)));
        }
        sql("
            INSERT INTO marks (tenant, mark, started_at, instance_id, count)
            SELECT unnest($1), unnest($2), unnest($3), unnest($4), unnest($5)
            ON CONFLICT DO NOTHING")
        .marks(&rows)
        .execute_if_any(connection)
        .await
    }

    async fn write_keywords(&self, connection: &Connection) -> Result<()> {
        let (mut rows, mut closed) = (Vec::new(), Vec::new());
        for one in &self.stepped {
            let step = &one.step;
            for (id, texts) in [(0, &step.index.texts), (-1, &step.index.readable_texts)] {
                rows.extend(
                    texts.iter().map(|texts| (one, id, Document::of(texts.iter().map(String::as_str)))),
                );
            }
            for task in &step.tasks.put {
                let texts = task.name.as_deref().into_iter().chain(task.description.as_deref());
                rows.push((one, task.id.0, Document::of(texts)));
            }
            rows.extend(
                step.incidents.put.iter().map(|it| (one, it.id.0, Document::of([it.message.as_str()]))),
            );
            closed.extend(step.tasks.removed.iter().map(|task| (one, &task.0)));
            closed.extend(step.incidents.removed.iter().map(|incident| (one, &incident.0)));
        }
        rows.retain(|(one, _, document)| one.start.is_none() || !document.words.is_empty());
        let put = sql("
            INSERT INTO keywords AS k (instance_id, id, content, words)
            SELECT instance_id, id, content, array_to_tsvector(string_to_array(words, ' '))
            FROM (SELECT unnest($1), unnest($2), unnest($3), unnest($4)) AS n(instance_id, id, content, words)
            ON CONFLICT (instance_id, id) DO UPDATE SET (content, words) = (excluded.content, excluded.words)
            WHERE k.content <> excluded.content")
        .columns(&rows, |(one, id, document)| (one.id.0, *id, &document.content, &document.words));
        let removed = delete(delete_from!("keywords"), &closed, |id| *id);
        execute_all(connection, [put, removed]).await
    }
}

impl<'a> Statement<'a> {
    fn marks(self, rows: &'a [(&Stepped, String, i32)]) -> Self {
        self.column(rows, |(one, ..)| one.definition.tenant.as_str())
            .columns(rows, |(one, mark, count)| (mark, one.started_at, one.id.0, *count))
    }
}
