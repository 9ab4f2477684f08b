//! How busy the machine is, within the limits that this process runs under.

use std::num::NonZero;
use std::time::Instant;

use sysinfo::{CGroupLimits, Pid, ProcessRefreshKind, ProcessesToUpdate, System};
use weir_protocol::LoadReading;

pub fn host_name() -> Option<String> {
    System::host_name().ok()
}

pub struct Machine {
    system: System,
    process: Pid,
    /// Processor time used so far, in milliseconds, and when that was read.
    used: (u64, Instant),
    start: Option<f64>,
}

impl Machine {
    /// Takes a first reading, which is the start load.
    pub async fn new() -> Result<Self, sysinfo::Error> {
        let process = sysinfo::get_current_pid()?;
        let mut machine = Self { system: System::new()?, process, used: (0, Instant::now()), start: None };
        machine.read();
        // Processor use is the difference between two readings.
        tokio::time::sleep(sysinfo::MINIMUM_CPU_UPDATE_INTERVAL).await;
        let first = machine.read();
        machine.start = Some(first.cpu.max(first.memory));
        Ok(machine)
    }

    /// Processor use is the average since the last call.
    pub fn read(&mut self) -> LoadReading {
        self.system.refresh_cpu_usage();
        self.system.refresh_memory();
        let (own, figures) = ([self.process], ProcessRefreshKind::nothing().without_tasks().with_cpu());
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&own), false, figures);
        let process = self.system.process(self.process);
        let (used, limits) =
            process.map_or((0, None), |own| (own.accumulated_cpu_time(), own.cgroup_limits()));

        // This count follows the cgroup's quota. A process can use up its quota while the host is idle.
        let allowed = std::thread::available_parallelism().map_or(1, NonZero::get) as f64;
        let (before, since) = std::mem::replace(&mut self.used, (used, Instant::now()));
        let of_quota = used.saturating_sub(before) as f64 / 1000.0 / since.elapsed().as_secs_f64() / allowed;
        let memory = memory_share(self.system.available_memory(), self.system.total_memory(), limits);
        let cpu = self.cores_share().max(of_quota).min(1.0);
        LoadReading { start: self.start.unwrap_or_default(), cpu, memory, ..LoadReading::default() }
    }

    /// The use, by anyone, of the cores that this process may run on.
    fn cores_share(&self) -> f64 {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let allowed = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:"));
        let cores = self.system.cpus().iter().enumerate();
        let ours = cores.filter(|(index, _)| allowed.is_none_or(|list| lists_core(list, *index)));
        let shares: Vec<f64> = ours.map(|(_, core)| f64::from(core.usage()) / 100.0).collect();
        shares.iter().sum::<f64>() / shares.len().max(1) as f64
    }
}

/// Whether a list such as `0-3,8` holds the core.
fn lists_core(list: &str, core: usize) -> bool {
    list.trim().split(',').any(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        matches!((first.parse(), last.parse()), (Ok(first), Ok(last)) if (first..=last).contains(&core))
    })
}

/// Page cache doesn't count: a cgroup fills its limit with it and gives it back on demand.
fn memory_share(available: u64, total: u64, cgroup: Option<CGroupLimits>) -> f64 {
    let share = |used: u64, total: u64| (used as f64 / total.max(1) as f64).min(1.0);
    let of_cgroup = cgroup.map_or(0.0, |limits| share(limits.rss, limits.total_memory));
    share(total.saturating_sub(available), total).max(of_cgroup)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tighter_of_host_and_cgroup_memory_counts() {
        let cgroup = |rss| Some(CGroupLimits { total_memory: 100, free_memory: 0, free_swap: 0, rss });
        assert_eq!(memory_share(750, 1000, None), 0.25);
        assert_eq!(memory_share(750, 1000, cgroup(10)), 0.25);
        assert_eq!(memory_share(750, 1000, cgroup(95)), 0.95);
    }

    #[test]
    fn core_lists_hold_ranges_and_single_cores() {
        let cores: Vec<usize> = (0..12).filter(|core| lists_core("\t0-2,7,9-10", *core)).collect();
        assert_eq!(cores, [0, 1, 2, 7, 9, 10]);
    }

    #[tokio::test]
    async fn readings_are_shares_of_the_real_machine() {
        let reading = Machine::new().await.unwrap().read();
        assert!(reading.memory > 0.0 && reading.start > 0.0);
        assert!([reading.start, reading.cpu, reading.memory].iter().all(|share| (0.0..=1.0).contains(share)));
    }
}
