//! The tokens that are in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut, RangeInclusive};

use serde::{Deserialize, Serialize};

use super::Token;

/// The low bits of an id count up within the instance; the rest are its page.
const SERIAL_BITS: u32 = 36;
pub(super) const HEAD_PAGE: i64 = 0;

pub(crate) fn page_of(id: i64) -> i64 {
    id >> SERIAL_BITS
}

pub(super) fn id_in(page: i64, serial: i64) -> i64 {
    page << SERIAL_BITS | serial
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct TokenId(pub i64);

impl TokenId {
    /// The process itself.
    pub const ROOT: Self = Self(0);

    pub fn page(self) -> i64 {
        page_of(self.0)
    }

    /// Higher for a token that was made later, whatever its page.
    pub fn serial(self) -> i64 {
        self.0 & ((1 << SERIAL_BITS) - 1)
    }

    fn all_in(page: i64) -> RangeInclusive<Self> {
        Self(id_in(page, 0))..=Self(id_in(page, (1 << SERIAL_BITS) - 1))
    }
}

pub(super) type Page = BTreeMap<TokenId, Box<Token>>;

/// A token's ancestors are in memory whenever it is. Indexing with any other id is a bug.
#[derive(Default)]
pub(crate) struct Tokens {
    by_id: Page,
    /// Parent and child.
    links: BTreeSet<(TokenId, TokenId)>,
    /// The pages to write, but for the head's own.
    pub(super) changed: BTreeSet<i64>,
}

impl Tokens {
    pub(super) fn absorb(&mut self, page: Page) {
        self.links.extend(page.iter().filter_map(|(&id, token)| Some((token.parent?, id))));
        if self.by_id.is_empty() {
            self.by_id = page;
        } else {
            self.by_id.extend(page);
        }
    }

    /// Takes out a page and drops all above it, so save from the highest down.
    pub(super) fn split_off(&mut self, page: i64) -> Page {
        let ids = TokenId::all_in(page);
        if self.by_id.last_key_value().is_some_and(|(last, _)| last > ids.end()) {
            self.by_id.split_off(&TokenId(ids.end().0 + 1));
        }
        if page == HEAD_PAGE { std::mem::take(&mut self.by_id) } else { self.by_id.split_off(ids.start()) }
    }

    pub(super) fn insert(&mut self, id: TokenId, token: Token) {
        self.touch(id);
        self.links.extend(token.parent.map(|parent| (parent, id)));
        self.by_id.insert(id, Box::new(token));
    }

    pub(super) fn remove(&mut self, id: TokenId) -> Box<Token> {
        self.touch(id);
        let token = self.by_id.remove(&id).expect("only a token in memory is removed");
        if let Some(parent) = token.parent {
            self.links.remove(&(parent, id));
        }
        token
    }

    pub fn get(&self, id: TokenId) -> Option<&Token> {
        self.by_id.get(&id).map(Box::as_ref)
    }

    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (TokenId, &Token)> {
        self.by_id.iter().map(|(&id, token)| (id, &**token))
    }

    pub fn in_page(&self, page: i64) -> impl Iterator<Item = (TokenId, &Token)> {
        self.by_id.range(TokenId::all_in(page)).map(|(&id, token)| (id, &**token))
    }

    /// Oldest first. Of a long loop's iterations, only those in memory.
    pub fn children(&self, id: TokenId) -> impl Iterator<Item = (TokenId, &Token)> {
        self.child_ids(id).map(|child| (child, &self[child]))
    }

    pub fn child_ids(&self, id: TokenId) -> impl Iterator<Item = TokenId> {
        self.links.range((id, TokenId::ROOT)..=(id, TokenId(i64::MAX))).map(|&(_, child)| child)
    }

    pub fn children_where(&self, id: TokenId, wanted: impl Fn(&Token) -> bool) -> Vec<TokenId> {
        self.children(id).filter(|(_, token)| wanted(token)).map(|(child, _)| child).collect()
    }

    /// A token and those around it, innermost first.
    pub fn chain(&self, id: TokenId) -> impl Iterator<Item = (TokenId, &Token)> {
        let entry = |id: TokenId| (id, &self[id]);
        std::iter::successors(Some(entry(id)), move |(_, token)| token.parent.map(entry))
    }

    /// The process is its own parent.
    pub fn parent(&self, id: TokenId) -> TokenId {
        self[id].parent.unwrap_or(TokenId::ROOT)
    }

    fn touch(&mut self, id: TokenId) {
        if id.page() != HEAD_PAGE {
            self.changed.insert(id.page());
        }
    }
}

impl Index<TokenId> for Tokens {
    type Output = Token;

    fn index(&self, id: TokenId) -> &Token {
        &self.by_id[&id]
    }
}

impl IndexMut<TokenId> for Tokens {
    fn index_mut(&mut self, id: TokenId) -> &mut Token {
        self.touch(id);
        self.by_id.get_mut(&id).expect("only a token in memory is changed")
    }
}
