//! The load value that reports carry. Nodes compute it for now, dispatchers for "after this job".

use serde::{Deserialize, Serialize};

/// A class is left only this far past its threshold, so that a node on the line doesn't flap.
const HYSTERESIS: f64 = 0.05;
/// What a machine adds at most by being fully used. It is below the default heavy threshold,
/// because a busy node that keeps up is doing what it should.
const FULL_USE: f64 = 0.7;
/// The queue wait, in seconds, that adds 1 to the load.
const FULL_WAIT: f64 = 0.5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum LoadClass {
    #[default]
    Light,
    Moderate,
    Heavy,
}

impl LoadClass {
    pub const ALL: [Self; 3] = [Self::Light, Self::Moderate, Self::Heavy];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Light => "light",
            Self::Moderate => "moderate",
            Self::Heavy => "heavy",
        }
    }
}

/// What a node measures. All but `wait` are shares from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LoadReading {
    /// The larger of CPU and memory use when the node started.
    pub start: f64,
    pub slots: f64,
    pub cpu: f64,
    pub memory: f64,
    /// How long, in seconds, work waits on the node for a slot.
    pub wait: f64,
}

/// The operator's settings that turn a reading into a value and a class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LoadScale {
    /// LL: at or below it a node is light.
    pub low: f64,
    /// HL: at or above it a node is heavy.
    pub heavy: f64,
    /// K: the weight of the dynamic load.
    pub coefficient: f64,
}

impl Default for LoadScale {
    fn default() -> Self {
        Self { low: 0.4, heavy: 0.8, coefficient: 1.0 }
    }
}

impl LoadScale {
    pub fn value(&self, reading: &LoadReading, weight: f64) -> f64 {
        let used = 0.45 * reading.slots + 0.1 * reading.cpu + 0.05 * reading.memory;
        let memory_shortage = (10.0 * (reading.memory - 0.9)).max(0.0);
        let pressure = reading.wait / FULL_WAIT + memory_shortage;
        ((0.1 * reading.start + self.coefficient * used) / weight).min(FULL_USE) + self.coefficient * pressure
    }

    /// The class of a node that was of class `before`.
    pub fn class(&self, load: f64, before: LoadClass) -> LoadClass {
        let margin = HYSTERESIS.min((self.heavy - self.low) / 2.0);
        match before {
            _ if load >= self.heavy => LoadClass::Heavy,
            _ if load <= self.low => LoadClass::Light,
            LoadClass::Heavy if load > self.heavy - margin => LoadClass::Heavy,
            LoadClass::Light if load < self.low + margin => LoadClass::Light,
            _ => LoadClass::Moderate,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::LoadClass::*;
    use super::*;

    fn class_of(reading: LoadReading, weight: f64) -> LoadClass {
        let scale = LoadScale::default();
        scale.class(scale.value(&reading, weight), Moderate)
    }

    #[test]
    fn only_waiting_work_or_lack_of_memory_makes_a_node_heavy() {
        let busy_host = LoadReading { start: 1.0, cpu: 1.0, memory: 0.9, ..Default::default() };
        let full = LoadReading { slots: 1.0, ..busy_host };
        assert_eq!(class_of(busy_host, 1.0), Light);
        assert_eq!(class_of(full, 1.0), Moderate);
        assert_eq!(class_of(full, 0.01), Moderate);
        assert_eq!(class_of(full, 4.0), Light);
        assert_eq!(class_of(LoadReading { wait: 0.4, ..full }, 4.0), Heavy);
        assert_eq!(class_of(LoadReading { memory: 0.99, ..busy_host }, 1.0), Heavy);
    }

    #[test]
    fn a_class_is_left_only_well_past_its_threshold() {
        let mut class = Light;
        let classes = [0.42, 0.46, 0.42, 0.79, 0.8, 0.77, 0.74, 0.4].map(|load| {
            class = LoadScale::default().class(load, class);
            class
        });
        assert_eq!(classes, [Light, Moderate, Moderate, Moderate, Heavy, Heavy, Moderate, Light]);
    }
}
