//! Turns what is due in the database into requests: timers, effects between instances, and held
//! messages whose subscriber has appeared. Every request is fenced, so any number of relays may run.

mod cleanup;
mod held;
mod outbox;
mod timers;

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use futures_util::future::try_join4;
use weir_engine::Rejection;

use crate::{CommitError, Committer, News, OnOutage, Refusal, Reply, Request, Store, StoreError};

/// Rows taken from each source per round.
const PAGE: i64 = 1_000;
/// A row that can't be committed is left alone this long, so that it doesn't hold up the rest.
const QUARANTINE: Duration = Duration::from_secs(30);

/// The row that a request came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Row {
    Timer { instance: i64, timer: i64 },
    StartTimer { definition: i32, node: i32 },
    Outbox(i64),
    HeldMessage(i64),
}

/// What a source found.
#[derive(Default)]
struct Due {
    requests: Vec<(Row, Request)>,
    /// When it has more: at once after a full page.
    again_in: Option<Duration>,
    unreadable: Vec<(Row, StoreError)>,
}

impl Due {
    /// Keeps a row that can't be read from stopping the others. An outage is no fault of the row's.
    fn set_aside(&mut self, row: Row, error: StoreError) -> Result<(), StoreError> {
        if error.is_unavailable() {
            return Err(error);
        }
        self.unreadable.push((row, error));
        Ok(())
    }
}

pub struct Relay {
    store: Store,
    committer: Committer<Row>,
    /// Rows not to read again: those in the committer, and those in quarantine.
    taken: HashSet<Row>,
    quarantined: HashMap<Row, Instant>,
}

impl Relay {
    pub fn new(store: Store) -> Self {
        let committer = Committer::new(store.clone(), OnOutage::Fail);
        Self { store, committer, taken: HashSet::new(), quarantined: HashMap::new() }
    }

    /// Commits a page of each source. `News::relay_in` says when to call again at the latest.
    pub async fn run_once(&mut self) -> Result<News, StoreError> {
        for (row, _) in self.quarantined.extract_if(|_, since| since.elapsed() > QUARANTINE) {
            self.taken.remove(&row);
        }
        let mut news = News::default();
        let sources = {
            let connection = self.store.job_path().await?;
            try_join4(
                timers::due(&connection, &self.taken),
                timers::due_starts(&self.store, &connection, &self.taken),
                outbox::due(&self.store, &connection, &self.taken),
                held::due(&self.store, &connection, &self.taken),
            )
            .await?
        };
        for due in <[Due; 4]>::from(sources) {
            news.merge(News { relay_in: due.again_in, ..News::default() });
            for (row, error) in due.unreadable {
                if self.taken.insert(row) {
                    tracing::error!(?row, %error, "a row that can't be read is left for now");
                    self.quarantined.insert(row, Instant::now());
                }
            }
            for (row, request) in due.requests {
                if self.taken.insert(row) {
                    self.committer.push(request, row);
                }
            }
        }

        while !self.committer.is_empty() {
            let round = self.committer.run_once().await;
            news.merge(round.news);
            for (row, reply) in round.replies {
                if let (Row::Outbox(id), Err(CommitError::Refused(Refusal::UnknownInstance(_)))) =
                    (row, &reply)
                {
                    // Retention has deleted the receiver, which had ended.
                    self.committer.push(outbox::discard(id), row);
                } else if is_stuck(row, &reply) {
                    self.quarantined.insert(row, Instant::now());
                } else {
                    self.taken.remove(&row);
                }
            }
            if !self.committer.has_untried() {
                break;
            }
        }
        if !self.committer.is_empty() {
            news.note_relay_in(Duration::from_millis(2));
        }
        Ok(news)
    }
}

/// Whether the row is still there and would fare no better at once.
fn is_stuck(row: Row, reply: &Reply) -> bool {
    match reply {
        Err(CommitError::Store(error)) => !error.is_unavailable(),
        Err(CommitError::Refused(Refusal::UnknownInstance(_))) => true,
        Err(CommitError::Refused(Refusal::Rejected(Rejection::Invalid(_)))) => {
            matches!(row, Row::HeldMessage(_))
        }
        _ => false,
    }
}

/// Reading as many more rows as are taken leaves a full page of the others.
fn limit(taken: &HashSet<Row>) -> i64 {
    PAGE + taken.len() as i64
}
