//! Sending a message, in two ways. To *send* one holds it if nothing waits for it yet, and counts
//! suspended instances as receivers. To *correlate* one, as Camunda does, does neither.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use tokio::time::{Instant, sleep};
use weir_engine::{
    Command, MAX_CORRELATION_BYTES, Message, Rejection, Selection, Start, Variables, correlation_key,
};
use weir_store::idempotency::IdempotencyKey;
use weir_store::messages::{Address, Receiver};

use super::caller::Caller;
use super::context::Context;
use super::error::{Result, UseCaseError};
use super::variables::is_same;
use crate::Refusal;
use crate::commit::{Accepted, Action, NewInstance, Request};

const MAX_CORRELATION_KEYS: usize = 32;
/// How many receivers the error for an ambiguous message names.
const RECEIVERS_NAMED: usize = 10;
const MAX_CORRELATED_RECEIVERS: usize = 10_000;
const DELIVERIES_AT_ONCE: usize = 256;
/// A sender that has lost its receiver to other senders this often queues up instead of racing again.
const RACES_BEFORE_QUEUEING: u32 = 3;
/// The relay takes milliseconds to deliver a held message, but thousands may be ahead of it.
const HELD_MESSAGES_TIMEOUT: Duration = Duration::from_secs(2);

pub struct OutgoingMessage {
    pub address: Address,
    pub variables: Variables,
    pub locals: Variables,
    /// For the scope that the message starts.
    pub triggered: Variables,
    /// How long it is held.
    pub ttl: Duration,
}

/// The keys as [`Address::correlation`] holds them.
pub fn correlation_keys(keys: &Variables) -> Result<Vec<String>> {
    if keys.len() > MAX_CORRELATION_KEYS {
        return Err(UseCaseError::Invalid(format!(
            "correlationKeys: expected at most {MAX_CORRELATION_KEYS}"
        )));
    }
    let spell = |(name, value): (&String, _)| {
        correlation_key(name, value).ok_or_else(|| {
            UseCaseError::Invalid(format!(
                "correlationKeys.{name}: expected text, a number or a boolean of at most {MAX_CORRELATION_BYTES} bytes"
            ))
        })
    };
    keys.iter().map(spell).collect()
}

impl OutgoingMessage {
    fn delivery_to(&self, receiver: &Receiver, caller: &Caller) -> Action {
        let (mut variables, locals, triggered) =
            (self.variables.clone(), self.locals.clone(), self.triggered.clone());
        match *receiver {
            Receiver::Waiting { instance, subscription, .. } => {
                let envelope = self.address.envelope(Timestamp::now(), self.ttl);
                let message = Box::new(Message { variables, locals, triggered, envelope });
                let command = Command::Deliver { subscription, message };
                Action::Command { instance, tenant: None, command }
            }
            Receiver::StartEvent { definition, element } => {
                variables.extend(locals.into_iter().chain(triggered));
                let (business_key, user) = (self.address.business_key.clone(), Some(caller.user.clone()));
                let start = Start { business_key, variables, user, ..Start::default() };
                Action::Start(vec![NewInstance::at(definition, element, start)])
            }
        }
    }

    /// `None` if there is no receiver.
    fn only_receiver(&self, mut receivers: Vec<Receiver>) -> Result<Option<Receiver>> {
        match receivers.len() {
            0 | 1 => Ok(receivers.pop()),
            _ => Err(UseCaseError::AmbiguousMessage { name: self.address.name.clone(), receivers }),
        }
    }
}

impl Context {
    /// Delivers the message to the instance that waits for it or else to its start event, or holds it.
    /// With `any`, one of several receivers gets it. The result names no instance if it is held.
    pub async fn send_message(
        &self,
        message: &OutgoingMessage,
        any: bool,
        key: Option<IdempotencyKey>,
    ) -> Result<Accepted> {
        let address = &message.address;
        // Other senders get other subscriptions for as long as the reservation is kept.
        let reserve = || async {
            let reservation = self.correlator.reserve_subscriber(address).await?;
            Ok((reservation.iter().map(|it| Receiver::clone(&it.receiver)).collect(), reservation))
        };
        let choose = || async {
            let (waiting, reservation) = match any {
                true => self.after_held_messages(address, reserve).await?.unzip(),
                false => (self.subscribers(address, RECEIVERS_NAMED).await?, None),
            };
            let mut receivers = match waiting {
                Some(none) if none.is_empty() && address.instance.is_none() => {
                    self.correlator.message_starts(address).await?
                }
                waiting => waiting.unwrap_or_default(),
            };
            receivers.truncate(if any { 1 } else { RECEIVERS_NAMED });
            match message.only_receiver(receivers)? {
                Some(receiver) => Ok((message.delivery_to(&receiver, &self.caller), reservation)),
                None => Ok((self.hold(message).await?, reservation)),
            }
        };
        Ok(self.deliver_once(key, choose).await?.1)
    }

    /// Delivers the message to its one receiver, whose local variables must match `local_keys`.
    /// For a repeated request, the receiver that is returned is the one that the message would find now.
    pub async fn correlate_message(
        &self,
        message: &OutgoingMessage,
        local_keys: &Variables,
        key: Option<IdempotencyKey>,
    ) -> Result<(Option<Receiver>, Accepted)> {
        let choose = || async {
            let mut receivers = self.active_subscribers(&message.address, local_keys).await?;
            if receivers.is_empty() {
                receivers = self.correlator.message_starts(&message.address).await?;
            }
            let no_receiver = || UseCaseError::NoReceiver { name: message.address.name.clone() };
            let receiver = message.only_receiver(receivers)?.ok_or_else(no_receiver)?;
            Ok((message.delivery_to(&receiver, &self.caller), receiver))
        };
        self.deliver_once(key, choose).await
    }

    /// Delivers the message to every receiver, each in a commit of its own.
    pub async fn correlate_message_to_all(
        &self,
        message: &OutgoingMessage,
        local_keys: &Variables,
    ) -> Result<Vec<(Option<Receiver>, Accepted)>> {
        let mut receivers = self.active_subscribers(&message.address, local_keys).await?;
        receivers.extend(self.correlator.message_starts(&message.address).await?);
        let send = async |receiver: Receiver| {
            let reply = self.submit(Request::new(message.delivery_to(&receiver, &self.caller), None)).await;
            reply.map(|accepted| (Some(receiver), accepted))
        };
        let mut replies: Vec<_> =
            stream::iter(receivers).map(send).buffered(DELIVERIES_AT_ONCE).collect().await;
        replies.retain(|reply| !reply.as_ref().is_err_and(has_stopped_waiting));
        let (reached, all) = (replies.iter().filter(|reply| reply.is_ok()).count(), replies.len());
        replies.into_iter().collect::<Result<_>>().map_err(|cause| match reached {
            0 => cause,
            _ => UseCaseError::PartlyDelivered { reached, all, cause: Box::new(cause) },
        })
    }

    async fn hold(&self, message: &OutgoingMessage) -> Result<Action> {
        let OutgoingMessage { address, variables, ttl, .. } = message;
        if let Some(instance) = address.instance {
            self.running_instance(instance).await?;
        }
        if ttl.is_zero() {
            return Err(UseCaseError::NoReceiver { name: address.name.clone() });
        }
        Ok(Action::HoldMessage { address: address.clone(), variables: variables.clone(), ttl: *ttl })
    }

    /// The subscriptions whose instance is not suspended and whose local variables match.
    async fn active_subscribers(&self, address: &Address, local_keys: &Variables) -> Result<Vec<Receiver>> {
        let found = self.subscribers(address, MAX_CORRELATED_RECEIVERS + 1).await?;
        let found = found.ok_or(UseCaseError::HeldMessagesPending)?;
        if found.len() > MAX_CORRELATED_RECEIVERS {
            return Err(UseCaseError::TooManyReceivers(MAX_CORRELATED_RECEIVERS));
        }
        let selection = Selection { names: Some(local_keys.keys().cloned().collect()), own_only: true };
        let subscriptions = found.iter().filter_map(Receiver::subscription);
        let wanted: Vec<_> = subscriptions.map(|(instance, id)| (instance, Some(id.0), &selection)).collect();
        let instances: Vec<_> = wanted.iter().map(|(instance, ..)| *instance).collect();
        let owners = self.repository.summaries(&address.tenant, &instances).await?;
        let locals =
            if local_keys.is_empty() { Vec::new() } else { self.repository.read_variables(&wanted).await? };
        let fits = |place: usize| {
            let has = |(name, value)| {
                locals[place].as_ref().and_then(|all| all.get(name)).is_some_and(|it| is_same(it, value))
            };
            owners.get(&instances[place]).is_some_and(|owner| !owner.is_suspended)
                && local_keys.iter().all(has)
        };
        Ok(found.into_iter().enumerate().filter_map(|(place, it)| fits(place).then_some(it)).collect())
    }

    async fn subscribers(&self, address: &Address, limit: usize) -> Result<Option<Vec<Receiver>>> {
        let look_up = || async { Ok((self.correlator.subscribers(address, limit as i64).await?, ())) };
        Ok(self.after_held_messages(address, look_up).await?.map(|(waiting, ())| waiting))
    }

    /// Looks subscribers up until no held message is on its way to them, since that message came first.
    /// `None` if that takes too long.
    async fn after_held_messages<T, Found: Future<Output = Result<(Vec<Receiver>, T)>>>(
        &self,
        address: &Address,
        look_up: impl Fn() -> Found,
    ) -> Result<Option<(Vec<Receiver>, T)>> {
        let began = Instant::now();
        while began.elapsed() < HELD_MESSAGES_TIMEOUT {
            let found = look_up().await?;
            if !self.correlator.is_held_for(&address.tenant, &found.0).await? {
                return Ok(Some(found));
            }
            sleep(began.elapsed() / 4).await;
        }
        Ok(None)
    }

    /// Commits the action that `choose` gives, and chooses again if its receiver has stopped waiting.
    /// The value that comes with the action is kept until the commit, and then returned.
    async fn deliver_once<T, Choice: Future<Output = Result<(Action, T)>>>(
        &self,
        key: Option<IdempotencyKey>,
        choose: impl Fn() -> Choice,
    ) -> Result<(Option<T>, Accepted)> {
        let (mut races_lost, mut turn) = (0, None);
        loop {
            let choice = choose().await;
            // The first delivery may be the very reason why a repeat finds no receiver.
            if let (Err(_), Some(key)) = (&choice, &key)
                && let Some(replay) = self.store.replay(key).await?
            {
                return Ok((None, Accepted::again(replay)?));
            }
            let (action, chosen) = choice?;
            let receiver = if let Action::Command { instance, .. } = action { Some(instance) } else { None };
            // A message that is held or starts an instance races with no other.
            turn.take_if(|_| receiver.is_none());
            match self.submit(Request::new(action, key.clone())).await {
                Err(error) if has_stopped_waiting(&error) && !self.stopping.is_cancelled() => drop(chosen),
                reply => return Ok((Some(chosen), reply?)),
            }
            races_lost += 1;
            if let Some(instance) = receiver.filter(|_| races_lost >= RACES_BEFORE_QUEUEING && turn.is_none())
            {
                turn = Some(self.correlator.wait_for_turn_to_send(instance).await);
            }
        }
    }
}

/// Whether the receiver stopped waiting between the look-up and the commit.
fn has_stopped_waiting(error: &UseCaseError) -> bool {
    matches!(error, UseCaseError::Refused(Refusal::Rejected(Rejection::NotOpen(_) | Rejection::Ended)))
}
