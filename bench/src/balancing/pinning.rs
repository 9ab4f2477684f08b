//! Starting processes that may use only one core.

/// Calls `spawn` while this thread is held to the nth of its cores, which a child inherits.
#[cfg(target_os = "linux")]
pub fn on_core<T>(nth: usize, spawn: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    use anyhow::Context;
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let allowed = sched_getaffinity(None)?;
    let mut only = CpuSet::new();
    only.set((0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).nth(nth).context("too few cores")?);
    sched_setaffinity(None, &only)?;
    let spawned = spawn();
    sched_setaffinity(None, &allowed)?;
    spawned
}

#[cfg(not(target_os = "linux"))]
pub fn on_core<T>(_: usize, _: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    anyhow::bail!("only Linux can pin a process to a core")
}
