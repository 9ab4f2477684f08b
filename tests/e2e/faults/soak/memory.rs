//! The memory of processes, from Linux's `/proc`.

struct Status {
    id: u32,
    parent: u32,
    kibibytes: u32,
}

/// The anonymous resident mebibytes of each process with its descendants. That leaves out files and
/// Postgres's shared buffers, which every backend would count again.
pub fn of_each(processes: &[u32]) -> Vec<f64> {
    let entries = std::fs::read_dir("/proc").expect("the soak needs Linux").flatten();
    let all: Vec<Status> =
        entries.filter_map(|entry| status(entry.file_name().to_str()?.parse().ok()?)).collect();
    processes.iter().map(|&id| f64::from(with_descendants(&all, id)) / 1024.0).collect()
}

fn with_descendants(all: &[Status], id: u32) -> u32 {
    let own = all.iter().find(|it| it.id == id).expect("the process still runs").kibibytes;
    own + all.iter().filter(|it| it.parent == id).map(|child| with_descendants(all, child.id)).sum::<u32>()
}

fn status(id: u32) -> Option<Status> {
    let text = std::fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    let field =
        |name| text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok());
    Some(Status { id, parent: field("PPid:")?, kibibytes: field("RssAnon:")? })
}
