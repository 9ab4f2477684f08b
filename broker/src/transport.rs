//! One way to send and receive, whether the other side is across RabbitMQ or in this process.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use tokio::sync::mpsc;
use weir_protocol::{Broadcast, NodeCommand, NodeId};

use crate::amqp::inbox::AmqpInbox;
use crate::amqp::publisher::AmqpPublisher;
use crate::amqp::server::Address;
use crate::in_process::Channels;
use crate::{Broker, BrokerError, Receipt, Received};

/// Opening an inbox or a publisher fails if RabbitMQ can't be used at that moment. Both ride out later outages.
#[derive(Clone)]
pub enum Transport {
    Amqp(Broker),
    InProcess(Arc<InProcess>),
}

pub struct InProcess {
    nodes: Channels<NodeId, NodeCommand>,
    dispatcher: Channels<(), Broadcast>,
}

impl Transport {
    /// For one dispatcher and the nodes in its process.
    pub fn in_process() -> Self {
        Self::InProcess(Arc::new(InProcess { nodes: Channels::new(), dispatcher: Channels::new() }))
    }

    pub async fn node_inbox(&self, node: NodeId) -> Result<Inbox<NodeCommand>, BrokerError> {
        Ok(match self {
            Self::Amqp(broker) => Inbox::Amqp(Box::new(AmqpInbox::open(broker, Address::Node(node)).await?)),
            Self::InProcess(channels) => Inbox::InProcess(channels.nodes.subscribe(node)),
        })
    }

    pub async fn dispatcher_inbox(&self) -> Result<Inbox<Broadcast>, BrokerError> {
        Ok(match self {
            Self::Amqp(broker) => Inbox::Amqp(Box::new(AmqpInbox::open(broker, Address::Dispatchers).await?)),
            Self::InProcess(channels) => Inbox::InProcess(channels.dispatcher.subscribe(())),
        })
    }

    pub async fn publisher(&self) -> Result<Publisher, BrokerError> {
        Ok(match self {
            Self::Amqp(broker) => Publisher::Amqp(AmqpPublisher::open(broker).await?),
            Self::InProcess(channels) => Publisher::InProcess(channels.clone()),
        })
    }
}

/// The queue of one node or one dispatcher.
pub enum Inbox<T> {
    Amqp(Box<AmqpInbox<T>>),
    InProcess(mpsc::Receiver<T>),
}

impl<T: DeserializeOwned> Inbox<T> {
    /// Waits for the next event. Cancel safe.
    pub async fn next(&mut self) -> Received<T> {
        match self {
            Self::Amqp(inbox) => inbox.next().await,
            Self::InProcess(receiver) => match receiver.recv().await {
                Some(message) => Received::Message(message, Receipt::default()),
                None => std::future::pending().await,
            },
        }
    }

    /// Replaces a queue that RabbitMQ may have lost without saying so. False if there is no such queue.
    pub fn reopen(&mut self) -> bool {
        let Self::Amqp(inbox) = self else { return false };
        inbox.reopen();
        true
    }
}

/// Sends messages in order, each at most once, and never makes its caller wait.
pub enum Publisher {
    Amqp(AmqpPublisher),
    InProcess(Arc<InProcess>),
}

impl Publisher {
    pub fn send(&self, node: NodeId, command: NodeCommand) {
        match self {
            Self::Amqp(publisher) => publisher.send(Address::Node(node), &command),
            Self::InProcess(channels) => channels.nodes.send(node, command),
        }
    }

    pub fn broadcast(&self, broadcast: Broadcast) {
        match self {
            Self::Amqp(publisher) => publisher.send(Address::Dispatchers, &broadcast),
            Self::InProcess(channels) => channels.dispatcher.send((), broadcast),
        }
    }

    /// False while RabbitMQ is unreachable or blocks publishers.
    pub fn is_open(&self) -> bool {
        !matches!(self, Self::Amqp(publisher) if !publisher.is_open())
    }

    /// Gives waiting messages a moment to leave.
    pub async fn close(self) {
        if let Self::Amqp(publisher) = self {
            publisher.close().await;
        }
    }
}
