//! An XML tree that remembers which of its parts were read, so that none is ignored by accident.

mod decode;
mod namespace;
mod origin;
mod parse;

use std::cell::Cell;
use std::rc::Rc;

pub use decode::{MAX_FILE_BYTES, decode};
pub use namespace::Namespace;
pub use parse::{Tree, Uris, parse};

use crate::fault::quote;

/// An element or an attribute.
#[derive(Debug, Default)]
pub struct Item {
    pub namespace: Namespace,
    /// As written, with its prefix.
    written_name: Box<str>,
    /// An attribute's value or an element's text, trimmed.
    pub text: String,
    pub offset: usize,
    /// The id of the flow element, process or other top-level definition that it is part of.
    pub owner: Option<Rc<str>>,
    pub attributes: Vec<Item>,
    pub children: Vec<Item>,
    pub progress: Cell<Progress>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Unread,
    /// Its attributes and children may still be unread.
    Read,
    /// It and its content need no further check.
    Done,
}

impl Item {
    /// Without the prefix.
    pub fn name(&self) -> &str {
        self.written_name.split_once(':').map_or(&self.written_name, |(_, local)| local)
    }

    pub fn prefix(&self) -> &str {
        self.written_name.split_once(':').map_or("", |(prefix, _)| prefix)
    }

    /// Its name for a message.
    pub fn label(&self) -> String {
        quote(&self.written_name)
    }

    pub fn mark_read(&self) -> &Self {
        if self.progress.get() == Progress::Unread {
            self.progress.set(Progress::Read);
        }
        self
    }

    pub fn mark_done(&self) {
        self.progress.set(Progress::Done);
    }

    /// An attribute with no prefix. Modellers write empty values for absent ones.
    pub fn attribute(&self, name: &str) -> Option<&Item> {
        named(&self.attributes, Namespace::Bpmn, name).find_map(Item::filled)
    }

    /// An attribute in a vendor's namespace.
    pub fn vendor(&self, name: &str) -> Option<&Item> {
        named(&self.attributes, Namespace::Vendor, name).find_map(Item::filled)
    }

    /// Children in the element's own namespace.
    pub fn all(&self, name: &str) -> impl Iterator<Item = &Item> {
        named(&self.children, self.namespace, name)
    }

    pub fn child(&self, name: &str) -> Option<&Item> {
        self.all(name).next()
    }

    /// A child that has text.
    pub fn text_child(&self, name: &str) -> Option<&Item> {
        self.all(name).find_map(Item::filled)
    }

    /// The vendors' elements in `extensionElements`.
    pub fn extensions(&self, name: &str) -> impl Iterator<Item = &Item> {
        self.all("extensionElements").flat_map(move |list| named(&list.children, Namespace::Vendor, name))
    }

    pub fn filled(&self) -> Option<&Self> {
        (!self.text.is_empty()).then_some(self)
    }

    pub fn to_text(&self) -> String {
        self.text.clone()
    }

    /// Whether it is an element whose children are flow elements.
    pub fn is_container(&self) -> bool {
        self.namespace == Namespace::Bpmn
            && matches!(self.name(), "process" | "subProcess" | "transaction" | "adHocSubProcess")
    }
}

fn named<'a>(items: &'a [Item], namespace: Namespace, name: &str) -> impl Iterator<Item = &'a Item> {
    items.iter().filter(move |item| item.namespace == namespace && item.name() == name).map(Item::mark_read)
}
