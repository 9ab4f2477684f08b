//! As much of the two servers' protocols as it takes to tell the steps of a job apart.

use std::collections::HashSet;

use weir_protocol::{NodeCommand, decode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Server {
    Postgres,
    RabbitMq,
}

/// One direction of one connection.
#[derive(Clone, Copy)]
pub struct Direction {
    /// The process's index in the testbed.
    pub member: usize,
    pub server: Server,
    pub connection: usize,
    pub is_inbound: bool,
}

pub struct Frame {
    pub direction: Direction,
    pub bytes: Vec<u8>,
}

impl Direction {
    /// The length of the frame that `bytes` begin with, if it is all there.
    pub fn frame_length(self, bytes: &[u8], is_first: bool) -> Option<usize> {
        let number_at = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
        let length = match (self.server, is_first && !self.is_inbound) {
            (Server::Postgres, true) => number_at(0)?,
            (Server::Postgres, false) => 1 + number_at(1)?,
            (Server::RabbitMq, true) => 8,
            (Server::RabbitMq, false) => 8 + number_at(3)?,
        };
        (length <= bytes.len()).then_some(length)
    }
}

impl Frame {
    /// The content of an AMQP message.
    pub fn body(&self) -> Option<&[u8]> {
        (self.direction.server == Server::RabbitMq && self.bytes[0] == 3)
            .then(|| &self.bytes[7..self.bytes.len() - 1])
    }

    pub fn carries_jobs(&self) -> bool {
        matches!(self.body().map(decode), Some(Ok(NodeCommand::Run(_))))
    }

    pub fn asks_to_commit(&self) -> bool {
        self.is_postgres(false, b'Q', "COMMIT")
    }

    pub fn confirms_commit(&self) -> bool {
        self.is_postgres(true, b'C', "COMMIT")
    }

    /// It follows the statement's parameters, so the server is in the middle of the statement.
    pub fn executes_statement(&self) -> bool {
        self.is_postgres(false, b'E', "")
    }

    /// Whether it is the server's word that a statement with this verb changed rows.
    fn reports_change(&self, verb: &str) -> bool {
        self.is_postgres(true, b'C', verb) && !self.bytes.ends_with(b" 0\0")
    }

    fn is_postgres(&self, is_inbound: bool, kind: u8, text: &str) -> bool {
        (self.direction.server, self.direction.is_inbound, self.bytes[0])
            == (Server::Postgres, is_inbound, kind)
            && self.bytes[5..].starts_with(text.as_bytes())
    }
}

/// A trigger that holds for a `wanted` frame in a transaction that has changed rows with `verb`.
pub fn after(verb: &'static str, wanted: impl Fn(&Frame) -> bool) -> impl FnMut(&Frame) -> bool {
    let mut changing = HashSet::new();
    move |frame| {
        let connection =
            (frame.direction.member, frame.direction.server == Server::Postgres, frame.direction.connection);
        let is_wanted = changing.contains(&connection) && wanted(frame);
        if frame.reports_change(verb) {
            changing.insert(connection);
        } else if frame.is_postgres(true, b'Z', "I") {
            changing.remove(&connection);
        }
        is_wanted
    }
}
