//! One process of a `stream:` program, and the jobs that are in flight in it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures_util::StreamExt;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};
use tokio_util::codec::{AnyDelimiterCodec, AnyDelimiterCodecError, FramedRead};
use weir_engine::Reads;

use super::lines::{self, Extra, Said};
use crate::handler_api::{Ended, Unavailable, Wiring, failed, timed_out};
use crate::handlers::answer;
use crate::handlers::program::{self, KEPT_ERROR_BYTES, PIPE_GRACE, Program, Started};
use crate::outbound::{MAX_ANSWER, Secrets, excerpt};

/// How often the jobs in flight are checked for cancellation and for their time limits.
const CHECK_EVERY: Duration = Duration::from_millis(100);
/// A process is replaced once it has left this many cancelled jobs unanswered.
const MOST_ABANDONED: usize = 10_000;
const LONGEST_LOGGED_LINE: u64 = 16 << 10;

pub(super) struct Order {
    pub id: String,
    pub tenant: String,
    pub line: Vec<u8>,
    /// The variables that the line has by reference.
    pub referenced: Vec<String>,
    pub wiring: Wiring,
    /// Dropping the receiver cancels the job.
    pub reply: oneshot::Sender<Reply>,
}

pub(super) enum Reply {
    Ended(Ended),
    /// The program broke, and this job or another may be at fault.
    Interrupted {
        cause: String,
    },
    /// The program hung on another job.
    Blocked {
        cause: String,
    },
}

/// The process ends once all clones are dropped and no job is in flight.
#[derive(Clone)]
pub(crate) struct Process {
    orders: mpsc::UnboundedSender<Order>,
    accepts_references: Arc<AtomicBool>,
}

impl Process {
    pub(super) fn start(program: &Program) -> io::Result<Self> {
        let started = program.start()?;
        let (orders, received) = mpsc::unbounded_channel();
        let accepts_references = Arc::<AtomicBool>::default();
        let exchange = Exchange {
            program: program.to_string(),
            secrets: program::inherited_secrets(),
            orders: received,
            accepts_references: accepts_references.clone(),
            accepts_cancellations: false,
            in_flight: HashMap::new(),
            abandoned: HashMap::new(),
            unwritten: VecDeque::new(),
            reads: JoinSet::new(),
            bytes_written: 0,
            sent: 0,
            latest_answered: 0,
            tenants: HashSet::new(),
        };
        tokio::spawn(exchange.run(started));
        Ok(Self { orders, accepts_references })
    }

    pub(super) fn takes_jobs(&self) -> bool {
        !self.orders.is_closed()
    }

    pub(super) fn accepts_references(&self) -> bool {
        self.accepts_references.load(Ordering::Relaxed)
    }

    pub(super) fn send(&self, order: Order) {
        let _ = self.orders.send(order);
    }
}

struct InFlight {
    order: Order,
    sent: Sent,
}

#[derive(Clone, Copy)]
struct Sent {
    /// Counts the jobs of this process from 1.
    number: u64,
    /// Where its line begins in the program's input.
    offset: u64,
    at: Instant,
    time_limit: Option<Duration>,
}

impl Sent {
    fn passed_limit(&self) -> Option<Duration> {
        self.time_limit.filter(|limit| self.at.elapsed() > *limit)
    }
}

/// Why a process is given up with jobs in flight.
enum Fault {
    Exited,
    Garbled { cause: String, line: String },
    Hung,
}

struct Exchange {
    program: String,
    secrets: Secrets,
    /// Once it is closed, new jobs go to a new process, and this one only finishes those that it has.
    orders: mpsc::UnboundedReceiver<Order>,
    accepts_references: Arc<AtomicBool>,
    accepts_cancellations: bool,
    in_flight: HashMap<String, InFlight>,
    /// Jobs that were cancelled or timed out, and that the program may yet answer.
    abandoned: HashMap<String, Sent>,
    unwritten: VecDeque<u8>,
    bytes_written: u64,
    /// Each gives a job's id, and the line with the value that the program has asked for.
    reads: JoinSet<(String, Result<Vec<u8>, Ended>)>,
    sent: u64,
    /// The highest number among the jobs that were answered.
    latest_answered: u64,
    tenants: HashSet<String>,
}

impl Exchange {
    async fn run(mut self, Started { mut child, group, mut input, output, errors }: Started) {
        let errors = tokio::spawn(log_errors(errors, self.program.clone(), self.secrets.clone()));
        let Err(fault) = self.exchange(&mut child, &mut input, output).await else { return };
        self.orders.close();
        let status = match fault {
            Fault::Exited => timeout(PIPE_GRACE, child.wait()).await.ok().and_then(Result::ok),
            _ => None,
        };
        drop(group);
        let bytes_read = self.bytes_written.saturating_sub(rustix::io::ioctl_fionread(&input).unwrap_or(0));
        while let Ok(order) = self.orders.try_recv() {
            self.admit(order);
        }
        let errors = timeout(PIPE_GRACE, errors).await.ok().and_then(Result::ok).unwrap_or_default();
        let (event, quoted) = match (&fault, status) {
            (Fault::Exited, Some(status)) => (format!("ended with {status}"), program::last_words(&errors)),
            (Fault::Exited, None) => ("closed its output".into(), program::last_words(&errors)),
            (Fault::Hung, _) => ("hung on another job".into(), String::new()),
            (Fault::Garbled { cause, line }, _) => {
                let event = "wrote a line that answers no job. Send other output to standard error";
                (event.into(), format!("{cause}; found: {line}"))
            }
        };
        let (program, jobs) = (&*self.program, self.in_flight.len());
        tracing::warn!(program, jobs, event, quoted, "a program is started again for the next job");

        // What the program wrote may be about any job that it has had, and one tenant must not read another's.
        let quoted = if self.tenants.len() > 1 { "see the worker's log" } else { &quoted };
        let cause = format!("{program} {event}: {quoted}").trim_end_matches([':', ' ']).to_owned();
        let was_read = |sent: &Sent| sent.offset < bytes_read;
        let all_sent = self.in_flight.values().map(|job| &job.sent).chain(self.abandoned.values());
        let suspects = all_sent.filter(|sent| was_read(sent)).count();
        for InFlight { order, sent } in self.in_flight.into_values() {
            let cause = cause.clone();
            let _ = order.reply.send(match fault {
                Fault::Hung => Reply::Blocked { cause },
                _ if bytes_read == 0 => Reply::Ended(Ended::Unavailable(Unavailable {
                    failure: failed(&cause),
                    cause,
                    retry_after: None,
                })),
                _ if !was_read(&sent) => continue,
                _ if suspects > 1 => Reply::Interrupted { cause },
                _ => Reply::Ended(failed(cause).into()),
            });
        }
    }

    /// Returns when the process takes no more jobs and has none left.
    async fn exchange(
        &mut self,
        child: &mut Child,
        input: &mut ChildStdin,
        output: ChildStdout,
    ) -> Result<(), Fault> {
        let mut output =
            FramedRead::new(output, AnyDelimiterCodec::new_with_max_length(vec![b'\n'], vec![], MAX_ANSWER));
        let mut checks = interval(CHECK_EVERY);
        checks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut grace_over = std::pin::pin!(async {
            let _ = child.wait().await;
            tokio::time::sleep(PIPE_GRACE).await;
        });
        let mut orders = Vec::new();
        while !(self.orders.is_closed() && self.orders.is_empty() && self.in_flight.is_empty()) {
            let may_get_orders = !(self.orders.is_closed() && self.orders.is_empty());
            tokio::select! {
                // No flood of output can hold up the checks.
                biased;
                _ = checks.tick(), if !self.in_flight.is_empty() => self.check_jobs()?,
                line = output.next() => match line {
                    Some(Ok(line)) => self.take_line(line.into())?,
                    Some(Err(AnyDelimiterCodecError::MaxChunkLengthExceeded)) => {
                        return Err(Fault::Garbled { cause: answer::too_large(), line: "no end of line".into() });
                    }
                    Some(Err(_)) | None => return Err(Fault::Exited),
                },
                _ = self.orders.recv_many(&mut orders, usize::MAX), if may_get_orders => {
                    orders.drain(..).for_each(|order| self.admit(order));
                }
                written = input.write(self.unwritten.as_slices().0), if !self.unwritten.is_empty() => {
                    self.note_written(written);
                }
                Some(Ok((id, line))) = self.reads.join_next() => self.give_value(id, line),
                () = &mut grace_over => return Err(Fault::Exited),
            }
        }
        Ok(())
    }

    fn note_written(&mut self, written: io::Result<usize>) {
        match written {
            Ok(bytes) => {
                self.bytes_written += bytes as u64;
                self.unwritten.drain(..bytes);
            }
            // The program reads no more, but it may have answers left to give.
            Err(_) => self.unwritten.clear(),
        }
    }

    fn admit(&mut self, mut order: Order) {
        // A late answer to an earlier attempt would pass for the answer to this one.
        if self.abandoned.contains_key(&order.id) || self.in_flight.contains_key(&order.id) {
            return self.orders.close();
        }
        if !self.tenants.contains(&order.tenant) {
            self.tenants.insert(order.tenant.clone());
        }
        self.sent += 1;
        let (offset, time_limit) =
            (self.bytes_written + self.unwritten.len() as u64, order.wiring.time_limit);
        let sent = Sent { number: self.sent, offset, at: Instant::now(), time_limit };
        self.unwritten.extend(std::mem::take(&mut order.line));
        self.in_flight.insert(order.id.clone(), InFlight { order, sent });
    }

    fn take_line(&mut self, line: Vec<u8>) -> Result<(), Fault> {
        let line = self.secrets.hide_in(line);
        let line = answer::trimmed(&line);
        if line.is_empty() {
            return Ok(());
        }
        let garbled = |cause: &str| Fault::Garbled { cause: excerpt(cause.as_bytes()), line: excerpt(line) };
        let unknown_id = || garbled("no job in flight has this id");
        match lines::read(line).map_err(|cause| garbled(&cause))? {
            Said::Accepts(extras) => {
                self.accepts_references.store(extras.contains(&Extra::References), Ordering::Relaxed);
                self.accepts_cancellations = extras.contains(&Extra::Cancellations);
            }
            Said::Read { id, name } => match self.in_flight.get(&id) {
                Some(job) => drop(self.reads.spawn(read_value(&job.order, name))),
                None if self.abandoned.contains_key(&id) => self.give_value(id, Err(Ended::Cancelled)),
                None => return Err(unknown_id()),
            },
            Said::Answer { id, outcome } => {
                let sent = match self.in_flight.remove(&id) {
                    Some(InFlight { order, sent }) => {
                        let _ = order.reply.send(Reply::Ended(outcome.unwrap_or_else(failed).into()));
                        sent
                    }
                    None => self.abandoned.remove(&id).ok_or_else(unknown_id)?,
                };
                self.latest_answered = self.latest_answered.max(sent.number);
            }
        }
        Ok(())
    }

    /// Every read gets a line, so that a program which waits for it can go on.
    fn give_value(&mut self, id: String, line: Result<Vec<u8>, Ended>) {
        match line {
            Ok(line) if self.in_flight.contains_key(&id) => return self.unwritten.extend(line),
            Ok(_) => {}
            Err(ended) => {
                if let Some(InFlight { order, sent }) = self.in_flight.remove(&id) {
                    let _ = order.reply.send(Reply::Ended(ended));
                    self.abandoned.insert(id.clone(), sent);
                }
            }
        }
        self.tell_cancelled(&id);
    }

    fn check_jobs(&mut self) -> Result<(), Fault> {
        let cancelled = Vec::from_iter(self.in_flight.extract_if(|_, job| job.order.reply.is_closed()));
        cancelled.into_iter().for_each(|(id, job)| self.abandon(id, job.sent));
        // A program that has answered no later job may run one at a time, and so never get to the others.
        let latest_answered = self.latest_answered;
        let hangs_on = |sent: &Sent| sent.number > latest_answered && sent.passed_limit().is_some();
        if self.abandoned.values().any(hangs_on) {
            return Err(Fault::Hung);
        }
        let late = self
            .in_flight
            .iter()
            .filter_map(|(id, job)| Some((job.sent.number, id.clone(), job.sent.passed_limit()?)));
        let mut late = Vec::from_iter(late);
        late.sort_unstable();
        for (_, id, limit) in late {
            let Some(InFlight { order, sent }) = self.in_flight.remove(&id) else { continue };
            let _ = order.reply.send(Reply::Ended(timed_out(limit).into()));
            if hangs_on(&sent) {
                return Err(Fault::Hung);
            }
            self.abandon(id, sent);
            self.orders.close();
        }
        if self.abandoned.len() > MOST_ABANDONED {
            self.orders.close();
        }
        Ok(())
    }

    fn abandon(&mut self, id: String, sent: Sent) {
        self.abandoned.insert(id.clone(), sent);
        if self.accepts_cancellations {
            self.tell_cancelled(&id);
        }
    }

    /// The program need not answer the job then.
    fn tell_cancelled(&mut self, id: &str) {
        self.unwritten.extend(lines::cancellation(id));
        self.abandoned.get_mut(id).into_iter().for_each(|sent| sent.time_limit = None);
    }
}

fn read_value(order: &Order, name: String) -> impl Future<Output = (String, Result<Vec<u8>, Ended>)> + use<> {
    let (id, wiring, mut others) = (order.id.clone(), order.wiring.clone(), order.referenced.clone());
    others.retain(|other| *other != name);
    async move {
        let input = wiring.reload(Reads::All, &others).await;
        let line = input.and_then(|input| Ok(lines::value(&id, &name, &input).map_err(failed)?));
        (id, line)
    }
}

/// Passes standard error on to the worker's log, and returns its end.
async fn log_errors(errors: ChildStderr, program: String, secrets: Secrets) -> Vec<u8> {
    let (mut errors, mut kept) = (BufReader::new(errors), Vec::new());
    loop {
        let mut line = Vec::new();
        if (&mut errors).take(LONGEST_LOGGED_LINE).read_until(b'\n', &mut line).await.unwrap_or(0) == 0 {
            return kept;
        }
        let line = secrets.hide_in(line);
        tracing::info!(program, text = &*String::from_utf8_lossy(line.trim_ascii_end()), "a program printed");
        kept.extend(line);
        kept.drain(..kept.len().saturating_sub(KEPT_ERROR_BYTES));
    }
}
