//! The limits on the size of a tree of instances.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;
use weir_store::instances::trees::{self, Lineage, Origin};
use weir_store::{Connection, Result};

/// Running instances in one tree.
const MAX_RUNNING: i64 = 1_000_000;
/// Those of them whose process also occurs above them, and the starts that its signals have yet to make.
/// Only recursion grows without end, so its limit is the lower one.
const MAX_RECURSIVE: i64 = 100_000;
/// A count holds for this long, and for ten times as long as it took. Other relays add to it unseen.
const COUNT_HOLDS: Duration = Duration::from_secs(1);

/// An instance that starts others.
pub(super) struct Starter {
    /// Of the instances that it starts.
    pub origin: Origin,
    /// It is not the root, which the limits of one instance hold in check.
    is_nested: bool,
    is_recursive: bool,
}

/// The sizes of a tenant's growing trees, by their roots.
#[derive(Default)]
pub(super) struct Trees(HashMap<i64, Size>);

struct Size {
    running: i64,
    recursive: i64,
    /// Starts allowed since the count.
    added: i64,
    holds_until: Instant,
}

impl Size {
    /// A start is refused only by a count, so one that the additions may have overtaken is repeated.
    fn is_current(&self, now: Instant) -> bool {
        let may_have_passed = |count, limit| count <= limit && count + self.added > limit;
        now < self.holds_until
            && !may_have_passed(self.running, MAX_RUNNING)
            && !may_have_passed(self.recursive, MAX_RECURSIVE)
    }
}

impl Trees {
    /// Looks up these instances, and counts their trees where that is due.
    pub(super) async fn starters(
        &mut self,
        connection: &Connection,
        instances: &[i64],
    ) -> Result<HashMap<i64, Starter>> {
        let rows = trees::lineages(connection, instances).await?;
        let began = Instant::now();
        self.0.retain(|_, size| size.is_current(began));
        let mut roots: Vec<i64> =
            rows.iter().filter_map(|row| row.1).filter(|root| !self.0.contains_key(root)).collect();
        roots.sort_unstable();
        roots.dedup();
        let sizes = trees::sizes(connection, &roots).await?;
        let holds_until = began + COUNT_HOLDS + began.elapsed() * 10;
        let size = |(root, running, recursive)| (root, Size { running, recursive, added: 0, holds_until });
        self.0.extend(sizes.into_iter().map(size));

        let starter = |(id, root, definition, mut ancestors): Lineage| {
            let is_recursive = ancestors.contains(&definition);
            ancestors.extend((!is_recursive).then_some(definition));
            let origin = Origin { root: root.unwrap_or(id), ancestors };
            (id, Starter { origin, is_nested: root.is_some(), is_recursive })
        };
        Ok(rows.into_iter().map(starter).collect())
    }

    /// Allows one more start, or says which limit forbids it.
    pub(super) fn admit(&mut self, starter: &Starter) -> Result<(), String> {
        let root = starter.origin.root;
        let Some(size) = self.0.get_mut(&root).filter(|_| starter.is_nested) else { return Ok(()) };
        if starter.is_recursive && size.recursive > MAX_RECURSIVE {
            return Err(format!(
                "the tree of instance {root} has more than {MAX_RECURSIVE} instances of processes that start themselves; \
                 make sure that the recursion ends"
            ));
        }
        if size.running > MAX_RUNNING {
            return Err(format!(
                "the tree of instance {root} has more than {MAX_RUNNING} running instances; retry when some have ended"
            ));
        }
        size.added += 1;
        Ok(())
    }
}
