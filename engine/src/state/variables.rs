//! Reads variables as a snapshot sees them, and keeps the old values that waiting code will need.

use std::borrow::Cow;

use bpmn_defs::{Json, Variables};

use super::{Flag, Locals, Moment, Snapshot, State, TokenId, release_indexes};
use crate::types::LoadError;

impl State<'_> {
    /// The innermost scope around a token that has this variable now.
    pub fn holder(&self, id: TokenId, name: &str) -> Option<TokenId> {
        self.tokens.chain(id).find(|(_, token)| token.locals.contains(name)).map(|(id, _)| id)
    }

    pub fn variable(&self, id: TokenId, name: &str) -> Result<Option<Json>, LoadError> {
        let mut found = self.tokens.chain(id).filter_map(|(scope, _)| self.local(scope, name).transpose());
        found.next().transpose()
    }

    /// A variable of this very token.
    pub fn local(&self, scope: TokenId, name: &str) -> Result<Option<Json>, LoadError> {
        let token = &self.tokens[scope];
        match token.versions.get(name).filter(|versions| versions.apply_to(self.snapshot)) {
            Some(versions) => {
                let version = versions.at(self.snapshot.moment, &self.parts)?;
                version.map(|value| value.read_value(&self.parts)).transpose()
            }
            None => token.locals.get(name, &self.parts),
        }
    }

    /// The wanted variables of the `depth` innermost scopes that a token sees.
    pub fn variables(
        &self,
        id: TokenId,
        depth: usize,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Variables, LoadError> {
        self.gather(&self.scopes(id, depth, self.snapshot)?, wanted)
    }

    /// The wanted variables of these scopes, an earlier one's over a later one's.
    pub fn gather(
        &self,
        scopes: &[Cow<Locals>],
        wanted: impl Fn(&str) -> bool,
    ) -> Result<Variables, LoadError> {
        self.parts.require(scopes.iter().flat_map(|locals| locals.parts(&wanted)))?;
        let mut variables = Variables::new();
        for (locals, name) in scopes.iter().flat_map(|locals| locals.names().map(move |name| (locals, name)))
        {
            if wanted(name) && !variables.contains_key(name) {
                variables.extend(locals.get(name, &self.parts)?.map(|value| (name.clone(), value)));
            }
        }
        Ok(variables)
    }

    /// The scopes that a token's job sees, innermost first.
    pub fn scopes_of_job(&self, id: TokenId, depth: usize) -> Result<Vec<Cow<'_, Locals>>, LoadError> {
        self.scopes(id, depth, self.snapshot_of(id))
    }

    /// The snapshot of the token's exclusive code, or the present if it has none.
    pub fn snapshot_of(&self, id: TokenId) -> Snapshot {
        let token = &self.tokens[id];
        if !token.flags.has(Flag::Exclusive) {
            return Snapshot::PRESENT;
        }
        let moment = if token.moment < self.head.code.clock { token.moment } else { Moment::PRESENT };
        Snapshot { moment, is_code: true, is_retry: token.flags.has(Flag::CodeFailed) }
    }

    fn scopes(&self, id: TokenId, depth: usize, from: Snapshot) -> Result<Vec<Cow<'_, Locals>>, LoadError> {
        let mut scopes = Vec::new();
        for (_, token) in self.tokens.chain(id).take(depth) {
            let mut locals = Cow::Borrowed(&token.locals);
            for (name, versions) in token.versions.iter().filter(|(_, versions)| versions.apply_to(from)) {
                locals.to_mut().substitute(name, versions.at(from.moment, &self.parts)?);
            }
            scopes.push(locals);
        }
        Ok(scopes)
    }

    /// Saves the old value if unfinished code needs it, before a variable is set or removed. Returns false if
    /// a later event has already set the variable. Only code between the two events then sees this write.
    pub fn prepare_write(
        &mut self,
        scope: TokenId,
        name: &str,
        value: Option<&Json>,
        is_locked: bool,
    ) -> bool {
        let (from, lock) = (self.snapshot, &self.head.code);
        if !lock.is_in_use() && self.tokens[scope].versions.is_empty() {
            return true;
        }
        let token = &mut self.tokens[scope];
        if let Some(versions) = token.versions.get_mut(name).filter(|versions| versions.end() > from.moment) {
            versions.amend(from.moment, value.cloned(), &mut self.parts);
            if versions.apply_to(from) {
                return false;
            }
        }
        let end = token.versions.get(name).map(|versions| versions.end());
        let precedes_waiting_code = is_locked || from.moment != Moment::PRESENT;
        if !lock.is_in_use() || (precedes_waiting_code && end.is_none_or(|end| end <= from.moment)) {
            self.forget_versions_of(scope, name);
        } else if scope.serial() <= lock.newest_id && end.is_none_or(|end| end <= lock.newest) {
            self.head.code.clock.0 += 1;
            let (lock, old) = (&self.head.code, token.locals.detach(name));
            token.versions.entry(name.to_owned()).or_default().push(lock.clock, old, lock, &mut self.parts);
        }
        true
    }

    /// Lets all code see the variable's present value.
    pub fn forget_versions_of(&mut self, scope: TokenId, name: &str) {
        if let Some(versions) = self.tokens[scope].versions.remove(name) {
            versions.release(&mut self.parts);
        }
    }

    /// Frees the old values that no code needs any more, at the end of a command.
    pub fn collect_versions(&mut self) -> Result<(), LoadError> {
        if !self.head.code.is_in_use() {
            self.forget_versions(TokenId::ROOT);
        }
        release_indexes(&mut self.parts)
    }

    pub fn forget_versions(&mut self, scope: TokenId) {
        std::mem::take(&mut self.tokens[scope].versions)
            .into_values()
            .for_each(|it| it.release(&mut self.parts));
    }
}
