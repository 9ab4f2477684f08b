//! Generated models, run in random orders. State is saved and loaded at each step.

use std::collections::BTreeSet;

use bpmn_defs::model::{ElementKind, FlowIndex};
use bpmn_defs::{ElementIndex, Process};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use serde_json::json;
use weir_engine::{Command, Pick, Rejection, Status, TaskAction, preview};

use crate::generator::generate;
use crate::requests::*;
use crate::world::*;

/// Everything that could happen next. Late in a run, loops are left and events stop coming.
fn choices(world: &World, random: &mut SmallRng, is_late: bool) -> Vec<(usize, Command)> {
    let mut choices = Vec::new();
    let again = !is_late && random.random_bool(0.3);
    let variables =
        variables(json!({"x": random.random::<bool>(), "y": random.random::<bool>(), "again": again}));
    let outcome = match random.random_range(0..12) {
        0 => failed(random.random()),
        1 => bpmn_error("a"),
        _ => done(),
    };
    let person = if random.random() { "clerk" } else { "deputy" };
    for (index, it) in world.instances.iter().enumerate() {
        let mut add = |command| choices.push((index, command));
        it.jobs.values().for_each(|job| add(finished(job, outcome.clone())));
        it.tasks.keys().for_each(|&task| {
            add(Command::CompleteTask { task, variables: variables.clone(), by: by(person) })
        });
        it.timers.keys().for_each(|&timer| add(Command::FireTimer { timer }));
        for incident in it.incidents.values() {
            let is_provoked = incident.message == "it broke" || incident.message.contains("`a`: no luck");
            assert!(is_provoked || incident.message.ends_with("catches the error `a`"), "{incident:?}");
            add(Command::RetryIncident { incident: incident.id });
        }
        for wait in it.subscriptions.values() {
            if wait.element_id.starts_with("node") || (!is_late && random.random_bool(0.2)) {
                add(Command::Trigger { subscription: wait.id, variables: Default::default() });
            }
        }
    }
    choices
}

/// Whether the model itself can have several tokens at an element.
fn may_repeat(process: &Process, element_id: &str) -> bool {
    let repeats = |index: ElementIndex| {
        let element = &process[index];
        let is_reminder = |&flow: &FlowIndex| matches!(&process[process[flow].source].kind, ElementKind::Boundary(it) if !it.interrupting);
        element.activity().is_some_and(|it| it.repeat.is_some())
            || element.is_event_subprocess()
            || element.id.starts_with("un-")
            || element.incoming.iter().any(is_reminder)
    };
    let element = process.element_by_id[element_id];
    process.ancestors(element).chain([element]).any(repeats)
}

/// What the moves of all runs came to.
#[derive(Default)]
struct Tally {
    /// Accepted: next, rollback, jump, withdraw.
    accepted: [usize; 4],
    /// A jump has begun the main flow again from beside it.
    has_restarted: bool,
}

/// Tries a move, legal or not, and checks it against what `targets` and a dry run say of it.
fn try_move(world: &mut World, random: &mut SmallRng, tally: &mut Tally) {
    let process = &world.processes[0];
    let active = world.view().active;
    let from = active.choose(random).map_or(String::new(), |name| name.to_string());
    let to = process.elements.choose(random).unwrap().id.clone();
    let (kind, steps, compensate) = (random.random_range(0..4), random.random_range(1..4), random.random());
    let targets = if matches!(kind, 1 | 2) { world.targets(&from) } else { Default::default() };
    let (command, is_listed) = match kind {
        0 => (next(&from, "clerk"), None),
        1 => (
            Command::Rollback { from: at(&from), steps, compensate, by: by("clerk") },
            Some(targets.rollback.iter().any(|it| it.steps == steps)),
        ),
        2 => {
            let to = targets.jump.choose(random).filter(|_| random.random()).map_or(to, |it| it.to.clone());
            (jump(&from, &to), Some(targets.jump.iter().any(|it| it.to == to)))
        }
        _ => (Command::Withdraw { element_id: None, compensate, by: by("clerk") }, None),
    };
    let is_restart = kind == 2 && (from.is_empty() || may_repeat(process, &from));
    let foreseen = world.load(0, |process, saved| preview(process, saved, &command, world.now)).0.map(drop);
    let verdict = world.step(0, std::slice::from_ref(&command)).remove(0);
    assert_eq!(verdict, foreseen);
    if !matches!(verdict, Err(Rejection::Ambiguous(_))) {
        assert!(is_listed.is_none_or(|is_listed| is_listed == verdict.is_ok()), "{command:?}: {verdict:?}");
    }
    tally.accepted[kind] += usize::from(verdict.is_ok());
    tally.has_restarted |= is_restart && verdict.is_ok();
}

/// What else people do, which must disturb no move.
fn meddle(world: &mut World, random: &mut SmallRng) {
    let task = world.instances[0].tasks.keys().next().copied();
    let (at, signer, by) =
        (Pick { task, element_id: None }, json!(random.random_range(1..4)).into(), by("deputy"));
    let command = match (random.random_range(0..5), task) {
        (0, _) => Command::Suspend,
        (1, _) => Command::AddSigner { at, signer, by },
        (2, _) => Command::RemoveSigner { at, signer, by },
        (3, Some(task)) => {
            Command::ActOnTask { task, action: TaskAction::Claim, variables: Default::default(), by }
        }
        _ => Command::Resume,
    };
    world.step(0, &[command]);
}

fn assert_no_doubled_task(world: &World) {
    let mut seen = BTreeSet::new();
    for name in world.instances[0].tasks.values().map(|task| &task.element_id) {
        assert!(seen.insert(name) || may_repeat(&world.processes[0], name), "`{name}` is open twice");
    }
}

/// Moves are tried during the first `moving` rounds.
fn play(seed: u64, moving: usize, tally: &mut Tally) {
    let (mut world, mut random) = generate(seed);
    tally.has_restarted = false;
    let cancel_at = random.random_bool(0.15).then(|| random.random_range(0..20));
    let mut status = Status::Completed;
    for round in 0..20_000 {
        if cancel_at == Some(round) && world.step(0, &[Command::Cancel]) == [Ok(())] {
            status = Status::Cancelled;
        }
        assert_no_doubled_task(&world);
        if round < moving && random.random_bool(0.3) {
            try_move(&mut world, &mut random, tally);
        } else if round < moving && random.random_bool(0.1) {
            meddle(&mut world, &mut random);
        }
        let mut choices = choices(&world, &mut random, round > 100);
        if (choices.is_empty() || random.random()) && world.deliver_one() {
            continue;
        }
        if (choices.is_empty() || random.random_bool(0.3)) && moving > 0 && world.view().suspended {
            world.send(0, Command::Resume).unwrap();
            continue;
        }
        if choices.is_empty() {
            break;
        }
        // Several commands in one step: the later ones may have become stale.
        let (index, first) = choices.swap_remove(random.random_range(..choices.len()));
        let more = choices.into_iter().filter(|(other, _)| *other == index && random.random_bool(0.1));
        let commands: Vec<Command> = [first].into_iter().chain(more.map(|(_, command)| command)).collect();
        let verdict = world.step(index, &commands).remove(0);
        assert!(verdict.is_ok() || moving > 0, "{verdict:?}");
    }
    world.assert_ended(status);
    // The model's own end event is the second element to be named.
    let ends = world.instances[0].visits.iter().filter(|it| &*it.element_id == "end2" && !it.rolled_back);
    assert!(ends.count() <= 1 || tally.has_restarted, "the main flow ran twice");
    for instance in &world.instances {
        let mut ids: Vec<_> = instance.visits.iter().map(|visit| visit.id).collect();
        ids.sort();
        assert!(ids.windows(2).all(|pair| pair[0] < pair[1]), "a visit ended twice");
    }
}

/// `WEIR_TEST_SEEDS=20000` runs more.
fn play_all(seeds: u64, moving: usize) -> Tally {
    let seeds = std::env::var("WEIR_TEST_SEEDS").map_or(seeds, |count| count.parse().unwrap());
    let mut tally = Tally::default();
    for seed in 0..seeds {
        let played =
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| play(seed, moving, &mut tally)));
        assert!(played.is_ok(), "with seed {seed}");
    }
    tally
}

#[test]
fn every_run_ends_with_nothing_left_over() {
    play_all(300, 0);
}

#[test]
fn after_any_moves_every_run_ends_with_no_doubled_task_and_nothing_left_over() {
    let Tally { accepted, .. } = play_all(150, 60);
    assert!(accepted.iter().all(|&count| count > 20), "too few moves were accepted: {accepted:?}");
}
