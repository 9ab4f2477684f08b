//! User tasks: who does them, and by when.

use super::Reader;
use crate::expr::Expression;
use crate::fault::quote;
use crate::model::UserTask;
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn user_task(&mut self, xml: &'a Item) -> UserTask {
        let performer = xml.child("humanPerformer").and_then(|performer| self.role(performer));
        let mut task = UserTask {
            name: xml.attribute("name").map(|name| self.prose(name)),
            description: xml.text_child("documentation").map(|text| {
                // It may hold any markup.
                text.mark_done();
                self.prose(text)
            }),
            assignee: self.optional_expression(xml.vendor("assignee").or(performer)),
            candidate_users: self.candidates(xml.vendor("candidateUsers")),
            candidate_groups: self.candidates(xml.vendor("candidateGroups")),
            due: xml.vendor("dueDate").and_then(|date| self.deadline(date)),
            follow_up: xml.vendor("followUpDate").and_then(|date| self.deadline(date)),
            priority: xml.vendor("priority").and_then(|priority| self.number(priority)),
            form: self.form(xml),
            listeners: self.task_listeners(xml),
        };
        for owner in xml.all("potentialOwner") {
            let Some(list) = self.role(owner) else { continue };
            for entry in split_list(&list.text) {
                let inside = |start| entry.strip_prefix(start).and_then(|rest: &str| rest.strip_suffix(')'));
                match inside("user(") {
                    Some(user) => task.candidate_users.extend(self.expression_in(list, user.trim())),
                    None => {
                        let group = inside("group(").unwrap_or(entry);
                        task.candidate_groups.extend(self.expression_in(list, group.trim()));
                    }
                }
            }
        }
        task
    }

    fn candidates(&mut self, list: Option<&Item>) -> Vec<Expression> {
        let Some(list) = list else { return Vec::new() };
        split_list(&list.text).filter_map(|entry| self.expression_in(list, entry)).collect()
    }

    /// The expression of a `humanPerformer` or a `potentialOwner`.
    fn role(&mut self, role: &'a Item) -> Option<&'a Item> {
        if let Some(resource) = role.text_child("resourceRef") {
            self.warn(
                resource,
                format!("the resource {} assigns the task to nobody", quote(&resource.text)),
                "Set an assignee, candidate users or candidate groups.",
            );
        }
        let assignment = role.child("resourceAssignmentExpression")?;
        assignment.text_child("formalExpression").or(assignment.text_child("expression"))
    }
}

/// Splits at the commas that are outside expressions.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    list.split(move |character| {
        match character {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    })
    .map(str::trim)
    .filter(|entry| !entry.is_empty())
}
