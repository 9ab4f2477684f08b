//! Multi-instance and standard loops.

use super::Reader;
use crate::model::{Collection, Loop, MultiInstance, Setting, StandardLoop};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn repeat(&mut self, activity: &'a Item) -> Option<Loop> {
        if let Some(xml) = activity.child("multiInstanceLoopCharacteristics") {
            return Some(Loop::MultiInstance(self.multi_instance(xml)));
        }
        self.standard_loop(activity.child("standardLoopCharacteristics")?).map(Loop::Standard)
    }

    fn multi_instance(&mut self, xml: &'a Item) -> MultiInstance {
        let cardinality = xml.text_child("loopCardinality");
        let nested = xml.extensions("collection").next();
        if let Some(parser) =
            nested.and_then(|nested| nested.vendor("class").or(nested.vendor("delegateExpression")))
        {
            self.unsupported(
                parser,
                "a collection handler",
                "Compute the list with a bean call: ${bean.list()}.",
            );
        }
        let collection = (xml.vendor("collection").or(xml.text_child("loopDataInputRef")))
            .or(nested.and_then(|nested| nested.text_child("expression")));
        let input_item =
            xml.child("inputDataItem").and_then(|item| item.attribute("name").or(item.attribute("id")));
        let element_variable = xml.vendor("elementVariable").or(input_item);
        if cardinality.is_none() && collection.is_none() {
            self.refuse(
                xml,
                "the multi-instance loop has neither a collection nor a cardinality",
                "Set its collection or its loopCardinality.",
            );
        } else if let (Some(variable), None) = (element_variable, collection) {
            self.refuse(
                variable,
                "the element variable has no collection to come from",
                "Set the collection.",
            );
        }
        MultiInstance {
            sequential: self.flag(xml.attribute("isSequential"), false),
            cardinality: cardinality.and_then(|cardinality| self.number(cardinality)),
            collection: collection.map(|collection| match self.name(collection) {
                Setting::Fixed(variable) => Collection::Variable(variable.to_string()),
                Setting::Computed(expression) => Collection::Computed(expression),
            }),
            element_variable: element_variable.map(Item::to_text),
            index_variable: xml.vendor("elementIndexVariable").map(Item::to_text),
            completion_condition: xml.child("completionCondition").and_then(|test| self.condition(test)),
        }
    }

    fn standard_loop(&mut self, xml: &'a Item) -> Option<StandardLoop> {
        let test_before = self.flag(xml.attribute("testBefore"), false);
        let (condition, maximum) = (xml.text_child("loopCondition"), xml.attribute("loopMaximum"));
        if condition.is_none() && maximum.is_none() {
            self.warn(
                xml,
                "the loop marker has no condition, so the activity runs once",
                "Give it a loopCondition or a loopMaximum, or remove it.",
            );
            return None;
        }
        Some(StandardLoop {
            condition: condition.and_then(|condition| self.condition(condition)),
            test_before,
            maximum: maximum.and_then(|maximum| self.whole_number(maximum)),
        })
    }
}
