//! What a file shows of the engine that it was written for.

use crate::time::Weekdays;

/// Camunda's first release that reads cron expressions as Spring does.
const FIRST_WITH_SPRING_CRON: (u32, u32) = (7, 24);

#[derive(Default)]
pub struct Origin {
    /// The Camunda Modeler's `executionPlatformVersion`.
    platform_version: Option<(u32, u32)>,
    /// It names Activiti, Flowable, or Camunda before version 7.
    names_quartz_engine: bool,
    /// It names an engine whose cron depends on the release.
    names_other_engine: bool,
}

impl Origin {
    pub(super) fn note_namespace(&mut self, uri: &str) {
        let is_of = |sites: &[&str]| sites.iter().any(|site| uri.contains(site));
        self.names_quartz_engine |= is_of(&["activiti.org/", "flowable.org/", "camunda.com/fox"]);
        self.names_other_engine |= is_of(&["camunda.org/schema/", "operaton.org/schema/"]);
    }

    pub(super) fn note_platform_version(&mut self, version: &str) {
        let mut numbers = version.trim().split('.').map(|number| number.parse().ok());
        // Versions below 7 are not Camunda 7's, but those of forks that count anew.
        self.platform_version =
            numbers.next().flatten().zip(numbers.next().flatten()).filter(|(major, _)| *major >= 7);
    }

    pub fn weekdays(&self) -> Option<Weekdays> {
        match self.platform_version {
            Some(version) if version >= FIRST_WITH_SPRING_CRON => Some(Weekdays::Spring),
            Some(_) => Some(Weekdays::Quartz),
            None => (self.names_quartz_engine && !self.names_other_engine).then_some(Weekdays::Quartz),
        }
    }
}
