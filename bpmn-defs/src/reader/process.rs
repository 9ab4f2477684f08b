//! The `process` element.

use super::Reader;
use super::outline::{Outline, is_element};
use crate::model::{Element, ElementIndex, Process, Scope, mark_back_flows};
use crate::xml::Item;

impl<'a> Reader<'a> {
    /// Modellers give a pool with nothing drawn in it an empty process, which is not meant to run.
    pub(super) fn is_executable(&mut self, xml: &Item) -> bool {
        let is_drawn = xml.children.iter().any(is_element);
        let flag = xml.attribute("isExecutable");
        let executable = self.flag(flag, is_drawn);
        if let Some(flag) = flag.filter(|_| is_drawn && !executable) {
            let remedy = "If it should run, set isExecutable=\"true\".";
            self.warn(flag, "the process is not executable, so it is not deployed", remedy);
        }
        executable
    }

    pub(super) fn process(&mut self, xml: &'a Item) -> Process {
        self.outline = Outline::default();
        self.outline_scope(xml, None);
        let priorities = self.priorities(xml);
        let placed = self.outline.elements.clone();
        let elements: Vec<_> = placed.into_iter().map(|it| self.element(it, &priorities)).collect();
        let ids = elements.iter().map(|element| element.id.clone());
        let tasks = elements.iter().filter_map(Element::user_task);
        let mut process = Process {
            key: self.id(xml).to_string(),
            name: xml.attribute("name").map(Item::to_text),
            version: 0,
            version_tag: xml.vendor("versionTag").map(|tag| self.short(tag, &tag.text).to_string()),
            history_time_to_live_days: xml.vendor("historyTimeToLive").and_then(|ttl| self.days(ttl)),
            element_by_id: ids.zip((0..).map(ElementIndex)).collect(),
            unreadable_variables: tasks.flat_map(|task| task.form.unreadable_variables()).collect(),
            elements,
            flows: Vec::new(),
            scope: Scope { data_objects: self.data_objects(xml), ..Scope::default() },
            listeners: self.listeners(xml),
        };
        self.flows(&mut process);
        self.wire(&mut process);
        mark_back_flows(&mut process);
        self.check_structure(&process, xml);
        self.check_start_triggers(&process);
        self.check_unread(xml);
        process
    }
}
