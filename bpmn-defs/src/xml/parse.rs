//! Text to a tree of [`Item`]s, within fixed limits.

use std::error::Error;
use std::fmt::Display;

use quick_xml::escape::{resolve_xml_entity, unescape};
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::name::{NamespaceError, QName, ResolveResult};
use quick_xml::{NsReader, XmlVersion};

use super::namespace::BPMN_URI;
use super::origin::Origin;
use super::{Item, Namespace};
use crate::fault::{Finding, clip, quote};
use crate::model::MAX_NAME_CHARS;

/// Bounds every recursion over the tree.
const MAX_DEPTH: usize = 128;
/// Elements and attributes together. Diagrams are not kept, and don't count.
const MAX_ITEMS: usize = 1_000_000;
/// On one element. Bounds the cost of looking one up.
const MAX_ATTRIBUTES: usize = 256;

/// A URI is looked at for every name in its namespace. Known ones fit with each letter as a reference.
const MAX_RESOLVED_URI_BYTES: usize = 512;

/// A well-formed BPMN document.
pub struct Tree {
    /// The `definitions` element.
    pub root: Item,
    pub origin: Origin,
}

/// What becomes of character references in the URIs of namespaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Uris {
    Resolved,
    AsWritten,
}

pub fn parse(source: &str, uris: Uris) -> Result<Tree, Finding> {
    if let Some((offset, byte)) = source.bytes().enumerate().find(|&(_, byte)| is_forbidden(byte.into())) {
        return Err(forbidden_character(offset, byte.into()));
    }
    let mut parser = Parser {
        source,
        uris,
        reader: NsReader::from_str(source),
        open: Vec::new(),
        root: None,
        origin: Origin::default(),
        items: 0,
    };
    parser.reader.config_mut().expand_empty_elements = true;
    let root = parser.run().map_err(|finding| {
        let owner = parser.open.last().and_then(|element| element.owner.as_deref());
        Finding { element_id: owner.map(str::to_owned), ..finding }
    })?;
    Ok(Tree { root, origin: parser.origin })
}

struct Parser<'a> {
    source: &'a str,
    uris: Uris,
    reader: NsReader<&'a [u8]>,
    open: Vec<Item>,
    root: Option<Item>,
    origin: Origin,
    items: usize,
}

impl Parser<'_> {
    fn run(&mut self) -> Result<Item, Finding> {
        loop {
            let offset = self.reader.buffer_position() as usize;
            let event = self.reader.read_event();
            match event
                .map_err(|error| unreadable(offset.max(self.reader.error_position() as usize), error))?
            {
                Event::Start(tag) => self.open_element(&tag, offset)?,
                Event::End(_) => self.close_element(),
                Event::Text(text) => self.append(&text, offset)?,
                Event::CData(text) => self.append(&text, offset)?,
                Event::GeneralRef(reference) => self.append(&resolve(&reference, offset)?, offset)?,
                Event::DocType(_) => {
                    return Err(Finding::new(
                        offset,
                        "a DTD is not allowed, since its entities could read files or fill memory",
                        "Remove the <!DOCTYPE> and write out the entities that it defines.",
                    ));
                }
                Event::Eof => return self.finish(),
                Event::Empty(_) | Event::Comment(_) | Event::Decl(_) | Event::PI(_) => {}
            }
        }
    }

    fn finish(&mut self) -> Result<Item, Finding> {
        if let Some(element) = self.open.last() {
            let message = format!("the file ends before {} is closed", element.label());
            return Err(Finding::new(element.offset, message, "The file may be cut short: export it again."));
        }
        self.root.take().ok_or_else(|| Finding::new(0, "the file holds no XML element", GIVE_BPMN))
    }

    fn open_element(&mut self, tag: &BytesStart, offset: usize) -> Result<(), Finding> {
        if self.root.is_some() {
            return Err(malformed(offset, "an element follows the end of the document"));
        }
        if self.open.len() == MAX_DEPTH {
            let message = format!("elements are nested more than {MAX_DEPTH} deep");
            return Err(Finding::new(offset, message, "Move inner subprocesses into called processes."));
        }
        let namespace = self.namespace(tag.name(), false, offset)?;
        let decorative = self.open.last().is_some_and(|parent| parent.namespace == Namespace::Decoration);
        let mut element =
            self.item(if decorative { Namespace::Decoration } else { namespace }, tag.name(), offset)?;
        self.read_attributes(tag, &mut element)?;
        match self.open.last() {
            None => check_root(&element)?,
            Some(parent) => {
                let stands_alone = self.open.len() == 1 || parent.is_container();
                let own_id = element.attribute("id").filter(|_| stands_alone);
                element.owner =
                    own_id.map(|id| clip(&id.text, MAX_NAME_CHARS).into()).or_else(|| parent.owner.clone());
            }
        }
        for attribute in &mut element.attributes {
            attribute.owner.clone_from(&element.owner);
        }
        self.open.push(element);
        Ok(())
    }

    fn read_attributes(&mut self, tag: &BytesStart, element: &mut Item) -> Result<(), Finding> {
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| malformed(element.offset, error))?;
            // Names are slices of the source.
            let offset = attribute.key.0.as_ptr().addr().saturating_sub(self.source.as_ptr().addr());
            let value = attribute
                .normalized_value(XmlVersion::Implicit1_0)
                .map_err(|error| unreadable(offset, error))?;
            if let Some(character) = value.chars().find(|&character| is_forbidden(character)) {
                return Err(forbidden_character(offset, character));
            }
            if attribute.key.as_namespace_binding().is_some() {
                self.origin.note_namespace(&value);
                continue;
            }
            if self.open.is_empty() && attribute.key.0.ends_with(":executionPlatformVersion") {
                self.origin.note_platform_version(&value);
            }
            let namespace = self.namespace(attribute.key, true, offset)?;
            if ![namespace, element.namespace].contains(&Namespace::Decoration) {
                let item = self.item(namespace, attribute.key, offset)?;
                // An injected string may be a separator such as ", ".
                let text = if item.name() == "stringValue" { &value } else { value.trim() };
                element.attributes.push(Item { text: text.to_owned(), ..item });
            }
        }
        if element.attributes.len() > MAX_ATTRIBUTES {
            let message = format!("{} has more than {MAX_ATTRIBUTES} attributes", element.label());
            return Err(Finding::new(
                element.offset,
                message,
                "Move your own settings into extension elements.",
            ));
        }
        element.attributes.shrink_to_fit();
        Ok(())
    }

    fn close_element(&mut self) {
        let Some(mut element) = self.open.pop() else { return };
        element.text = element.text.trim().to_owned();
        element.children.shrink_to_fit();
        match self.open.last_mut() {
            None => self.root = Some(element),
            Some(_) if element.namespace == Namespace::Decoration => {}
            Some(parent) => parent.children.push(element),
        }
    }

    fn append(&mut self, text: &str, offset: usize) -> Result<(), Finding> {
        match self.open.last_mut() {
            Some(element) => element.text.push_str(text),
            None if text.trim().is_empty() => {}
            None if self.root.is_some() => {
                return Err(malformed(offset, "text follows the end of the document"));
            }
            None => {
                let message = format!("the file is not XML: it begins with {}", quote(text.trim_start()));
                return Err(Finding::new(offset, message, GIVE_BPMN));
            }
        }
        Ok(())
    }

    fn namespace(&self, name: QName, is_attribute: bool, offset: usize) -> Result<Namespace, Finding> {
        match self.reader.resolver().resolve(name, !is_attribute).0 {
            ResolveResult::Bound(uri)
                if self.uris == Uris::Resolved && uri.0.len() <= MAX_RESOLVED_URI_BYTES =>
            {
                Ok(Namespace::of(&unescape(uri.0).map_err(|error| malformed(offset, error))?))
            }
            ResolveResult::Bound(uri) => Ok(Namespace::of(uri.0)),
            ResolveResult::Unbound if is_attribute => Ok(Namespace::Bpmn),
            ResolveResult::Unbound => Ok(Namespace::Unknown),
            ResolveResult::Unknown(prefix) => Err(Finding::new(
                offset,
                format!("the prefix {} is not declared", quote(&prefix)),
                format!("Add xmlns:{}=\"...\" with its namespace to <definitions>.", clip(&prefix, 40)),
            )),
        }
    }

    fn item(&mut self, namespace: Namespace, name: QName, offset: usize) -> Result<Item, Finding> {
        self.items += usize::from(namespace != Namespace::Decoration);
        if self.items > MAX_ITEMS {
            let message = format!("the file has more than {MAX_ITEMS} elements and attributes");
            return Err(Finding::new(
                offset,
                message,
                "Split it into several files, joined by call activities.",
            ));
        }
        Ok(Item { namespace, written_name: name.0.into(), offset, ..Item::default() })
    }
}

const GIVE_BPMN: &str = "Give a BPMN 2.0 XML file, as a modeller exports it (.bpmn or .bpmn20.xml).";

fn check_root(root: &Item) -> Result<(), Finding> {
    let (message, remedy) = match (root.name(), root.namespace) {
        ("definitions", Namespace::Bpmn) => return Ok(()),
        ("definitions", _) => (
            format!("{} is not in the BPMN 2.0 namespace", root.label()),
            format!(
                "Weir runs neither DMN nor CMMN. If this is a BPMN file, its namespace must be {BPMN_URI}."
            ),
        ),
        _ => (format!("the document is {}, not BPMN's `definitions`", root.label()), GIVE_BPMN.to_owned()),
    };
    Err(Finding::new(root.offset, message, remedy))
}

fn resolve(reference: &BytesRef, offset: usize) -> Result<String, Finding> {
    match reference.resolve_char_ref().map_err(|error| unreadable(offset, error))? {
        Some(character) if is_forbidden(character) => Err(forbidden_character(offset, character)),
        Some(character) => Ok(character.into()),
        None => resolve_xml_entity(reference).map(str::to_owned).ok_or_else(|| {
            let message = format!("the entity {} is not defined", quote(reference));
            Finding::new(offset, message, "Write the character itself, or &amp; for an ampersand.")
        }),
    }
}

fn is_forbidden(character: char) -> bool {
    character < ' ' && !matches!(character, '\t' | '\n' | '\r')
}

fn forbidden_character(offset: usize, character: char) -> Finding {
    Finding::new(
        offset,
        format!("XML does not allow the control character U+{:04X}", u32::from(character)),
        "Remove it. If this is an archive, give the BPMN files inside it.",
    )
}

fn unreadable(offset: usize, error: quick_xml::Error) -> Finding {
    if let quick_xml::Error::Namespace(NamespaceError::TooManyBindings(limit)) = error {
        let message = format!("more than {limit} namespaces are declared");
        return Finding::new(offset, message, "Remove the xmlns attributes that nothing uses.");
    }
    // The error itself names only its category.
    malformed(offset, error.source().unwrap_or(&error))
}

fn malformed(offset: usize, cause: impl Display) -> Finding {
    Finding::new(
        offset,
        format!("the XML is malformed: {}", clip(&cause.to_string(), 200)),
        "Correct the markup here. In text and attributes, write & as &amp; and < as &lt;.",
    )
}
