//! Makes a message of a task's fields. The model decides which headers there are and how many recipients, and
//! variables only fill them in.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use lettre::Message;
use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::message::{Attachment, Mailbox, MessageBuilder, MultiPart, SinglePart};
use serde::Deserialize;
use weir_worker::Failure;

use super::template;
use crate::inputs::Inputs;

/// Stands for each expression in a field's outline. No model can hold it, since XML has no NUL.
const COMPUTED: &str = "\0";
/// These come from other fields, or describe the body.
const RESERVED_HEADERS: [&str; 6] = ["to", "cc", "bcc", "from", "subject", "mime-version"];

pub fn compose(inputs: Inputs, usual_sender: Option<&Mailbox>) -> Result<Message, Failure> {
    let from = match (mailboxes(inputs, "from")?.as_slice(), usual_sender) {
        ([from], _) | ([], Some(from)) => from.clone(),
        ([], None) => {
            return Err(Failure::incident("mail needs the field `from`, or the worker's --mail-from"));
        }
        _ => return Err(inputs.wrong("from", "one address")),
    };
    // It is the same for every attempt, so that a reader's program can drop a second copy.
    let id = format!("<{}.{}@{}>", inputs.0.id, inputs.0.cluster_id, from.email.domain());
    let subject = inputs.text("subject").unwrap_or_default().replace(char::is_control, " ");
    let mut message = Message::builder().from(from).message_id(Some(id)).subject(subject.trim());
    let [to, cc, bcc] = [mailboxes(inputs, "to")?, mailboxes(inputs, "cc")?, mailboxes(inputs, "bcc")?];
    if to.is_empty() && cc.is_empty() && bcc.is_empty() {
        return Err(Failure::incident("mail needs an address in the field `to`, `cc` or `bcc`"));
    }
    message = to.into_iter().fold(message, MessageBuilder::to);
    message = cc.into_iter().fold(message, MessageBuilder::cc);
    message = bcc.into_iter().fold(message, MessageBuilder::bcc);
    message = headers(inputs)?.into_iter().fold(message, MessageBuilder::raw_header);

    let (text, html) = (body(inputs, "text", "textVar")?, body(inputs, "html", "htmlVar")?);
    let attachments = attachments(inputs)?;
    let with_files = |parts| attachments.iter().cloned().fold(parts, MultiPart::singlepart);
    let built = match (text, html) {
        (Some(text), Some(html)) => match MultiPart::alternative_plain_html(text, html) {
            both if attachments.is_empty() => message.multipart(both),
            both => message.multipart(with_files(MultiPart::mixed().multipart(both))),
        },
        (text, html) => {
            match html.map_or_else(|| SinglePart::plain(text.unwrap_or_default()), SinglePart::html) {
                part if attachments.is_empty() => message.singlepart(part),
                part => message.multipart(with_files(MultiPart::mixed().singlepart(part))),
            }
        }
    };
    built.map_err(Failure::incident)
}

fn body(inputs: Inputs, field: &str, template_field: &str) -> Result<Option<String>, Failure> {
    match inputs.text(template_field) {
        Some(variable) => template::fill(inputs.0, variable.trim()).map(Some),
        None => Ok(inputs.text(field)),
    }
}

/// A field is a list of addresses, or text with no more of them than the model has written places for.
fn mailboxes(inputs: Inputs, field: &str) -> Result<Vec<Mailbox>, Failure> {
    let items: Vec<String> = match inputs.json(field).map(|value| value.parse()) {
        Some(Ok(list)) => list,
        _ => {
            let items = split_addresses(&inputs.text(field).unwrap_or_default());
            let places = inputs.outline_with(field, COMPUTED).map(|outline| split_addresses(&outline).len());
            if places.is_some_and(|places| items.len() > places) {
                let expected = "one address for each expression. To send to several, give a list, as in ${names.split(',')}";
                return Err(inputs.wrong(field, expected));
            }
            items
        }
    };
    let mailbox = |item: &str| {
        let parsed = item.parse().ok().filter(|_| !item.contains(char::is_control));
        parsed
            .ok_or_else(|| inputs.wrong(field, "addresses such as ada@example.com or Ada <ada@example.com>"))
    };
    items.iter().map(|item| item.trim()).filter(|item| !item.is_empty()).map(mailbox).collect()
}

/// Splits at the commas that are not in a quoted name.
fn split_addresses(text: &str) -> Vec<String> {
    let mut is_quoted = false;
    let items = text.split(|letter| {
        is_quoted ^= letter == '"';
        letter == ',' && !is_quoted
    });
    items.filter(|item| !item.trim().is_empty()).map(Into::into).collect()
}

/// One `Name: value` on each line. The names must be those that the model has written.
fn headers(inputs: Inputs) -> Result<Vec<HeaderValue>, Failure> {
    let wrong = || {
        inputs.wrong(
            "headers",
            "lines such as `X-Order: ${id}`, whose names are in the model and are no other field's",
        )
    };
    let lines = |text: &str| -> Option<Vec<(String, String)>> {
        let header =
            |line: &str| line.split_once(':').map(|(name, value)| (name.trim().into(), value.trim().into()));
        text.lines().filter(|line| !line.trim().is_empty()).map(header).collect()
    };
    let Some(text) = inputs.text("headers") else { return Ok(Vec::new()) };
    let given = lines(&text).ok_or_else(wrong)?;
    let written = lines(&inputs.outline_with("headers", COMPUTED).unwrap_or(text)).ok_or_else(wrong)?;
    if !given.iter().map(|(name, _)| name).eq(written.iter().map(|(name, _)| name)) {
        return Err(wrong());
    }
    let header = |(name, value): (String, String)| {
        let lower = name.to_ascii_lowercase();
        let is_free = !RESERVED_HEADERS.contains(&&*lower) && !lower.starts_with("content-");
        let name = HeaderName::new_from_ascii(name).ok().filter(|_| is_free).ok_or_else(wrong)?;
        Ok(HeaderValue::new(name, value.replace(char::is_control, " ")))
    };
    given.into_iter().map(header).collect()
}

/// Only File variables are attached. A path would let a model read the worker's disk.
fn attachments(inputs: Inputs) -> Result<Vec<SinglePart>, Failure> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct File {
        filename: String,
        mime_type: Option<String>,
        content: String,
    }
    let Some(value) = inputs.json("attachments") else { return Ok(Vec::new()) };
    let wrong = || inputs.wrong("attachments", "a File, or a list of them");
    let files: Vec<File> =
        value.parse().or_else(|_| value.parse().map(|file| vec![file])).map_err(|_| wrong())?;
    let attach = |File { filename, mime_type, content }| {
        let known = mime_type
            .filter(|name| !name.contains(char::is_control))
            .and_then(|name| ContentType::parse(&name).ok());
        let content_type =
            known.or_else(|| ContentType::parse("application/octet-stream").ok()).ok_or_else(wrong)?;
        let content = BASE64_STANDARD.decode(content).map_err(|_| wrong())?;
        Ok(Attachment::new(filename.replace(char::is_control, " ")).body(content, content_type))
    };
    files.into_iter().map(attach).collect()
}
