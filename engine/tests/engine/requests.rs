//! People's commands, in short. An empty element id names nothing.

use weir_engine::*;

use crate::world::*;

pub fn task_user(user: &str, group: &str) -> Box<Actor> {
    Box::new(Actor { limited_to: Some(vec![group.into()]), ..*by(user) })
}

pub fn at(element_id: &str) -> Pick {
    Pick { element_id: Some(element_id.to_owned()).filter(|id| !id.is_empty()), task: None }
}

pub fn next(element_id: &str, user: &str) -> Command {
    Command::Next { at: at(element_id), variables: Variables::new(), by: by(user) }
}

pub fn rollback(from: &str, steps: u32) -> Command {
    Command::Rollback { from: at(from), steps, compensate: false, by: by("clerk") }
}

pub fn jump(from: &str, to: &str) -> Command {
    Command::Jump { from: at(from), to: to.into(), variables: Variables::new(), by: by("clerk") }
}

pub fn withdraw(user: &str) -> Command {
    Command::Withdraw { element_id: None, compensate: false, by: by(user) }
}

impl World {
    #[track_caller]
    pub fn obey(&mut self, command: Command) -> &mut Self {
        self.obey_at(0, command)
    }

    /// The reason, once it is checked that the command changes nothing.
    #[track_caller]
    pub fn reject(&mut self, command: Command) -> String {
        let saved_after = |commands: &[&Command]| {
            let (step, _) = self
                .load(0, |process, saved| StepBudget::default().step(process, saved, commands, self.now))
                .0;
            (step.head, step.parts.put, step.parts.removed)
        };
        assert!(saved_after(&[&command]) == saved_after(&[]), "{command:?} had an effect");
        self.send(0, command).unwrap_err().to_string()
    }

    #[track_caller]
    pub fn back(&mut self, from: &str) -> &mut Self {
        self.obey(rollback(from, 1))
    }

    #[track_caller]
    pub fn jump(&mut self, from: &str, to: &str) -> &mut Self {
        self.obey(jump(from, to))
    }

    pub fn targets(&self, from: &str) -> Targets {
        self.load(0, |process, saved| targets(process, saved, &at(from))).0
    }

    pub fn rolled_back(&self) -> String {
        sorted(self.instances[0].visits.iter().filter(|it| it.rolled_back).map(|it| &it.element_id))
    }

    pub fn task(&self, element_id: &str) -> &Task {
        self.instances[0].tasks.values().find(|task| &*task.element_id == element_id).unwrap()
    }

    #[track_caller]
    pub fn act(&mut self, element_id: &str, action: TaskAction, user: &str) -> &mut Self {
        let task = self.task(element_id).id;
        self.obey(Command::ActOnTask { task, action, variables: Variables::new(), by: by(user) })
    }
}
