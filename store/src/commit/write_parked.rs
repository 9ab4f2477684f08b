//! What a batch does about the parked rows of the instances that it has locked.

use weir_engine::{InstanceId, Sent};

use super::unreadable::cancels;
use super::writes::{Stepped, Writes};
use crate::sql::Connection;
use crate::{Result, parked};

impl Writes<'_> {
    /// Comes before the other writes, so that an incident closes before its instance ends.
    pub(super) async fn release_parked(&self, connection: &Connection) -> Result<()> {
        parked::unpark(connection, &self.retried).await?;
        parked::release(connection, &Vec::from_iter(self.released())).await
    }

    pub(super) async fn settle_parked(&self, connection: &Connection) -> Result<()> {
        let running: Vec<&Stepped> = self.stepped_with_parked().filter(|one| !one.has_ended()).collect();
        let mut given_up = Vec::new();
        for one in &running {
            given_up.extend(one.step.sent.iter().filter_map(|sent| match sent {
                Sent::ToCalled { call, command } if cancels(command) => Some((one.id, *call)),
                _ => None,
            }));
        }
        parked::settle(connection, &Vec::from_iter(running.iter().map(|one| one.id)), &given_up).await
    }

    fn released(&self) -> impl Iterator<Item = InstanceId> {
        self.stepped_with_parked().filter(|one| one.has_ended()).map(|one| one.id)
    }

    fn stepped_with_parked(&self) -> impl Iterator<Item = &Stepped<'_>> {
        self.stepped.iter().filter(|one| self.with_parked.contains(&one.id))
    }
}
