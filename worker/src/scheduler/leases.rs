//! Which leases a node has received. Each placement of a job on a node has the next lease number.

use std::collections::BTreeSet;

/// Leases arrive in order from one dispatcher, and nearly so from several.
#[derive(Debug, Default)]
pub struct Leases {
    through: i64,
    ahead: BTreeSet<i64>,
}

impl Leases {
    /// False for a lease that arrived before or was given up.
    pub fn admit(&mut self, lease: i64) -> bool {
        if lease == self.through + 1 {
            self.give_up_through(lease);
            return true;
        }
        lease > self.through && self.ahead.insert(lease)
    }

    /// Stops waiting for the leases up to this one.
    pub fn give_up_through(&mut self, lease: i64) {
        self.through = self.through.max(lease);
        while let Some(&next) = self.ahead.first().filter(|&&next| next <= self.through + 1) {
            self.through = self.through.max(next);
            self.ahead.pop_first();
        }
    }

    /// No lease up to this one is still awaited.
    pub fn through(&self) -> i64 {
        self.through
    }

    pub fn has_gaps(&self) -> bool {
        !self.ahead.is_empty()
    }

    /// How many leases have arrived or were given up.
    pub fn count(&self) -> i64 {
        self.through + self.ahead.len() as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lease_is_admitted_once_in_any_order() {
        let mut leases = Leases::default();
        let admitted = [1, 3, 3, 1, 0, 4, 2, 4].map(|lease| leases.admit(lease));
        assert_eq!(admitted, [true, true, false, false, false, true, true, false]);
        assert_eq!((leases.through(), leases.count()), (4, 4));
    }

    #[test]
    fn a_lease_that_was_given_up_is_refused_when_it_comes_late() {
        let mut leases = Leases::default();
        assert!(leases.admit(2) && leases.admit(4) && leases.admit(6));
        leases.give_up_through(3);
        assert_eq!((leases.through(), leases.count()), (4, 5));
        assert!(!leases.admit(1) && leases.admit(5));
    }
}
