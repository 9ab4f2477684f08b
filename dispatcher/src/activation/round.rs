//! One round of activation: a page of each queue that somebody is looking at, then a statement that locks what
//! they chose, and one that reads it.

use std::collections::{BTreeSet, HashMap, HashSet};

use weir_engine::{InstanceId, JobId, Selection};
use weir_protocol::Queue;
use weir_runtime::Runtime;
use weir_runtime::repository::{FoundWork, Repository};
use weir_store::Result;
use weir_store::jobs::{self, Claim, PageStart, ReadyJob};

use super::fetch::{FilteredInstance, Topic, Waiter};

const LARGEST_PAGE: usize = 1_000;
/// A filter may pass over many jobs for each that it takes.
const FILTERED_PAGE: usize = 256;
/// How large jobs' variables are is known only once they are read.
const JOBS_AT_ONCE: usize = 128;

/// A waiter and one of its topics, by their indexes.
#[derive(Clone, Copy)]
struct Reader(usize, usize);

struct Page {
    start: PageStart,
    limit: usize,
    is_filtered: bool,
    readers: Vec<Reader>,
}

struct Pick<'a> {
    reader: Reader,
    page: usize,
    job: &'a ReadyJob,
}

/// Returns whether it locked nothing only because others were quicker.
pub(super) async fn run(runtime: &Runtime, waiters: &mut [Waiter]) -> Result<bool> {
    let pages = pages(waiters);
    let starts = Vec::from_iter(pages.iter().map(|page| (page.start.clone(), page.limit)));
    let mut seen: Vec<Vec<ReadyJob>> = vec![Vec::new(); pages.len()];
    for job in jobs::peek(&*runtime.store.job_path().await?, &starts).await? {
        seen[job.page].push(job);
    }
    let instances = filtered_instances(&runtime.repository, waiters, &pages, &seen).await?;
    let (picks, mut open) = choose(waiters, &pages, &seen, &instances);
    let has_picks: Vec<bool> = open.iter().map(|count| *count > 0).collect();

    let mut has_locked = false;
    for picks in picks.chunks(JOBS_AT_ONCE) {
        let picks: Vec<&Pick> = picks.iter().filter(|pick| waiters[pick.reader.0].room() > 0).collect();
        for pick in hand_out(runtime, waiters, picks).await? {
            open[pick.page] -= 1;
            has_locked = true;
        }
    }

    for (index, (page, jobs)) in pages.iter().zip(&seen).enumerate() {
        // A full page may end among the jobs of one instance, which a cursor can't tell apart.
        let cursor = match jobs.get(page.limit - 1) {
            _ if open[index] > 0 => Some(page.start.after),
            Some(_) if has_picks[index] => Some(page.start.after),
            last => last.map(|job| job.position),
        };
        page.readers.iter().for_each(|reader| waiters[reader.0].advance(reader.1, cursor));
    }
    Ok(!has_locked && !picks.is_empty())
}

/// Returns the picks that it could lock.
async fn hand_out<'p, 'a>(
    runtime: &Runtime,
    waiters: &mut [Waiter],
    picks: Vec<&'p Pick<'a>>,
) -> Result<Vec<&'p Pick<'a>>> {
    let claim = |Pick { reader, job, .. }: &Pick| Claim {
        instance: job.instance,
        job: job.job,
        worker: &waiters[reader.0].fetch.worker,
        user: &waiters[reader.0].fetch.user,
        duration: reader.topic(waiters).lock,
    };
    let ends = runtime.store.lock_jobs(&picks.iter().copied().map(claim).collect::<Vec<_>>()).await?;
    let locked: Vec<_> =
        picks.into_iter().zip(ends).filter_map(|(pick, until)| Some((pick, until?))).collect();
    let wanted: Vec<_> = (locked.iter())
        .map(|(Pick { reader, job, .. }, _)| (job.instance, job.job.0, &reader.topic(waiters).selection))
        .collect();
    let read = runtime.repository.read_work(&wanted).await.inspect_err(|_| {
        unlock_soon(runtime, locked.iter().map(|(pick, _)| (pick.job.instance, pick.job.job)).collect());
    })?;
    for (&(pick, until), work) in locked.iter().zip(read) {
        work.into_iter().for_each(|work| waiters[pick.reader.0].take(work, until));
    }
    Ok(locked.into_iter().map(|(pick, _)| pick).collect())
}

impl Reader {
    fn topic(self, waiters: &[Waiter]) -> &Topic {
        &waiters[self.0].fetch.topics[self.1]
    }
}

fn pages(waiters: &[Waiter]) -> Vec<Page> {
    let mut by_start: HashMap<PageStart, Vec<Reader>> = HashMap::new();
    for (index, waiter) in waiters.iter().enumerate().filter(|(_, waiter)| waiter.is_looking()) {
        let fetch = &waiter.fetch;
        for (place, (topic, cursor)) in fetch.topics.iter().zip(&waiter.cursors).enumerate() {
            if let Some(after) = *cursor {
                let queue = Queue { job_type: topic.job_type.clone(), tenant: fetch.tenant.clone() };
                let start = PageStart { queue, order: fetch.order, after };
                by_start.entry(start).or_default().push(Reader(index, place));
            }
        }
    }
    let page = |(start, readers): (PageStart, Vec<Reader>)| {
        let is_filtered = readers.iter().any(|reader| !reader.topic(waiters).filter.is_empty());
        let room: usize = readers.iter().map(|reader| waiters[reader.0].room()).sum();
        let limit = room.clamp(if is_filtered { FILTERED_PAGE } else { 1 }, LARGEST_PAGE);
        Page { start, is_filtered, limit, readers }
    };
    let mut pages: Vec<Page> = by_start.into_iter().map(page).collect();
    pages.sort_by_key(|page| page.readers[0].0);
    pages
}

/// The instances on the pages that somebody reads through a filter.
async fn filtered_instances(
    repository: &Repository,
    waiters: &[Waiter],
    pages: &[Page],
    seen: &[Vec<ReadyJob>],
) -> Result<HashMap<InstanceId, FilteredInstance>> {
    let (mut ids, mut names, mut with_variables) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    for (page, jobs) in pages.iter().zip(seen).filter(|(page, _)| page.is_filtered) {
        ids.extend(jobs.iter().map(|job| job.instance));
        let mut asked =
            page.readers.iter().flat_map(|it| it.topic(waiters).filter.any_variable.keys()).peekable();
        with_variables.extend(jobs.iter().map(|job| job.instance).filter(|_| asked.peek().is_some()));
        names.extend(asked);
    }
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let selection = Selection { names: Some(names.into_iter().cloned().collect()), own_only: true };
    let wanted: Vec<_> = with_variables.iter().map(|instance| (*instance, None, &selection)).collect();
    let mut read: HashMap<_, _> =
        with_variables.into_iter().zip(repository.read_variables(&wanted).await?).collect();
    let described = repository.describe(&*repository.store.job_path().await?, &ids).await?;
    let instances = described.into_iter().map(|(id, (definition, summary))| {
        let variables = read.remove(&id).flatten().unwrap_or_default();
        (id, FilteredInstance { definition, business_key: summary.business_key, variables })
    });
    Ok(instances.collect())
}

/// Offers each job to the reader who has waited longest. Also counts, for each page, the jobs that
/// somebody wants: until those are locked, the page is not done with.
fn choose<'a>(
    waiters: &[Waiter],
    pages: &[Page],
    seen: &'a [Vec<ReadyJob>],
    instances: &HashMap<InstanceId, FilteredInstance>,
) -> (Vec<Pick<'a>>, Vec<usize>) {
    let (mut picks, mut wanted, mut taken) = (Vec::new(), vec![0; pages.len()], HashSet::new());
    for (index, (page, jobs)) in pages.iter().zip(seen).enumerate() {
        let mut with_room: Vec<_> =
            page.readers.iter().map(|reader| (*reader, waiters[reader.0].room())).collect();
        for job in jobs {
            let fits = |(reader, _): &(Reader, _)| {
                let filter = &reader.topic(waiters).filter;
                filter.is_empty()
                    || instances.get(&job.instance).is_some_and(|instance| filter.admits(instance))
            };
            let Some(place) = with_room.iter().position(fits) else { continue };
            wanted[index] += 1;
            if taken.insert((job.instance, job.job)) {
                picks.push(Pick { reader: with_room[place].0, page: index, job });
                with_room[place].1 -= 1;
                if with_room[place].1 == 0 {
                    with_room.remove(place);
                }
            }
        }
    }
    // A waiter with several topics has picked from each, and keeps the first in its order.
    picks.sort_by_key(|pick| (pick.job.position, pick.job.job));
    let mut room: Vec<usize> = waiters.iter().map(Waiter::room).collect();
    picks.retain(|pick| room[pick.reader.0].checked_sub(1).map(|left| room[pick.reader.0] = left).is_some());
    (picks, wanted)
}

/// Unlocks jobs that won't reach their worker. If that fails, their locks expire.
pub fn give_back(runtime: &Runtime, jobs: Vec<FoundWork>) {
    unlock_soon(runtime, jobs.iter().map(|open| (open.instance, JobId(open.work.id))).collect());
}

fn unlock_soon(runtime: &Runtime, jobs: Vec<(InstanceId, JobId)>) {
    let (store, hub) = (runtime.store.clone(), runtime.hub.clone());
    tokio::spawn(async move {
        for (instance, job) in jobs {
            hub.announce(store.unlock(instance, job).await.unwrap_or_default());
        }
    });
}
