//! Finds tokens. The iterations of a long parallel loop are stored in pages, each with everything
//! inside them. An id says in which page its token or wait lives, so a command loads just that one.

use std::ops::Range;

use super::{HEAD_PAGE, Page, Role, State, Token, TokenId, Wait, id_in, page_of};
use crate::types::{LoadError, PartId};

/// Negative, to keep clear of the parts that hold values.
fn part_of(page: i64) -> PartId {
    PartId(-page)
}

impl State<'_> {
    /// Brings those of the pages that exist into memory, and the pages of the loops around them.
    pub fn load_pages(&mut self, pages: impl IntoIterator<Item = i64>) -> Result<(), LoadError> {
        let absent =
            |state: &Self, page: &i64| state.head.pages.contains(*page) && !state.read.contains(page);
        let mut wanted: Vec<i64> = pages.into_iter().filter(|page| absent(self, page)).collect();
        while !wanted.is_empty() {
            wanted.sort_unstable();
            wanted.dedup();
            self.parts.require(wanted.iter().map(|&page| part_of(page)))?;
            for page in std::mem::take(&mut wanted) {
                let tokens: Page = self.parts.read(part_of(page))?;
                wanted.extend(tokens.values().next().and_then(|oldest| oldest.parent).map(TokenId::page));
                self.tokens.absorb(tokens);
                self.read.insert(page);
            }
            wanted.retain(|page| absent(self, page));
        }
        Ok(())
    }

    pub fn load_all(&mut self) -> Result<(), LoadError> {
        self.load_pages(self.head.pages.iter().collect::<Vec<_>>())
    }

    pub(super) fn save_pages(&mut self) {
        for page in std::mem::take(&mut self.tokens.changed).into_iter().rev() {
            let tokens = self.tokens.split_off(page);
            if !tokens.is_empty() {
                self.head.pages.insert(page);
                self.parts.put(part_of(page), &tokens);
                continue;
            }
            if self.read.contains(&page) {
                self.parts.remove(part_of(page));
            }
            self.head.pages.remove(page);
            self.head.alert_pages.remove(page);
        }
        self.head.tokens = self.tokens.split_off(HEAD_PAGE);
    }

    pub fn reserve_pages(&mut self, count: u32) -> Range<i64> {
        let first = self.head.last_page + 1;
        self.head.last_page += i64::from(count);
        first..self.head.last_page + 1
    }

    /// An id for a token or a wait in this page.
    pub fn new_id(&mut self, page: i64) -> i64 {
        self.head.last_id += 1;
        id_in(page, self.head.last_id)
    }

    /// If the page exists, it must be in memory.
    pub fn add_token(&mut self, page: i64, token: Token) -> TokenId {
        let id = TokenId(self.new_id(page));
        self.head.open.tokens += 1;
        self.tokens.insert(id, token);
        id
    }

    pub fn remove_token(&mut self, id: TokenId) -> Box<Token> {
        self.head.open.tokens -= 1;
        self.tokens.remove(id)
    }

    /// The token whose wait has this id.
    pub fn waiter(&mut self, id: i64) -> Result<Option<(TokenId, &Wait)>, LoadError> {
        self.load_pages([page_of(id)])?;
        let mut waits =
            self.tokens.in_page(page_of(id)).filter_map(|(at, token)| Some((at, token.wait.as_ref()?)));
        Ok(waits.find(|(_, wait)| wait.id() == Some(id)))
    }

    /// The token that has this job, timer or incident.
    pub fn token_of_work(&mut self, id: i64) -> Result<Option<TokenId>, LoadError> {
        self.load_pages([page_of(id)])?;
        // The pauses that Weir 0.3 stored are listed under the ids of their timers.
        let is_named = |token: &Token| {
            token.work_id() == Some(id)
                || matches!(token.wait, Some(Wait::Backoff { id: timer, .. }) if timer.0 == id)
        };
        Ok(self.tokens.in_page(page_of(id)).find(|(_, token)| is_named(token)).map(|(id, _)| id))
    }

    /// Brings all children of these tokens into memory.
    pub fn load_iterations(&mut self, ids: &[TokenId]) -> Result<(), LoadError> {
        let loops = ids.iter().filter_map(|&id| self.tokens[id].repeat.as_ref()?.pages.clone());
        let pages: Vec<i64> = loops.flat_map(|pages| self.head.pages.within(pages)).collect();
        self.load_pages(pages)
    }

    /// These tokens and all inside them, each before its children.
    pub fn subtrees(&mut self, mut ids: Vec<TokenId>) -> Result<Vec<TokenId>, LoadError> {
        let mut level = 0..ids.len();
        while !level.is_empty() {
            self.load_iterations(&ids[level.clone()])?;
            for place in level.clone() {
                ids.extend(self.tokens.children(ids[place]).map(|(child, _)| child));
            }
            level = level.end..ids.len();
        }
        Ok(ids)
    }

    /// Notes the page of a token that waits for a signal or a condition, since no command names that token.
    pub fn mark_listener(&mut self, id: TokenId) {
        if id.page() != HEAD_PAGE {
            self.head.alert_pages.insert(id.page());
        }
    }

    /// The wanted ones among the tokens in a scope that wait for a signal or a condition.
    pub fn listeners_in(
        &mut self,
        scope: TokenId,
        wanted: impl Fn(&Token) -> bool,
    ) -> Result<Vec<TokenId>, LoadError> {
        if scope != TokenId::ROOT && self.tokens[scope].role != Role::Loop {
            let mut inside = self.subtrees(vec![scope])?;
            inside.retain(|&id| wanted(&self.tokens[id]));
            return Ok(inside);
        }
        let pages: Vec<i64> = [HEAD_PAGE].into_iter().chain(self.head.alert_pages.iter()).collect();
        self.load_pages(pages.iter().copied())?;
        let tokens = pages.into_iter().flat_map(|page| self.tokens.in_page(page));
        let is_inside = |id| self.tokens.chain(id).any(|(around, _)| around == scope);
        Ok(tokens.filter(|&(id, token)| wanted(token) && is_inside(id)).map(|(id, _)| id).collect())
    }
}
