//! Reduces the rows that a step opens and closes to the changes that must be stored.

use crate::types::Changes;

/// Puts and removals in the order in which they happened. A row that exists is removed before it is
/// put again, so an id whose first entry is a put is new.
pub(crate) struct ChangeLog<T, Id>(Vec<(Id, Option<T>)>);

impl<T, Id> Default for ChangeLog<T, Id> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T, Id: Copy + Ord> ChangeLog<T, Id> {
    pub fn put(&mut self, id: Id, row: T) {
        self.0.push((id, Some(row)));
    }

    pub fn remove(&mut self, id: Id) {
        self.0.push((id, None));
    }

    pub fn net(mut self) -> Changes<T, Id> {
        self.0.sort_by_key(|(id, _)| *id);
        let mut changes = Changes::default();
        for entries in self.0.chunk_by_mut(|one, other| one.0 == other.0) {
            let (id, existed) = (entries[0].0, entries[0].1.is_none());
            match entries.last_mut().and_then(|(_, row)| row.take()) {
                Some(row) => changes.put.push(row),
                None if existed => changes.removed.push(id),
                None => {}
            }
        }
        changes
    }
}
