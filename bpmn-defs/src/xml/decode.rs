//! Bytes to text, by the XML specification's rule: the byte order mark, the declaration, or UTF-8.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use quick_xml::Reader;
use quick_xml::events::Event;

use crate::Fault;
use crate::fault::{Finding, locate, quote};

pub const MAX_FILE_BYTES: usize = 16 << 20;

/// The text of a BPMN file, in which faults count their lines and columns. Lines end in `\n`.
pub fn decode(bytes: &[u8]) -> Result<String, Vec<Fault>> {
    let refuse = |message: String, remedy| locate("", vec![Finding::new(0, message, remedy)]);
    if bytes.len() > MAX_FILE_BYTES {
        let message = format!("the file is larger than {} MiB", MAX_FILE_BYTES >> 20);
        return Err(refuse(message, "Split it into several files, joined by call activities."));
    }
    let declared = declared_encoding(bytes).map_err(|label| {
        refuse(
            format!("the encoding {} is unknown", quote(&label)),
            "Save the file as UTF-8 and declare encoding=\"UTF-8\".",
        )
    })?;
    // A byte order mark overrules `declared`.
    let (text, encoding, malformed) = declared.decode(bytes);
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    if malformed {
        let finding = Finding::new(
            text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default(),
            format!("the file is not valid {}", encoding.name()),
            "Save it as UTF-8, or name its real encoding in the first line: \
             <?xml version=\"1.0\" encoding=\"...\"?>.",
        );
        return Err(locate(&text, vec![finding]));
    }
    Ok(text)
}

/// Fails with a label that names no known encoding.
fn declared_encoding(bytes: &[u8]) -> Result<&'static Encoding, String> {
    match bytes {
        [b'<', 0, ..] => return Ok(UTF_16LE),
        [0, b'<', ..] => return Ok(UTF_16BE),
        _ => {}
    }
    let Ok(Event::Decl(declaration)) =
        Reader::from_reader(bytes.trim_ascii_start()).read_event_into(&mut Vec::new()).map(Event::into_owned)
    else {
        return Ok(UTF_8);
    };
    let Some(Ok(label)) = declaration.encoding() else { return Ok(UTF_8) };
    // A declaration that could be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label_no_replacement(label.as_bytes())
        .map(Encoding::output_encoding)
        .ok_or_else(|| label.into_owned())
}
