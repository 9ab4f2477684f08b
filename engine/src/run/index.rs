//! Collects what a step changes in the search index.

use std::collections::BTreeSet;
use std::sync::Arc;

use bpmn_defs::Json;
use serde_json::Value;

use super::Run;
use crate::state::{TokenId, Wait};
use crate::types::{Index, TaskId};

#[derive(Default)]
pub(crate) struct Indexer {
    arrivals: Vec<(Arc<str>, i32)>,
    pub texts_changed: bool,
    created_tasks: Vec<TaskId>,
}

impl Run<'_> {
    /// Counts a wait that begins (1) or ends (-1). Jobs are too many and too brief to count.
    pub(super) fn index_wait(&mut self, id: TokenId, wait: &Wait, by: i32) {
        let counts = match wait {
            Wait::Job(_) => false,
            Wait::Events | Wait::Code { .. } | Wait::Attempt => true,
            other => other.is_outward(),
        };
        if let Some(element) = self.element(id).filter(|_| counts && !self.state.tokens[id].is_auxiliary()) {
            self.indexer.arrivals.push((element.id.clone(), by));
        }
        if let (Wait::Task(task), Some(visit)) = (wait, &mut self.state.tokens[id].visit)
            && visit.task.replace(*task).is_none()
        {
            self.indexer.created_tasks.push(*task);
        }
    }

    /// Call it before the variable is set to `value`, or removed.
    pub(super) fn index_variable(&mut self, scope: TokenId, name: &str, value: Option<&Json>) {
        if scope == TokenId::ROOT {
            let old = self.state.tokens[scope].locals.small().get(name);
            self.indexer.texts_changed |= old != value && old.into_iter().chain(value).any(has_text);
        }
    }

    pub(super) fn index(&mut self) -> Index {
        let Indexer { mut arrivals, texts_changed, created_tasks } = std::mem::take(&mut self.indexer);
        arrivals.sort_unstable();
        let net = |same: &[(Arc<str>, i32)]| (same[0].0.clone(), same.iter().map(|(_, by)| by).sum());
        let waiting = arrivals.chunk_by(|one, other| one.0 == other.0).map(net).filter(|(_, by)| *by != 0);
        let unreadable =
            Some(&self.process.unreadable_variables).filter(|names| texts_changed && !names.is_empty());
        Index {
            waiting: waiting.collect(),
            texts: texts_changed.then(|| self.texts(&BTreeSet::new())),
            readable_texts: unreadable.map(|names| self.texts(names)),
            created_tasks,
        }
    }

    fn texts(&self, left_out: &BTreeSet<String>) -> Vec<String> {
        let variables = self.state.tokens[TokenId::ROOT].locals.small().iter();
        let variables = variables.filter(|(name, value)| has_text(value) && !left_out.contains(*name));
        let mut values: Vec<Value> = variables.filter_map(|(_, value)| value.parse().ok()).collect();
        let mut texts: Vec<String> =
            self.state.head.business_key.iter().chain(&self.process.name).cloned().collect();
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => texts.push(text),
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.into_values()),
                _ => {}
            }
        }
        texts
    }
}

fn has_text(value: &Json) -> bool {
    value.as_str().contains('"')
}
