//! A file's faults, each drawn under the piece of the file that it is about.

use std::io::IsTerminal;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use bpmn_defs::Fault;

use crate::terminal;

/// Characters shown before and from the fault's place. Exported files may be one line of megabytes.
const BEFORE: usize = 40;
const FROM: usize = 80;

/// One block of text for each fault. `faults` are in document order, as the reader gives them.
pub fn render(path: &str, content: &[u8], level: Level, faults: &[Fault]) -> Vec<String> {
    if faults.is_empty() {
        return Vec::new();
    }
    let coloured = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let renderer = if coloured { Renderer::styled() } else { Renderer::plain() };
    let text = bpmn_defs::decode(content).unwrap_or_default();
    let blocks = faults.iter().zip(offsets(&text, faults)).map(|(fault, offset)| {
        let place = Origin::path(terminal::line(path)).line(fault.line as usize);
        let element = fault.element_id.as_ref().map(|id| format!("in element `{}`", terminal::line(id)));
        let mut group = Group::with_title(level.clone().primary_title(terminal::line(&fault.message)))
            .element(place.char_column(fault.column as usize));
        if let Some(offset) = offset {
            let (before, from) = window(&text, offset);
            let marked = AnnotationKind::Primary.span(before.len()..before.len() + name_length(&from));
            let snippet = Snippet::source(before + &from).line_start(fault.line as usize);
            group = group.element(snippet.annotation(marked.label(element)));
        }
        renderer.render(&[group.element(Level::HELP.message(terminal::line(&fault.remedy)))])
    });
    blocks.collect()
}

/// Where each fault is in `text`, found in one pass.
fn offsets(text: &str, faults: &[Fault]) -> Vec<Option<usize>> {
    let mut next = (1, 1);
    let mut places = text
        .char_indices()
        .map(|(offset, character)| {
            let place = next;
            next = if character == '\n' { (place.0 + 1, 1) } else { (place.0, place.1 + 1) };
            (offset, place)
        })
        .peekable();
    let offset_of = |fault: &Fault| {
        while places.next_if(|&(_, place)| place < (fault.line, fault.column)).is_some() {}
        places.peek().map(|&(offset, _)| offset)
    };
    faults.iter().map(offset_of).collect()
}

/// The line's text before `offset` and from it on.
fn window(text: &str, offset: usize) -> (String, String) {
    let (before, from) = text.split_at(offset);
    let before: String = shown(before.chars().rev(), BEFORE).chars().rev().collect();
    (before.trim_start().to_owned(), shown(from.chars(), FROM))
}

fn shown(characters: impl Iterator<Item = char>, limit: usize) -> String {
    let mut line = characters
        .take_while(|&character| character != '\n')
        .map(|character| if terminal::is_unsafe(character) { ' ' } else { character });
    let mut shown: String = line.by_ref().take(limit).collect();
    shown.extend(line.next().map(|_| '…'));
    shown
}

/// The length of the tag's or the attribute's name that `markup` begins with.
fn name_length(markup: &str) -> usize {
    markup.find([' ', '=', '>']).unwrap_or(markup.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(body: &str) -> Vec<String> {
        let file = format!(
            "<definitions xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL'>\r\n\
             <process id='p'><startEvent id='s'/>{body}</process></definitions>"
        );
        let faults = bpmn_defs::read(file.as_bytes()).unwrap_err();
        render("order.bpmn", file.as_bytes(), Level::ERROR, &faults)
    }

    #[test]
    fn a_fault_shows_its_file_line_element_and_remedy() {
        let blocks = rendered("\n\t<task name='审批' id='t' startQuantity='2'/>\n");
        for expected in [
            "Weir can't run `startQuantity` set to `2`",
            "order.bpmn:3:25",
            "3 | <task name='审批' id='t' startQuantity='2'/>",
            "^^^^^^^^^^^^^ in element `t`",
            "Remove it, or set it to 1.",
        ] {
            assert!(blocks[0].contains(expected), "{}", blocks[0]);
        }
    }

    #[test]
    fn a_long_line_is_cut_around_each_fault() {
        let filler = format!("<!--{}-->", "é\u{9b}".repeat(50_000));
        let blocks = rendered(&format!("{filler}<complexGateway id='a'/>{filler}<complexGateway id='b'/>"));
        assert_eq!(blocks.len(), 2);
        assert!(blocks[1].contains("order.bpmn:2:200075") && blocks[1].contains("<complexGateway id='b'/>"));
        assert!(blocks.iter().all(|block| block.len() < 700 && !block.contains('\u{9b}')), "{blocks:?}");
    }
}
