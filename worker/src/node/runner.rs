//! Runs one job in its slot, with no transaction open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{ConstantBuilder, Retryable};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::Mutex;
use weir_engine::{JobInput, Needs};
use weir_runtime::BatchLoader;
use weir_runtime::commit::Snapshot;
use weir_runtime::repository::Repository;
use weir_store::StoreError;
use weir_store::jobs::{LeasedJob, SUSPECT_RESCUES};

use super::cancellations::Cancellations;
use super::results::Attempt;
use super::spans;
use crate::handler_api::{Ended, non_retryable};
use crate::{Handler, Job, scheduler};

/// A suspect is a job that may have killed the nodes that had it. Its count of rescues goes up by this before
/// it starts, since a node that it kills can't record anything afterwards.
const CHARGE: i16 = 4;
/// The count goes down by this if the node survives the head start. The rest stays, as the job may kill slowly.
const REFUND: i16 = 3;
/// Three quick kills after it became a suspect, or twelve slow ones, make it an incident.
const MOST_RESCUES: u16 = SUSPECT_RESCUES + 3 * CHARGE.cast_unsigned();
/// A suspect that has not brought the node down by now lets the next one start.
const SUSPECT_HEAD_START: Duration = Duration::from_secs(5);
const THROUGH_OUTAGE: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(250)).without_max_times();

type Loaded = Result<Option<JobInput>, StoreError>;
type Asked = (LeasedJob, Needs);

pub struct Runner {
    repository: Repository,
    cluster_id: Arc<str>,
    inputs: BatchLoader<Asked, Loaded>,
    /// Jobs that may have killed other nodes start one at a time, so that only the culprit is blamed.
    suspects: Mutex<()>,
    cancellations: Cancellations,
}

impl Runner {
    /// The future watches for cancellations.
    pub fn new(repository: Repository, cluster_id: Arc<str>) -> (Arc<Self>, impl Future<Output = ()>) {
        let (cancellations, watching) = Cancellations::new(repository.store.clone());
        let (inputs, suspects) = Default::default();
        (Arc::new(Self { repository, cluster_id, inputs, suspects, cancellations }), watching)
    }

    pub async fn run(
        self: Arc<Self>,
        handler: Option<Handler>,
        job: scheduler::Job,
        leased: LeasedJob,
        snapshot: Option<Snapshot>,
    ) -> (Attempt, Ended) {
        let (number, rescues) = (job.ticket.attempt, job.ticket.rescues);
        let unrun = |ended| (Attempt::new(leased, number), ended);
        let Some(handler) = handler else {
            return unrun(
                non_retryable(format_args!("this node has no handler for {}", job.job_type)).into(),
            );
        };
        if rescues >= MOST_RESCUES {
            let message = "at least 5 workers died while they had this job, which may be the cause";
            return unrun(non_retryable(message).into());
        }
        let turn = if rescues >= SUSPECT_RESCUES { Some(self.suspects.lock().await) } else { None };
        let asked = Instant::now();
        let input = match snapshot.and_then(|snapshot| snapshot.job_input(leased.job, &handler.needs)) {
            Some(input) => input,
            None => match self.clone().input((leased, handler.needs.clone())).await {
                Ok(input) => input,
                Err(ended) => return unrun(ended),
            },
        };
        if turn.is_some() {
            self.blame(leased, CHARGE).await;
        }

        let (id, instance_id) = (format!("{}-{}", leased.instance, leased.job), leased.instance.to_string());
        let began = Instant::now();
        let mut job = Job {
            id,
            job_type: job.job_type,
            attempt: number,
            is_rescued: rescues > 0,
            cluster_id: self.cluster_id.clone(),
            instance_id,
            trace: input.trace.clone(),
            input,
        };
        let (span, trace) = (spans::of_attempt(&mut job), job.trace.clone());
        let runner = self.clone();
        let load = Arc::new(move |needs| runner.clone().input((leased, needs)));
        let mut call = std::pin::pin!(async {
            tokio::select! {
                biased;
                ended = handler.call(job, load) => ended,
                () = self.cancellations.of(leased) => Ended::Cancelled,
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
        let ended = match early {
            Some(ended) => ended,
            None => call.await,
        };
        if rescues >= SUSPECT_RESCUES && matches!(ended, Ended::Unavailable(_)) {
            self.blame(leased, REFUND - CHARGE).await;
        }
        span.into_iter().for_each(|span| spans::end(span, &ended));
        (Attempt { job: leased, number, loading: began - asked, took: began.elapsed(), trace }, ended)
    }

    async fn blame(&self, job: LeasedJob, points: i16) {
        if let Err(error) = self.repository.store.blame(job, points).boxed().await {
            tracing::warn!(%error, "can't keep count for a job that may kill its node");
        }
    }

    /// Reads the inputs of all jobs that are about to start together. The future is large, and is boxed so that
    /// the jobs which don't need it don't carry it.
    fn input(self: Arc<Self>, job: Asked) -> BoxFuture<'static, Result<JobInput, Ended>> {
        Box::pin(async move {
            let together = self.inputs.load(job.clone(), |jobs| self.load(jobs));
            let loaded = match together.await {
                Ok(input) => input,
                // One job must not fail the others.
                Err(_) => self.load(vec![job]).await.and_then(|mut inputs| inputs.pop().unwrap_or(Ok(None))),
            };
            loaded.map_err(non_retryable)?.ok_or(Ended::Cancelled)
        })
    }

    /// An outage uses up no attempt.
    async fn load(&self, jobs: Vec<Asked>) -> Result<Vec<Loaded>, StoreError> {
        (|| self.repository.job_inputs(&jobs)).retry(THROUGH_OUTAGE).when(StoreError::is_unavailable).await
    }
}
