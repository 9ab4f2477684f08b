//! A file's faults, each drawn under the piece of the file that it is about.

use std::io::IsTerminal;

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use bpmn_defs::Fault;

use crate::output::terminal;

/// A longer line is not drawn: an exported file may be one line of megabytes.
const MAX_LINE_BYTES: usize = 4096;

/// One block of text for each fault.
pub fn render(path: &str, content: &[u8], level: Level, faults: &[Fault]) -> Vec<String> {
    let coloured = std::io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let renderer = if coloured { Renderer::styled() } else { Renderer::plain() };
    let text = if faults.is_empty() { String::new() } else { bpmn_defs::decode(content).unwrap_or_default() };
    let lines: Vec<_> = text.lines().collect();
    let block = |fault: &Fault| {
        let line =
            lines.get((fault.line as usize).wrapping_sub(1)).filter(|line| line.len() <= MAX_LINE_BYTES);
        let group = Group::with_title(level.clone().primary_title(terminal::line(&fault.message)))
            .elements(place(terminal::line(path), line.copied(), fault))
            .element(Level::HELP.message(terminal::line(&fault.remedy)));
        renderer.render(&[group])
    };
    faults.iter().map(block).collect()
}

fn place(path: String, line: Option<&str>, fault: &Fault) -> Vec<Element<'static>> {
    let (number, column) = (fault.line as usize, fault.column as usize);
    let element = fault.element_id.as_ref().map(|id| format!("in element `{}`", terminal::line(id)));
    let line = line.unwrap_or_default().replace(terminal::is_unsafe, " ");
    let Some((start, _)) = line.char_indices().nth(column.wrapping_sub(1)) else {
        let origin = Origin::path(path).line(number).char_column(column).into();
        return [origin].into_iter().chain(element.map(|text| Level::NOTE.message(text).into())).collect();
    };
    let name_end = line[start..].find([' ', '=', '>']).map_or(line.len(), |length| start + length);
    let mark = AnnotationKind::Primary.span(start..name_end).label(element);
    vec![Snippet::source(line).path(path).line_start(number).annotation(mark).into()]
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
            "3 |  <task name='审批' id='t' startQuantity='2'/>",
            "^^^^^^^^^^^^^ in element `t`",
            "Remove it, or set it to 1.",
        ] {
            assert!(blocks[0].contains(expected), "{}", blocks[0]);
        }
    }

    #[test]
    fn a_very_long_line_gives_only_the_place() {
        let filler = format!("<!--{}-->", "é".repeat(100_000));
        let blocks = rendered(&format!("{filler}<complexGateway id='a'/>"));
        let block = &blocks[0];
        assert!(block.contains("order.bpmn:2:100044") && block.contains("in element `a`"), "{block}");
        assert!(blocks[0].len() < 400);
    }

    #[test]
    fn the_file_cannot_send_commands_to_the_terminal() {
        let blocks = rendered("<complexGateway id='a\u{9b}2J' name='\u{202e}'/>");
        assert!(!blocks[0].contains(['\u{9b}', '\u{202e}']), "{blocks:?}");
    }
}
