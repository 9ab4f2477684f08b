//! Finding a message's receivers, and the command that gives it to one.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep};
use weir_engine::{Command, MAX_CORRELATION_BYTES, Message, Rejection, Start, Variables, correlation_key};
use weir_runtime::NotCommitted;
use weir_store::{
    Accepted, Action, Address, CommitError, IdempotencyKey, NewInstance, Receiver, Refusal, Request,
    StoreError,
};

use super::{App, Caller, Problem};

const MAX_CORRELATION_KEYS: usize = 32;
/// A sender that has lost its receiver to others this often waits for a turn of its own.
const RACES_BEFORE_TURNS: u32 = 3;
/// The relay takes milliseconds for a held message, but thousands may be ahead.
const PATIENCE_FOR_HELD: Duration = Duration::from_secs(2);

pub struct Sending {
    pub address: Address,
    pub variables: Variables,
    pub locals: Variables,
    /// For the scope that the message starts.
    pub triggered: Variables,
    pub ttl: Duration,
}

impl Sending {
    pub fn to(&self, receiver: &Receiver, caller: &Caller) -> Action {
        let (mut variables, locals, triggered) =
            (self.variables.clone(), self.locals.clone(), self.triggered.clone());
        match *receiver {
            Receiver::Waiting { instance, subscription, .. } => {
                let envelope = self.address.envelope(Timestamp::now(), self.ttl);
                let message = Box::new(Message { variables, locals, triggered, envelope });
                Action::Command {
                    instance,
                    tenant: None,
                    command: Command::Deliver { subscription, message },
                }
            }
            Receiver::StartEvent { definition, node } => {
                variables.extend(locals.into_iter().chain(triggered));
                let (business_key, user) = (self.address.business_key.clone(), Some(caller.user.clone()));
                let start = Start { business_key, variables, user, ..Start::default() };
                Action::Start(vec![NewInstance::at(definition, node, start)])
            }
        }
    }
}

impl App {
    /// Up to `limit` subscriptions that match, once the messages that were held for them have
    /// arrived. `None` if some are still on their way.
    pub async fn subscribers(
        &self,
        address: &Address,
        limit: usize,
    ) -> Result<Option<Vec<Receiver>>, Problem> {
        let look_up = || async { Ok((self.store.subscribers(address, limit as i64).await?, ())) };
        Ok(self.after_held_messages(address, look_up).await?.map(|(waiting, ())| waiting))
    }

    /// The same for a message that any one subscription may take. Other such messages get other
    /// subscriptions for as long as the second value is kept.
    pub async fn any_subscriber(
        &self,
        address: &Address,
    ) -> Result<Option<(Vec<Receiver>, impl Send + use<>)>, Problem> {
        let look_up = || async {
            let reservation = self.store.reserve_subscriber(address).await?;
            Ok((reservation.iter().map(|it| Receiver::clone(&it.receiver)).collect(), reservation))
        };
        self.after_held_messages(address, look_up).await
    }

    async fn after_held_messages<T, Found: Future<Output = Result<(Vec<Receiver>, T), StoreError>>>(
        &self,
        address: &Address,
        look_up: impl Fn() -> Found,
    ) -> Result<Option<(Vec<Receiver>, T)>, Problem> {
        let began = Instant::now();
        while began.elapsed() < PATIENCE_FOR_HELD {
            let found = look_up().await?;
            if !self.store.is_held_for(&address.tenant, &found.0).await? {
                return Ok(Some(found));
            }
            sleep(began.elapsed() / 4).await;
        }
        Ok(None)
    }

    /// Commits the action that `choose` gives, and chooses again if its receiver has stopped waiting.
    /// Also returns what came with the last choice, which for a repeat may be another or none.
    pub async fn send_once<T, Choice: Future<Output = Result<(Action, T), Problem>>>(
        &self,
        caller: &Caller,
        key: Option<IdempotencyKey>,
        choose: impl Fn() -> Choice,
    ) -> Result<(Option<T>, Accepted), Problem> {
        let (mut races_lost, mut turn) = (0, None);
        loop {
            let choice = choose().await;
            // The first delivery may be the very reason why a repeat finds no receiver.
            if let (Err(_), Some(key)) = (&choice, &key)
                && let Some(reply) = self.store.replay(key).await?
            {
                return Ok((None, reply?));
            }
            let (action, chosen) = choice?;
            let receiver = match action {
                Action::Command { instance, .. } => Some(instance),
                _ => None,
            };
            // A message that is held or starts an instance races with no other.
            turn.take_if(|_| receiver.is_none());
            match self.commits.commit(&caller.tenant, Request::new(action, key.clone())).await {
                Err(error) if has_stopped_waiting(&error) && !self.stopping.is_cancelled() => drop(chosen),
                reply => return Ok((Some(chosen), reply?)),
            }
            races_lost += 1;
            if let Some(instance) = receiver.filter(|_| races_lost >= RACES_BEFORE_TURNS && turn.is_none()) {
                turn = Some(self.store.wait_for_turn_to_send(instance).await);
            }
        }
    }
}

/// The receiver stopped waiting a moment ago, so the sender has to look again.
pub fn has_stopped_waiting(error: &NotCommitted) -> bool {
    matches!(
        error,
        NotCommitted::Failed(CommitError::Refused(Refusal::Rejected(
            Rejection::NotOpen(_) | Rejection::Ended
        )))
    )
}

pub fn correlation(keys: &Variables) -> Result<Vec<String>, Problem> {
    let invalid = |detail| Problem::invalid("invalid_request", detail);
    if keys.len() > MAX_CORRELATION_KEYS {
        return Err(invalid(format!("correlationKeys: expected at most {MAX_CORRELATION_KEYS}")));
    }
    let spell = |(name, value): (&String, _)| {
        correlation_key(name, value).ok_or_else(|| {
            invalid(format!(
                "correlationKeys.{name}: expected text, a number or a boolean of at most {MAX_CORRELATION_BYTES} bytes"
            ))
        })
    };
    keys.iter().map(spell).collect()
}
