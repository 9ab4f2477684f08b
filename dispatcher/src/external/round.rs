//! One round at the desk: a page of each queue that somebody is looking at, then a statement
//! that locks what they chose, and one that reads it.

use std::collections::{BTreeSet, HashMap, HashSet};

use weir_engine::{InstanceId, Selection, Variables};
use weir_runtime::NotificationHub;
use weir_store::external::{Claim, Peek, Seen};
use weir_store::{Store, StoreError};

use super::desk::unlock_soon;
use super::fetch::{Filter, Topic, Waiter};

const LARGEST_PAGE: usize = 1_000;
/// A filter may pass over many jobs for each that it takes.
const FILTERED_PAGE: usize = 256;
/// How large jobs' variables are is known only once they are read.
const JOBS_AT_ONCE: usize = 128;

/// A waiter and one of its topics, by their indexes.
#[derive(Clone, Copy)]
struct Reader(usize, usize);

struct Page {
    peek: Peek,
    limit: usize,
    readers: Vec<Reader>,
}

struct Pick<'a> {
    reader: Reader,
    page: usize,
    job: &'a Seen,
}

/// Returns whether it locked nothing only because others were quicker.
pub(super) async fn run(
    store: &Store,
    hub: &NotificationHub,
    waiters: &mut [Waiter],
) -> Result<bool, StoreError> {
    let pages = pages(waiters);
    let seen =
        store.peek_external(&pages.iter().map(|page| (&page.peek, page.limit)).collect::<Vec<_>>()).await?;
    let variables = filtered_variables(store, waiters, &pages, &seen).await?;
    let (picks, mut open) = choose(waiters, &pages, &seen, &variables);
    let has_picks: Vec<bool> = open.iter().map(|count| *count > 0).collect();

    let mut has_locked = false;
    for picks in picks.chunks(JOBS_AT_ONCE) {
        let picks: Vec<&Pick> = picks.iter().filter(|pick| waiters[pick.reader.0].room() > 0).collect();
        for pick in hand_out(store, hub, waiters, picks).await? {
            open[pick.page] -= 1;
            has_locked = true;
        }
    }

    for (index, (page, jobs)) in pages.iter().zip(&seen).enumerate() {
        // A full page may end among the jobs of one instance, which a cursor can't tell apart.
        let cursor = match jobs.get(page.limit - 1) {
            _ if open[index] > 0 => Some(page.peek.after),
            Some(_) if has_picks[index] => Some(page.peek.after),
            last => last.map(|job| job.position),
        };
        page.readers.iter().for_each(|reader| waiters[reader.0].advance(reader.1, cursor));
    }
    Ok(!has_locked && !picks.is_empty())
}

/// Returns the picks that it could lock.
async fn hand_out<'p, 'a>(
    store: &Store,
    hub: &NotificationHub,
    waiters: &mut [Waiter],
    picks: Vec<&'p Pick<'a>>,
) -> Result<Vec<&'p Pick<'a>>, StoreError> {
    let claim = |Pick { reader, job, .. }: &Pick| Claim {
        instance: job.instance,
        job: job.job,
        worker: &waiters[reader.0].fetch.worker,
        user: &waiters[reader.0].fetch.user,
        duration: reader.topic(waiters).lock,
    };
    let ends = store.lock_jobs(&picks.iter().copied().map(claim).collect::<Vec<_>>()).await?;
    let locked: Vec<_> =
        picks.into_iter().zip(ends).filter_map(|(pick, until)| Some((pick, until?))).collect();
    let wanted: Vec<_> = (locked.iter())
        .map(|(Pick { reader, job, .. }, _)| (job.instance, job.job.0, &reader.topic(waiters).selection))
        .collect();
    let read = store.read_work(&wanted).await.inspect_err(|_| {
        unlock_soon(store, hub, locked.iter().map(|(pick, _)| (pick.job.instance, pick.job.job)).collect());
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
    let mut by_peek: HashMap<Peek, Vec<Reader>> = HashMap::new();
    for (index, waiter) in waiters.iter().enumerate().filter(|(_, waiter)| waiter.is_looking()) {
        let fetch = &waiter.fetch;
        for (place, (topic, cursor)) in fetch.topics.iter().zip(&waiter.cursors).enumerate() {
            if let Some(after) = *cursor {
                let (tenant, job_type) = (fetch.tenant.clone(), topic.job_type.clone());
                let peek = Peek { tenant, job_type, order: fetch.order, after };
                by_peek.entry(peek).or_default().push(Reader(index, place));
            }
        }
    }
    let page = |(peek, readers): (Peek, Vec<Reader>)| {
        let is_filtered = readers.iter().any(|reader| reader.topic(waiters).filter != Filter::default());
        let room: usize = readers.iter().map(|reader| waiters[reader.0].room()).sum();
        Page { peek, limit: room.clamp(if is_filtered { FILTERED_PAGE } else { 1 }, LARGEST_PAGE), readers }
    };
    let mut pages: Vec<Page> = by_peek.into_iter().map(page).collect();
    pages.sort_by_key(|page| page.readers[0].0);
    pages
}

/// The process variables that filters ask about, of the instances on their pages.
async fn filtered_variables(
    store: &Store,
    waiters: &[Waiter],
    pages: &[Page],
    seen: &[Vec<Seen>],
) -> Result<HashMap<InstanceId, Variables>, StoreError> {
    let (mut names, mut instances) = (BTreeSet::new(), BTreeSet::new());
    for (page, jobs) in pages.iter().zip(seen) {
        let mut asked =
            page.readers.iter().flat_map(|it| it.topic(waiters).filter.any_variable.keys()).peekable();
        if asked.peek().is_some() {
            names.extend(asked);
            instances.extend(jobs.iter().map(|job| job.instance));
        }
    }
    let selection = Selection { names: Some(names.into_iter().cloned().collect()), own_only: true };
    let wanted: Vec<_> = instances.iter().map(|instance| (*instance, None, &selection)).collect();
    let read = store.read_variables(&wanted).await?;
    Ok(instances
        .into_iter()
        .zip(read)
        .filter_map(|(instance, variables)| Some((instance, variables?)))
        .collect())
}

/// Offers each job to the reader who has waited longest. Also counts, for each page, the jobs that
/// somebody wants: until those are locked, the page is not done with.
fn choose<'a>(
    waiters: &[Waiter],
    pages: &[Page],
    seen: &'a [Vec<Seen>],
    variables: &HashMap<InstanceId, Variables>,
) -> (Vec<Pick<'a>>, Vec<usize>) {
    let (mut picks, mut wanted, mut taken) = (Vec::new(), vec![0; pages.len()], HashSet::new());
    for (index, (page, jobs)) in pages.iter().zip(seen).enumerate() {
        let mut hungry: Vec<_> =
            page.readers.iter().map(|reader| (*reader, waiters[reader.0].room())).collect();
        for job in jobs {
            let fits = |(reader, _): &(Reader, _)| {
                reader.topic(waiters).filter.admits(job, variables.get(&job.instance))
            };
            let Some(place) = hungry.iter().position(fits) else { continue };
            wanted[index] += 1;
            if taken.insert((job.instance, job.job)) {
                picks.push(Pick { reader: hungry[place].0, page: index, job });
                hungry[place].1 -= 1;
                if hungry[place].1 == 0 {
                    hungry.remove(place);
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
