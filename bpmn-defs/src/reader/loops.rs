//! Multi-instance and standard loops.

use super::Reader;
use crate::model::{Collection, Loop, MultiInstance, Setting, StandardLoop};
use crate::xml::Item;

impl<'a> Reader<'a> {
    pub(super) fn repeat(&mut self, activity: &'a Item) -> Option<Loop> {
        if let Some(element) = activity.child("multiInstanceLoopCharacteristics") {
            return Some(Loop::MultiInstance(self.multi_instance(element)));
        }
        self.standard_loop(activity.child("standardLoopCharacteristics")?).map(Loop::Standard)
    }

    fn multi_instance(&mut self, element: &'a Item) -> MultiInstance {
        let cardinality = element.text_child("loopCardinality");
        let nested = element.extensions("collection").next();
        if let Some(parser) =
            nested.and_then(|nested| nested.vendor("class").or(nested.vendor("delegateExpression")))
        {
            self.unsupported(
                parser,
                "a collection handler",
                "Compute the list with a bean call: ${bean.list()}.",
            );
        }
        let collection = (element.vendor("collection").or(element.text_child("loopDataInputRef")))
            .or(nested.and_then(|nested| nested.text_child("expression")));
        let input_item =
            element.child("inputDataItem").and_then(|item| item.attribute("name").or(item.attribute("id")));
        let element_variable = element.vendor("elementVariable").or(input_item);
        if cardinality.is_none() && collection.is_none() {
            self.refuse(
                element,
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
            sequential: self.flag(element.attribute("isSequential"), false),
            cardinality: cardinality.and_then(|cardinality| self.number(cardinality)),
            collection: collection.map(|collection| match self.name(collection) {
                Setting::Fixed(variable) => Collection::Variable(variable.to_string()),
                Setting::Computed(expression) => Collection::Computed(expression),
            }),
            element_variable: element_variable.map(Item::to_text),
            index_variable: element.vendor("elementIndexVariable").map(Item::to_text),
            completion_condition: element.child("completionCondition").and_then(|test| self.condition(test)),
        }
    }

    fn standard_loop(&mut self, element: &'a Item) -> Option<StandardLoop> {
        let test_before = self.flag(element.attribute("testBefore"), false);
        let (condition, maximum) = (element.text_child("loopCondition"), element.attribute("loopMaximum"));
        if condition.is_none() && maximum.is_none() {
            self.warn(
                element,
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
