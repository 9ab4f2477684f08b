//! What a row of the outbox says, and who shows the incident if it fails.

use bpmn_defs::ElementIndex;
use weir_engine::{CallId, Command, InstanceId, Sent, SubscriptionId};
use weir_protocol::DefinitionId;
use weir_store::parked::Row;
use weir_store::relay::{CLEANUP, Callee, OrderingKey, OutboxRow};

use super::parking::{Failed, Owner, Source};
use crate::stand_in::Subject;

pub(super) enum Effect {
    Sent { sender: i64, definition: DefinitionId, sent: Sent, is_urgent: bool },
    Command { sender: Option<i64>, instance: InstanceId, command: Command },
    Trigger { signal: i64, instance: InstanceId, subscription: SubscriptionId },
    SignalStart { signal: i64, definition: DefinitionId, element: ElementIndex },
}

impl Effect {
    pub fn of(row: OutboxRow) -> Result<Self, Failed> {
        let OutboxRow { id, instance, definition, signal, receiver, call, is_urgent, body } = row;
        let unreadable = |cause: &str| {
            let owner = instance.map_or(Owner::StandIn(Subject::Unknown), |id| Owner::Sender(InstanceId(id)));
            let key = (instance.filter(|_| receiver.is_none() && !is_urgent))
                .map(|sender| OrderingKey { sender, call: call.unwrap_or(OrderingKey::TO_CALLER) });
            let source = Source { row: Row::Outbox(id), owner, key, what: "a call or the result of one" };
            let cleanup = definition.filter(|_| call == Some(CLEANUP.0));
            cleanup.map_or(source, |definition| cleanup_source(id, definition)).failed("can't be read", cause)
        };
        let sent = match (body, call) {
            (Ok(sent), _) => sent,
            // Its columns say enough, and the called instance must not be left running.
            (Err(_), Some(call)) if is_urgent => {
                Some(Sent::ToCalled { call: CallId(call), command: Command::Cancel })
            }
            (Err(cause), _) => return Err(unreadable(&cause)),
        };
        Ok(match (sent, instance, definition, signal.zip(receiver)) {
            (Some(Sent::To { instance, command }), sender, ..) => Self::Command { sender, instance, command },
            (Some(sent), Some(sender), Some(definition), _) => {
                Self::Sent { sender, definition, sent, is_urgent }
            }
            (None, Some(instance), _, Some((signal, subscription))) => Self::Trigger {
                signal,
                instance: InstanceId(instance),
                subscription: SubscriptionId(subscription),
            },
            (None, None, Some(definition), Some((signal, element))) => {
                Self::SignalStart { signal, definition, element: ElementIndex(element as u32) }
            }
            _ => return Err(unreadable("its row names no receiver")),
        })
    }

    /// An urgent cancellation has none, since it may overtake.
    pub fn key(&self) -> Option<OrderingKey> {
        let (sender, call) = match self {
            Self::Sent { sender, sent: Sent::Call { start, .. }, .. } => {
                (*sender, start.caller.as_ref()?.call.0)
            }
            Self::Sent { sender, sent: Sent::ToCalled { call, .. }, is_urgent: false, .. } => {
                (*sender, call.0)
            }
            Self::Command { sender, command: Command::Called { .. }, .. } => {
                ((*sender)?, OrderingKey::TO_CALLER)
            }
            _ => return None,
        };
        Some(OrderingKey { sender, call })
    }

    pub fn signal(&self) -> Option<i64> {
        match self {
            Self::Trigger { signal, .. } | Self::SignalStart { signal, .. } => Some(*signal),
            _ => None,
        }
    }

    /// `callee` is what the row is for, if it has a command for a called instance.
    pub fn source(&self, id: i64, callee: Option<&Callee>) -> Source {
        let (owner, what) = match self {
            Self::Sent { sender, sent: Sent::Call { start, .. }, .. } => (
                Owner::Waiter(InstanceId(*sender), start.caller.as_ref().map(|caller| caller.call.0)),
                "a call",
            ),
            Self::Sent { sender, sent: Sent::ToCalled { .. }, .. } => match callee {
                Some(Callee::Instance(called)) => (Owner::Waiter(*called, None), "a command of its caller's"),
                _ => (Owner::Waiter(InstanceId(*sender), None), "a command for a called instance"),
            },
            Self::Sent { definition, .. } => return cleanup_source(id, *definition),
            Self::Command { instance, command, .. } => match command {
                Command::Called { call, .. } => {
                    (Owner::Waiter(*instance, Some(call.0)), "the result of a call")
                }
                Command::Trigger { subscription, .. } => {
                    (Owner::Waiter(*instance, Some(subscription.0)), "a signal")
                }
                Command::Deliver { subscription, .. } => {
                    (Owner::Waiter(*instance, Some(subscription.0)), "a message")
                }
                _ => (Owner::Waiter(*instance, None), "a command"),
            },
            Self::Trigger { instance, subscription, .. } => {
                (Owner::Waiter(*instance, Some(subscription.0)), "a signal")
            }
            Self::SignalStart { definition, .. } => {
                (Owner::StandIn(Subject::SignalStart(*definition)), "a start by signal")
            }
        };
        Source { row: Row::Outbox(id), owner, key: self.key(), what }
    }
}

fn cleanup_source(id: i64, definition: DefinitionId) -> Source {
    let owner = Owner::StandIn(Subject::Cleanup(definition));
    Source { row: Row::Outbox(id), owner, key: None, what: "the cleanup after a cancelled job" }
}
