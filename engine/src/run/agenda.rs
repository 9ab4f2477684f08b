//! The agenda lists the tokens that can move. They move until all wait, or the step is out of fuel.

use super::{Progress, Run, Stop};
use crate::elements::{conditional_event, inclusive_gateway, parallel_gateway};
use crate::limits::MAX_VISITS_WITHOUT_WAIT;
use crate::state::{Lineage, Stage, Token, TokenId};
use crate::types::{LoadError, Status, Timer, TimerId};

/// Fuel limits the work of one step, which keeps a batch to tens of milliseconds. This much pays for 4,000
/// whole visits, or 20,000 that begin and wait, or 20 MiB of variables read and written.
pub(super) const STEP_FUEL: i64 = 20_000;
/// The fuel that each command gets even if the step has none left. Its token then uses the variables that it
/// brought before the next command overwrites them.
const COMMAND_FUEL: i64 = 250;
/// For the same reason, each command gets this many moves, however large its variables are.
const COMMAND_MOVES: usize = 24;
/// Extra fuel for an event that holds the code lock. If it had to go on in the next step, it would lose its
/// snapshot of the variables.
const LOCKED_FUEL: i64 = 2 * STEP_FUEL;
const TOKENS_PER_FUEL: usize = 100;

impl Run<'_> {
    /// Puts a token on the agenda. It moves before those that are there, the moving one included.
    pub fn schedule(&mut self, id: TokenId) {
        self.state.head.agenda.stack.push((id, self.lineage));
    }

    /// Adds a token in its parent's page, and schedules it.
    pub fn spawn(&mut self, token: Token) -> TokenId {
        let id = self.state.add_token(token.parent.unwrap_or(TokenId::ROOT).page(), token);
        self.schedule(id);
        id
    }

    pub fn goto(&mut self, id: TokenId, stage: Stage) -> Progress {
        self.set_stage(id, stage);
        Ok(())
    }

    pub fn set_stage(&mut self, id: TokenId, stage: Stage) {
        let token = &mut self.state.tokens[id];
        (token.stage, token.cursor) = (stage, 0);
    }

    pub fn spend(&mut self, fuel: usize) {
        self.fuel -= fuel as i64;
    }

    /// Pays for a search through all tokens in memory.
    pub fn spend_on_search(&mut self) {
        self.spend(self.state.tokens.len() / TOKENS_PER_FUEL);
    }

    pub fn work(&mut self) -> Result<(), LoadError> {
        self.fuel = self.fuel.max(COMMAND_FUEL);
        for moves in 0.. {
            if self.state.head.agenda.stack.len() <= self.earlier_work {
                self.leave_to_earlier_work();
            }
            let reserve = if self.is_within_code() { -LOCKED_FUEL } else { 0 };
            let is_spent = (self.fuel <= reserve && moves >= COMMAND_MOVES && !self.is_cancelled)
                || self.state.head.suspended;
            if !self.changes.is_empty() && (is_spent || !self.is_taking_results()) {
                conditional_event::notify(self)?;
            }
            if is_spent && !self.state.head.agenda.is_empty() {
                break;
            }
            if let Some(&(id, lineage)) = self.state.head.agenda.stack.last() {
                self.lineage = lineage;
                self.move_top(id)?;
            } else if let Some((scope, lineage)) = self.state.head.agenda.merges.pop_first() {
                self.lineage = lineage;
                inclusive_gateway::merge(self, scope)?;
            } else if !self.state.head.code.is_due() {
                parallel_gateway::report_deadlock(self)?;
                break;
            } else if self.state.head.suspended || self.fuel <= 0 && !self.is_cancelled {
                break;
            } else {
                self.pass_lock_on()?;
            }
        }
        self.end_event();
        self.drop_transients();
        self.state.collect_versions()
    }

    /// Begins a new event with the token's next move. Returns true if the token must first wait for the other
    /// tokens of the present event, which keep that event's lock and snapshot.
    pub fn begin_event(&mut self, id: TokenId) -> bool {
        if self.is_within_code() && self.state.head.agenda.stack.len() > self.earlier_work + 1 {
            self.put_off = Some(id);
        } else {
            self.end_event();
        }
        self.put_off.is_some()
    }

    /// Ends the present event, since the tokens that remain were put off or left by an earlier command.
    fn leave_to_earlier_work(&mut self) {
        if std::mem::take(&mut self.earlier_work) > 0 {
            self.end_event();
        }
    }

    /// Conditional events wait until the moving token has stored all the results of its work. They then see
    /// all of those results, and an interruption loses none.
    fn is_taking_results(&self) -> bool {
        let moving = self.state.head.agenda.stack.last().and_then(|&(id, _)| self.state.tokens.get(id));
        moving.filter(|token| token.wait.is_none()).is_some_and(|token| {
            token.memo.is_some()
                || matches!(token.stage, Stage::TaskComplete | Stage::Returned | Stage::Outputs)
        })
    }

    /// Runs one stage. The token keeps its place, under whatever the stage scheduled.
    fn move_top(&mut self, id: TokenId) -> Result<(), LoadError> {
        let place = self.state.head.agenda.stack.len() - 1;
        let can_move = |run: &Self| run.state.tokens.get(id).is_some_and(|token| token.wait.is_none());
        if id.page() != TokenId::ROOT.page() {
            self.state.load_pages([id.page()])?;
        }
        if can_move(self) {
            self.is_moving = true;
            self.state.snapshot.is_code = self.granted == Some(id) || self.state.tokens[id].memo.is_some();
            let progress = self.advance(id);
            (self.is_moving, self.granted) = (false, None);
            match progress {
                Ok(()) => {}
                Err(Stop::Load(error)) => return Err(error),
                Err(_) if self.is_cancelled => self.pass_over_listener(id),
                Err(Stop::Incident(message)) => self.raise_incident(id, &message),
                Err(Stop::Locked) => self.await_lock(id),
                Err(Stop::Job(request)) => self.open_job(id, *request),
            }
        }
        if can_move(self) {
            self.state.head.agenda.stack[place].1 = self.lineage;
        } else {
            self.state.head.agenda.stack.remove(place);
        }
        let stack = &mut self.state.head.agenda.stack;
        if let Some(place) = self.put_off.take().and_then(|id| stack.iter().rposition(|entry| entry.0 == id))
        {
            stack[..=place].rotate_right(1);
            self.earlier_work += 1;
        }
        Ok(())
    }

    /// Counts a visit that is about to begin, and stops a token that goes in circles.
    pub(super) fn check_endless_loop(&mut self) -> Progress {
        let visit = self.state.head.last_visit;
        let Lineage { visits, circling_since } = &mut self.lineage;
        *visits += 1;
        // A loop and its iteration are two visits of one element.
        if *visits > 2 * self.process.elements.len()
            && visit - *circling_since.get_or_insert(visit) > MAX_VISITS_WITHOUT_WAIT
        {
            return Err(Stop::Incident(format!(
                "the process has looped through {MAX_VISITS_WITHOUT_WAIT} elements without waiting for anything; \
                 correct the loop's condition or its variables, or retry to let it go on"
            )));
        }
        Ok(())
    }

    /// Restarts the count of visits for each iteration, so that a long bounded loop isn't taken for an
    /// endless one.
    pub fn rewind_lineage(&mut self, id: TokenId) {
        let base = self.state.tokens[id].lineage.get_or_insert(self.lineage);
        // A wait since the last iteration has reset the count, so keep the lower one.
        base.visits = base.visits.min(self.lineage.visits);
        base.circling_since = base.circling_since.filter(|&since| Some(since) == self.lineage.circling_since);
        self.lineage = *base;
    }

    /// If work is left, sets a timer that is due at once, so that a later step goes on with it.
    pub(super) fn set_yield_timer(&mut self) {
        let head = &self.state.head;
        match (!head.has_work_left() || head.status != Status::Active, head.agenda.timer) {
            (true, _) => self.clear_yield_timer(),
            (false, None) => {
                let id = TimerId(self.state.new_id(TokenId::ROOT.page()));
                self.state.head.agenda.timer = Some(id);
                self.rows.timers.put(id, Timer { id, due_at: self.now().into(), job: None });
            }
            (false, Some(_)) => {}
        }
    }

    pub fn clear_yield_timer(&mut self) {
        if let Some(id) = self.state.head.agenda.timer.take() {
            self.rows.timers.remove(id);
        }
    }
}
