//! The `process` element.

use super::Reader;
use super::outline::{Outline, is_flow_node};
use crate::model::{Node, NodeIndex, Process, Scope, mark_back_flows};
use crate::xml::Item;

impl<'a> Reader<'a> {
    /// Modellers give a pool with nothing drawn in it an empty process, which is not meant to run.
    pub(super) fn is_executable(&mut self, element: &Item) -> bool {
        let is_drawn = element.children.iter().any(is_flow_node);
        let flag = element.attribute("isExecutable");
        let executable = self.flag(flag, is_drawn);
        if let Some(flag) = flag.filter(|_| is_drawn && !executable) {
            let remedy = "If it should run, set isExecutable=\"true\".";
            self.warn(flag, "the process is not executable, so it is not deployed", remedy);
        }
        executable
    }

    pub(super) fn process(&mut self, element: &'a Item) -> Process {
        let mut outline = Outline::default();
        self.outline(element, None, &mut outline);
        let priorities = self.priorities(element);
        let nodes: Vec<_> =
            outline.nodes.iter().map(|&node| self.node(node, &outline, &priorities)).collect();
        let mut process = Process {
            key: self.id(element).to_string(),
            name: element.attribute("name").map(Item::to_text),
            version: 0,
            version_tag: element.vendor("versionTag").map(|tag| self.short(tag, &tag.text).to_string()),
            history_time_to_live_days: element.vendor("historyTimeToLive").and_then(|ttl| self.days(ttl)),
            node_by_id: nodes
                .iter()
                .zip(0..)
                .map(|(node, index)| (node.id.clone(), NodeIndex(index)))
                .collect(),
            unreadable_variables: nodes
                .iter()
                .filter_map(Node::user_task)
                .flat_map(|task| task.form.unreadable_variables())
                .collect(),
            nodes,
            flows: Vec::new(),
            scope: Scope { data_objects: self.data_objects(element), ..Scope::default() },
            listeners: self.listeners(element),
        };
        self.flows(&mut process, &outline);
        self.wire(&mut process, &outline);
        mark_back_flows(&mut process);
        self.check_structure(&process, element, &outline);
        self.check_start_triggers(&process, &outline);
        self.leftovers(element);
        process
    }
}
