//! Runs one job in its slot, with no transaction open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{ConstantBuilder, Retryable};
use tokio::sync::{Mutex, mpsc, oneshot};
use weir_engine::{JobInput, JobOutcome, Needs, Reads};
use weir_store::cluster::SUSPECT_RESCUES;
use weir_store::{LeasedJob, Store, StoreError};

use super::cancellations::Cancellations;
use super::results::Attempt;
use crate::handler_api::non_retryable;
use crate::{Handler, Job, scheduler};

/// What a suspect is charged before it starts, in case the node doesn't live to say more.
const CHARGE: i16 = 4;
/// What it gets back for surviving its head start. The rest stays, as it may be a slow killer.
const REFUND: i16 = 3;
/// Three quick kills after it became a suspect, or twelve slow ones, make it an incident.
const MOST_RESCUES: u16 = SUSPECT_RESCUES + 3 * CHARGE.cast_unsigned();
/// A suspect that has not brought the node down by now lets the next one start.
const SUSPECT_HEAD_START: Duration = Duration::from_secs(5);
const THROUGH_OUTAGE: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(250)).without_max_times();
const MOST_INPUTS_AT_ONCE: usize = 256;

type Loaded = Result<Option<JobInput>, StoreError>;
type Asked = (LeasedJob, Needs);
type Question = (Asked, oneshot::Sender<Loaded>);

pub struct Runner {
    store: Store,
    cluster_id: Arc<str>,
    questions: mpsc::UnboundedSender<Question>,
    /// Jobs that may have killed other nodes start one at a time, so that only the culprit is blamed.
    suspects: Mutex<()>,
    cancellations: Cancellations,
}

impl Runner {
    /// The future serves the runner's reads of the database.
    pub fn new(store: Store, cluster_id: Arc<str>) -> (Arc<Self>, impl Future<Output = ()>) {
        let (questions, asked) = mpsc::unbounded_channel();
        let loading = load_inputs(store.clone(), asked);
        let (cancellations, watching) = Cancellations::new(store.clone());
        let serving = async { _ = tokio::join!(loading, watching) };
        (Arc::new(Self { store, cluster_id, questions, suspects: Mutex::default(), cancellations }), serving)
    }

    /// There is no outcome if the job was cancelled or moved before its handler ended.
    pub async fn run(
        self: Arc<Self>,
        handler: Option<Handler>,
        job: scheduler::Job,
        leased: LeasedJob,
    ) -> (Attempt, Option<JobOutcome>) {
        let (number, rescues) = (job.ticket.attempt, job.ticket.rescues);
        let unrun = |outcome| (Attempt::new(leased, number), outcome);
        let Some(handler) = handler else {
            return unrun(Some(non_retryable(format_args!("this node has no handler for {}", job.job_type))));
        };
        if rescues >= MOST_RESCUES {
            let message = "at least 5 workers died while they had this job, which may be the cause";
            return unrun(Some(non_retryable(message)));
        }
        let turn = if rescues >= SUSPECT_RESCUES { Some(self.suspects.lock().await) } else { None };
        let asked = Instant::now();
        let input = match self.input((leased, handler.needs.clone())).await {
            Ok(Some(input)) => input,
            Ok(None) => return unrun(None),
            Err(error) => return unrun(Some(non_retryable(error))),
        };
        if turn.is_some() {
            self.blame(leased, CHARGE).await;
        }

        let (id, instance_id) = (format!("{}-{}", leased.instance, leased.job), leased.instance.to_string());
        let began = Instant::now();
        let job = Job {
            id,
            job_type: job.job_type,
            attempt: number,
            is_rescued: rescues > 0,
            cluster_id: self.cluster_id.clone(),
            instance_id,
            input,
        };
        let mut call = std::pin::pin!(async {
            tokio::select! {
                biased;
                outcome = self.call(&handler, job, leased) => outcome,
                () = self.cancellations.of(leased) => None,
            }
        });
        let early = match turn {
            Some(_turn) => {
                let early = tokio::time::timeout(SUSPECT_HEAD_START, &mut call).await.ok();
                self.blame(leased, -REFUND).await;
                early
            }
            None => None,
        };
        let outcome = match early {
            Some(outcome) => outcome,
            None => call.await,
        };
        (Attempt { job: leased, number, loading: began - asked, took: began.elapsed() }, outcome)
    }

    /// A script that reaches for a variable that was withheld has had no effect, and runs again with all.
    async fn call(&self, handler: &Handler, job: Job, leased: LeasedJob) -> Option<JobOutcome> {
        let withholds = job.input.script.as_ref().is_some_and(|script| !script.withheld.is_empty());
        let spare = withholds.then(|| job.clone());
        if let Some(outcome) = handler.call(job).await {
            return Some(outcome);
        }
        match self.input((leased, Needs { reads: Reads::All, ..handler.needs.clone() })).await {
            Ok(input) => handler.call(Job { input: input?, ..spare? }).await,
            Err(error) => Some(non_retryable(error)),
        }
    }

    async fn blame(&self, job: LeasedJob, points: i16) {
        if let Err(error) = self.store.blame(job, points).await {
            tracing::warn!(%error, "can't keep count for a job that may kill its node");
        }
    }

    async fn input(&self, job: Asked) -> Loaded {
        let (answer, answered) = oneshot::channel();
        let _ = self.questions.send((job, answer));
        answered.await.unwrap_or(Ok(None))
    }
}

/// Reads the inputs of all jobs that are about to start together. An outage uses up no attempt.
async fn load_inputs(store: Store, mut asked: mpsc::UnboundedReceiver<Question>) {
    let mut questions = Vec::new();
    while asked.recv_many(&mut questions, MOST_INPUTS_AT_ONCE).await > 0 {
        let (jobs, answers): (Vec<_>, Vec<_>) = questions.drain(..).unzip();
        let inputs = match load(&store, &jobs).await {
            Ok(inputs) => inputs,
            // One job must not fail the others.
            Err(_) => {
                let alone =
                    jobs.chunks(1).map(async |job| load(&store, job).await?.pop().unwrap_or(Ok(None)));
                futures_util::future::join_all(alone).await
            }
        };
        for (answer, input) in answers.into_iter().zip(inputs) {
            let _ = answer.send(input);
        }
    }
}

async fn load(store: &Store, jobs: &[Asked]) -> Result<Vec<Loaded>, StoreError> {
    (|| store.job_inputs(jobs)).retry(THROUGH_OUTAGE).when(StoreError::is_unavailable).await
}
