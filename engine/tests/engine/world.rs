//! Plays the store's part: keeps saved states and rows, loads parts only when the engine asks, and
//! checks every step's effects against what is there.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::{Debug, Display};
use std::time::Duration;

use bpmn_defs::Process;
use jiff::Timestamp;
use serde_json::Value;
use weir_engine::*;

use crate::model::{document, graph};

#[derive(Default)]
pub struct Instance {
    process: usize,
    caller: Option<(InstanceId, CallId)>,
    pub saved: Saved,
    pub status: Status,
    /// From then on a step may remove rows that are gone.
    was_suspended: bool,
    pub business_key: Option<String>,
    pub keys: Option<Vec<String>>,
    pub jobs: BTreeMap<JobId, Job>,
    pub timers: BTreeMap<TimerId, Timer>,
    pub tasks: BTreeMap<TaskId, Task>,
    pub incidents: BTreeMap<IncidentId, Incident>,
    pub subscriptions: BTreeMap<SubscriptionId, Subscription>,
    pub visits: Vec<Visit>,
}

#[derive(Default)]
pub struct World {
    pub processes: Vec<Process>,
    /// The first is the one under test.
    pub instances: Vec<Instance>,
    pub now: Timestamp,
    /// Read and written by all steps so far.
    pub bytes: usize,
    /// The type and the checkpoint of each that was ordered.
    pub cleanups: Vec<String>,
    outbox: VecDeque<(usize, Sent)>,
}

pub fn variables(json: Value) -> Variables {
    serde_json::from_str(&json.to_string()).unwrap()
}

pub fn run(paths: &str, xml: &[String]) -> World {
    run_with(paths, xml, serde_json::json!({}))
}

pub fn run_with(paths: &str, xml: &[String], values: Value) -> World {
    deploy(paths, xml).started(values)
}

/// `called` is the content of the process `q`.
pub fn run_calling(paths: &str, xml: &[String], called: String, values: Value) -> World {
    World::deploy(&[("p", graph(paths, &xml.concat())), ("q", called)]).started(values)
}

pub fn deploy(paths: &str, xml: &[String]) -> World {
    World::deploy(&[("p", graph(paths, &xml.concat()))])
}

pub fn sorted<T: AsRef<str>>(names: impl Iterator<Item = T>) -> String {
    let mut names: Vec<String> = names.map(|name| name.as_ref().to_owned()).collect();
    names.sort();
    names.join(" ")
}

fn size_of_state(saved: &Saved) -> usize {
    saved.head.len() + saved.parts.values().map(Vec::len).sum::<usize>()
}

fn write<Id: Ord + Copy + Debug, T>(rows: &mut BTreeMap<Id, T>, changes: Changes<T, Id>, id: fn(&T) -> Id) {
    for removed in &changes.removed {
        assert!(rows.remove(removed).is_some(), "{removed:?} was removed but not there");
    }
    for row in changes.put {
        assert!(!changes.removed.contains(&id(&row)));
        rows.insert(id(&row), row);
    }
}

impl World {
    pub fn deploy(processes: &[(impl Display, String)]) -> Self {
        let xml = document(processes);
        let read = bpmn_defs::read(xml.as_bytes()).unwrap_or_else(|faults| panic!("{faults:?} in {xml}"));
        let now = "2030-01-01T00:00:00Z".parse().unwrap();
        Self { processes: read.processes, now, ..Self::default() }
    }

    pub fn started(self, values: Value) -> Self {
        self.started_by(Start { variables: variables(values), ..Start::default() })
    }

    pub fn started_by(mut self, start: Start) -> Self {
        self.start(0, &start).unwrap();
        self.deliver();
        self
    }

    fn start(&mut self, process: usize, start: &Start) -> Verdict {
        let index = self.instances.len();
        let identity = Identity { instance: InstanceId(index as i64), definition: 7, tenant: "acme" };
        let step = StepBudget::default().start(&self.processes[process], identity, start, self.now)?;
        let caller = start.caller.as_ref().map(|caller| (caller.instance, caller.call));
        let business_key = start.business_key.clone();
        self.instances.push(Instance { process, caller, business_key, ..Instance::default() });
        self.commit(index, step);
        Ok(())
    }

    /// Returns also how many bytes it had to load.
    pub fn load<T>(
        &self,
        index: usize,
        call: impl Fn(&Process, &Saved) -> Result<T, LoadError>,
    ) -> (T, usize) {
        let Instance { process, saved: stored, .. } = &self.instances[index];
        let mut saved = Saved { head: stored.head.clone(), ..Saved::default() };
        loop {
            match call(&self.processes[*process], &saved) {
                Ok(result) => return (result, size_of_state(&saved)),
                Err(LoadError::Missing(parts)) => {
                    assert!(parts.iter().any(|part| !saved.parts.contains_key(part)));
                    saved.parts.extend(parts.into_iter().map(|part| (part, stored.parts[&part].clone())));
                }
                Err(error) => panic!("{error}"),
            }
        }
    }

    /// One step. What it sends stays in the outbox.
    pub fn step(&mut self, index: usize, commands: &[Command]) -> Vec<Verdict> {
        let commands: Vec<&Command> = commands.iter().collect();
        let ((step, verdicts), bytes) = self
            .load(index, |process, saved| StepBudget::default().step(process, saved, &commands, self.now));
        self.bytes += bytes;
        if verdicts.iter().any(Result::is_ok) {
            self.commit(index, step);
        }
        verdicts
    }

    pub fn send(&mut self, index: usize, command: Command) -> Verdict {
        let verdict = self.step(index, &[command]).remove(0);
        self.deliver();
        verdict
    }

    #[track_caller]
    pub fn obey_at(&mut self, index: usize, command: Command) -> &mut Self {
        self.send(index, command).unwrap();
        self
    }

    fn commit(&mut self, index: usize, mut step: Step) {
        let instance = &mut self.instances[index];
        self.bytes += step.head.len() + step.parts.put.iter().map(|(_, part)| part.len()).sum::<usize>();
        (instance.saved.head, instance.status) = (step.head, step.status);
        for part in step.parts.removed {
            assert!(instance.saved.parts.remove(&part).is_some(), "part {part} was removed but not there");
        }
        instance.saved.parts.extend(step.parts.put);
        instance.was_suspended |= step.suspended || step.was_suspended;
        if instance.was_suspended {
            step.jobs.removed.retain(|id| instance.jobs.contains_key(id));
            step.timers.removed.retain(|id| instance.timers.contains_key(id));
            step.subscriptions.removed.retain(|id| instance.subscriptions.contains_key(id));
        }
        if step.suspended && !step.was_suspended {
            // Every other job is taken to be running.
            instance.jobs.retain(|id, _| id.0 % 2 == 0);
        }
        write(&mut instance.jobs, step.jobs, |row| row.id);
        write(&mut instance.timers, step.timers, |row| row.id);
        write(&mut instance.tasks, step.tasks, |row| row.id);
        write(&mut instance.incidents, step.incidents, |row| row.id);
        write(&mut instance.subscriptions, step.subscriptions, |row| row.id);
        instance.visits.extend(step.visits);
        let mut rolled_back: BTreeMap<_, _> = step.rolled_back.into_iter().collect();
        for visit in &mut instance.visits {
            if let Some(moved) = rolled_back.remove(&visit.id) {
                (visit.rolled_back, visit.moved) = (true, moved.or(visit.moved.take()));
            }
        }
        instance.business_key = step.business_key.unwrap_or(instance.business_key.take());
        match step.listening {
            Listening::Unchanged => {}
            Listening::Keys(keys) => instance.keys = Some(keys),
            Listening::Ended => instance.keys = None,
        }
        self.outbox.extend(step.sent.into_iter().map(|sent| (index, sent)));
    }

    fn deliver(&mut self) {
        while self.deliver_one() {}
    }

    pub fn deliver_one(&mut self) -> bool {
        let Some((sender, sent)) = self.outbox.pop_front() else { return false };
        match rmp_serde::from_slice(&rmp_serde::to_vec_named(&sent).unwrap()).unwrap() {
            Sent::To { instance, command } => drop(self.step(instance.0 as usize, &[command])),
            Sent::ToCalled { call, command } => {
                let caller = Some((InstanceId(sender as i64), call));
                if let Some(called) = self.instances.iter().position(|instance| instance.caller == caller) {
                    self.step(called, &[command]);
                }
            }
            Sent::Call { key, start, .. } => {
                match self.processes.iter().position(|process| process.key == key) {
                    Some(process) => self.start(process, &start).unwrap(),
                    None => {
                        let event = CallEvent::NotStarted { reason: format!("{key} is not deployed") };
                        self.step(sender, &[Command::Called { call: start.caller.unwrap().call, event }]);
                    }
                }
            }
            Sent::Cleanup { job_type, checkpoint, .. } => {
                self.cleanups.push(format!("{job_type} {}", checkpoint.as_str()))
            }
            Sent::Signal { name, variables } => {
                for (index, subscription) in self.subscribers(EventKind::Signal, &name) {
                    if index != sender {
                        self.step(index, &[Command::Trigger { subscription, variables: variables.clone() }]);
                    }
                }
            }
        }
        true
    }

    pub fn all<'w, T: 'w, Id: 'w>(
        &'w self,
        rows: fn(&Instance) -> &BTreeMap<Id, T>,
    ) -> impl Iterator<Item = (usize, &'w T)> {
        let instances = self.instances.iter().enumerate();
        instances.flat_map(move |(index, instance)| rows(instance).values().map(move |row| (index, row)))
    }

    fn subscribers(&self, kind: EventKind, name: &str) -> Vec<(usize, SubscriptionId)> {
        let matching =
            self.all(|it| &it.subscriptions).filter(|(_, it)| it.kind == kind && &*it.name == name);
        matching.map(|(index, it)| (index, it.id)).collect()
    }

    pub fn view(&self) -> View {
        self.load(0, |process, saved| view(process, saved, self.now)).0
    }

    pub fn active(&self) -> String {
        sorted(self.view().active.iter())
    }

    /// Null if it is not set.
    pub fn variable(&self, name: &str) -> Value {
        self.view().variables.get(name).map_or(Value::Null, |value| value.parse().unwrap())
    }

    pub fn tasks(&self) -> String {
        sorted(self.all(|it| &it.tasks).map(|(_, task)| &task.element_id))
    }

    pub fn assignees(&self) -> String {
        sorted(self.all(|it| &it.tasks).filter_map(|(_, task)| task.assignee.as_ref()))
    }

    pub fn jobs(&self) -> String {
        sorted(self.all(|it| &it.jobs).map(|(_, job)| &job.job_type))
    }

    pub fn incidents(&self) -> String {
        sorted(self.all(|it| &it.incidents).map(|(_, incident)| &incident.element_id))
    }

    pub fn incident(&self) -> &str {
        &self.all(|it| &it.incidents).next().expect("an incident").1.message
    }

    fn summary(&self) -> String {
        format!("tasks `{}`, jobs `{}`, incidents at `{}`", self.tasks(), self.jobs(), self.incidents())
    }

    /// The ended visits in the order in which they ended, the cancelled ones marked with `!`.
    pub fn trace(&self) -> String {
        let mark = |visit: &Visit| if visit.status == Status::Cancelled { "!" } else { "" };
        let visits =
            self.instances[0].visits.iter().map(|visit| format!("{}{}", mark(visit), visit.element_id));
        visits.collect::<Vec<_>>().join(" ")
    }

    /// How often the trace has this entry.
    pub fn count(&self, entry: &str) -> usize {
        self.trace().split(' ').filter(|other| *other == entry).count()
    }

    /// Completes the oldest task with this element id or assignee.
    #[track_caller]
    pub fn complete_with(&mut self, name: &str, values: Value) -> &mut Self {
        let fits = |task: &Task| &*task.element_id == name || task.assignee.as_deref() == Some(name);
        let Some((index, task)) = self.all(|it| &it.tasks).find(|(_, task)| fits(task)) else {
            panic!("no task `{name}`: {}", self.summary());
        };
        self.obey_at(
            index,
            Command::CompleteTask { task: task.id, variables: variables(values), by: by("clerk") },
        )
    }

    /// Completes tasks, named with spaces between them, in order.
    #[track_caller]
    pub fn complete(&mut self, names: &str) -> &mut Self {
        for name in names.split(' ') {
            self.complete_with(name, serde_json::json!({}));
        }
        self
    }

    #[track_caller]
    pub fn job(&self, job_type: &str) -> (usize, &Job) {
        let found = self.all(|it| &it.jobs).find(|(_, job)| &*job.job_type == job_type);
        found.unwrap_or_else(|| panic!("no job `{job_type}`: {}", self.summary()))
    }

    pub fn input(&self, job_type: &str) -> JobInput {
        let (index, job) = self.job(job_type);
        let wanted = [(job.id, &Needs::default())];
        self.load(index, |process, saved| job_inputs(process, saved, &wanted)).0.remove(0).unwrap()
    }

    #[track_caller]
    pub fn finish(&mut self, job_type: &str, outcome: JobOutcome) -> &mut Self {
        let (index, job) = self.job(job_type);
        self.obey_at(index, finished(job, outcome))
    }

    #[track_caller]
    pub fn answer(&mut self, job_type: &str, result: Value) -> &mut Self {
        let result = Some(result.into());
        self.finish(job_type, JobOutcome::Completed { variables: Variables::new(), result })
    }

    #[track_caller]
    pub fn work(&mut self, job_type: &str) -> &mut Self {
        self.finish(job_type, done())
    }

    #[track_caller]
    pub fn message_with(&mut self, name: &str, values: Value) -> &mut Self {
        let (index, subscription) = self.subscribers(EventKind::Message, name)[0];
        self.obey_at(index, Command::Trigger { subscription, variables: variables(values) })
    }

    #[track_caller]
    pub fn message(&mut self, name: &str) -> &mut Self {
        self.message_with(name, serde_json::json!({}))
    }

    pub fn signal(&mut self, name: &str) -> &mut Self {
        self.outbox
            .push_back((usize::MAX, Sent::Signal { name: name.to_owned(), variables: Variables::new() }));
        self.deliver();
        self
    }

    pub fn set(&mut self, values: Value) -> &mut Self {
        self.obey(Command::SetVariables { variables: variables(values) })
    }

    pub fn retry(&mut self) -> &mut Self {
        let (index, incident) = self.all(|it| &it.incidents).next().expect("an incident");
        self.obey_at(index, Command::RetryIncident { incident: incident.id })
    }

    /// Lets time pass, and fires the timers that come due.
    pub fn sleep(&mut self, seconds: u64) -> &mut Self {
        let until = self.now + Duration::from_secs(seconds);
        while let Some((index, &Timer { id, due_at, .. })) =
            self.all(|it| &it.timers).min_by_key(|(_, it)| it.due_at)
            && due_at <= until
        {
            self.now = self.now.max(due_at);
            self.send(index, Command::FireTimer { timer: id }).unwrap();
        }
        self.now = until;
        self
    }

    /// Every instance has ended, and keeps nothing but its variables.
    #[track_caller]
    pub fn assert_ended(&self, status: Status) {
        assert_eq!(self.instances[0].status, status, "{}", self.summary());
        for (index, instance) in self.instances.iter().enumerate() {
            let Instance { jobs, timers, tasks, incidents, subscriptions, saved, .. } = instance;
            assert_ne!(instance.status, Status::Active);
            assert_eq!([jobs.len(), timers.len(), tasks.len(), incidents.len(), subscriptions.len()], [0; 5]);
            let (visits, _) =
                self.load(index, |process, saved| active_visits(process, saved, None, usize::MAX));
            assert_eq!((&instance.keys, visits), (&None, Vec::new()));
            assert_eq!(crate::format::token_count(&saved.head), 1, "only the process's own token stays");
            let (_, shown) = self.load(index, |process, saved| view(process, saved, self.now));
            assert_eq!(shown, size_of_state(saved), "parts are left");
        }
    }

    #[track_caller]
    pub fn assert_completed(&self) {
        self.assert_ended(Status::Completed);
    }
}

pub fn by(user: &str) -> Box<Actor> {
    Box::new(Actor { user: Some(user.into()), ..Actor::default() })
}

pub fn done() -> JobOutcome {
    returning(serde_json::json!({}))
}

pub fn returning(values: Value) -> JobOutcome {
    JobOutcome::Completed { variables: variables(values), result: None }
}

pub fn failed(retry: bool) -> JobOutcome {
    failing(if retry { Retry::ByPolicy } else { Retry::Never })
}

pub fn failing(retry: Retry) -> JobOutcome {
    JobOutcome::Failed { message: "it broke".into(), retry }
}

pub fn bpmn_error(code: &str) -> JobOutcome {
    JobOutcome::BpmnError { code: code.into(), message: Some("no luck".into()), variables: Variables::new() }
}

pub fn finished(job: &Job, outcome: JobOutcome) -> Command {
    let run = JobRun { node: "node".into(), handler_time: Duration::from_secs(1) };
    Command::FinishJob { job: job.id, attempt: job.attempt, outcome, run }
}
