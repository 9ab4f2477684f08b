//! A set of numbers that stays small while its members are mostly consecutive.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Ascending, disjoint runs, each from its first member to one past its last.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct IdSet(Vec<(i64, i64)>);

impl IdSet {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, id: i64) -> bool {
        self.0.get(self.run_from(id)).is_some_and(|&(first, _)| first <= id)
    }

    pub fn insert(&mut self, id: i64) {
        if self.contains(id) {
            return;
        }
        let at = self.run_from(id);
        let joins_previous = at > 0 && self.0[at - 1].1 == id;
        let joins_next = self.0.get(at).is_some_and(|&(first, _)| first == id + 1);
        match (joins_previous, joins_next) {
            (true, true) => self.0[at - 1].1 = self.0.remove(at).1,
            (true, false) => self.0[at - 1].1 += 1,
            (false, true) => self.0[at].0 = id,
            (false, false) => self.0.insert(at, (id, id + 1)),
        }
    }

    pub fn remove(&mut self, id: i64) {
        if self.contains(id) {
            let at = self.run_from(id);
            let (first, end) = self.0[at];
            self.0.splice(at..=at, [(first, id), (id + 1, end)].into_iter().filter(|run| run.0 < run.1));
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = i64> + Clone {
        self.0.iter().flat_map(|&(first, end)| first..end)
    }

    pub fn within(&self, range: Range<i64>) -> impl Iterator<Item = i64> + '_ {
        self.0[self.run_from(range.start)..]
            .iter()
            .take_while(move |&&(first, _)| first < range.end)
            .flat_map(move |&(first, end)| first.max(range.start)..end.min(range.end))
    }

    /// The place of the first run that ends after `id`.
    fn run_from(&self, id: i64) -> usize {
        self.0.partition_point(|&(_, end)| end <= id)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::IdSet;

    #[test]
    fn agrees_with_a_plain_set() {
        let (mut set, mut plain) = (IdSet::default(), BTreeSet::new());
        for round in 0..2_000_i64 {
            let id = round * round / 7 % 41;
            if round % 5 < 3 {
                set.insert(id);
                plain.insert(id);
            } else {
                set.remove(id);
                plain.remove(&id);
            }
            assert!(set.iter().eq(plain.iter().copied()));
            assert!(set.within(10..20).eq(plain.range(10..20).copied()));
            assert!(set.0.windows(2).all(|pair| pair[0].1 < pair[1].0), "runs must stay merged");
        }
    }
}
