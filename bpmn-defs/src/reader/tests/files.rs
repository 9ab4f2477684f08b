//! Encodings, spellings of XML, limits, and damaged files.

use encoding_rs::{GBK, WINDOWS_1252};

use super::{activity, element, faults, file};
use crate::model::{Action, ActivityKind, Formula};
use crate::{Fault, MAX_FILE_BYTES, check_syntax, read};

fn name_of_task(bytes: &[u8]) -> String {
    element(&read(bytes).unwrap().processes[0], "t").name.clone().unwrap()
}

fn declared(encoding: &str, name: &str) -> String {
    format!(
        "<?xml version=\"1.0\" encoding=\"{encoding}\"?>\r\n{}",
        file(&format!(r#"<task id="t" name="{name}"/>"#))
    )
}

fn refusal(bytes: impl AsRef<[u8]>) -> Fault {
    read(bytes.as_ref()).unwrap_err().remove(0)
}

#[test]
fn every_encoding_reads_alike() {
    assert_eq!(name_of_task(&GBK.encode(&declared("GBK", "审批")).0), "审批");
    assert_eq!(name_of_task(&WINDOWS_1252.encode(&declared("ISO-8859-1", "Prüfung")).0), "Prüfung");
    assert_eq!(name_of_task(&WINDOWS_1252.encode(&declared("windows-1252", "5 €")).0), "5 €");
    assert_eq!(name_of_task(declared("UTF-16", "审批").as_bytes()), "审批");
    assert_eq!(name_of_task(format!("\u{feff}{}", declared("GBK", "审批")).as_bytes()), "审批");
    for mark in ["", "\u{feff}"] {
        let text = format!("{mark}{}", declared("UTF-16", "审批 🙂"));
        for to_bytes in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(name_of_task(&text.encode_utf16().flat_map(to_bytes).collect::<Vec<_>>()), "审批 🙂");
        }
    }
}

#[test]
fn bytes_that_belie_the_declaration_are_refused_at_their_place() {
    let fault = refusal(WINDOWS_1252.encode(&declared("UTF-8", "Prüfung")).0);
    assert_eq!((fault.line, fault.column, &*fault.message), (4, 22, "the file is not valid UTF-8"));
    assert!(refusal(declared("EBCDIC", "x")).message.contains("`EBCDIC`"));
}

#[test]
fn prefixes_entities_cdata_and_comments_read_alike() {
    let text = r#"<m:definitions xmlns:m="http://www.omg.org/spec/BPMN/20100524/MODEL">
        <d:BPMNDiagram xmlns:d="http://www.omg.org/spec/BPMN/20100524/DI"><m:task id="t"/></d:BPMNDiagram>
        <m:process id="p"><m:startEvent id="s"/><m:scriptTask id="t" name="A &amp; B&#10;C" scriptFormat="js">
        <m:script> a &lt; b <!-- no --><![CDATA[&& c]]> &#x4e2d; </m:script></m:scriptTask></m:process></m:definitions>"#;
    assert_eq!(name_of_task(text.as_bytes()), "A & B\nC");
    let process = &read(text.as_bytes()).unwrap().processes[0];
    let ActivityKind::Service(service) = activity(process, "t") else { panic!() };
    assert!(
        matches!(&service.action, Action::Evaluate(Formula::JavaScript(source)) if &**source == "a < b && c 中")
    );
}

#[test]
fn what_is_not_well_formed_bpmn_is_named() {
    let whole = file("");
    let task_with =
        |name| format!("<task{}/>", (0..300).map(|n| format!(" {name}{n}='x'")).collect::<String>());
    for (text, expected) in [
        (String::new(), "no XML element"),
        ("{\"a\": 1}".to_owned(), "not XML"),
        ("<html/>".to_owned(), "`html`"),
        ("<definitions xmlns='https://www.omg.org/spec/DMN/20191111/MODEL/'/>".to_owned(), "namespace"),
        (format!("<!DOCTYPE d [<!ENTITY e SYSTEM 'secret.txt'>]>{whole}"), "DTD"),
        (whole.replace("</definitions>", ""), "ends before `definitions`"),
        (format!("{whole}{whole}"), "follows the end"),
        (file("<task id='t'></tusk>"), "`</tusk>`"),
        (file("<task id='t' id='u'/>"), "duplicated attribute"),
        (file("<task id='t' name='A & B'/>"), "`;`"),
        (file(&task_with("xmlns:n")), "128 namespaces"),
        (file(&task_with("a")), "256 attributes"),
        (file("<task id='t' name='&#1;'/>"), "U+0001"),
        (file("<documentation>&nbsp;</documentation>"), "`nbsp`"),
        (file("<task id='t' x:y='z'/>"), "prefix `x`"),
        (file("\0"), "U+0000"),
        (file(&"<subProcess>".repeat(100_000)), "nested more than"),
        (" ".repeat(MAX_FILE_BYTES + 1), "larger than"),
    ] {
        let fault = check_syntax(text.as_bytes()).unwrap_err().remove(0);
        assert!(fault.message.contains(expected), "expected {expected}: {fault}");
    }
}

#[test]
fn the_deepest_nesting_that_is_allowed_is_read() {
    let opening: String = (0..126).map(|level| format!("<subProcess id='s{level}'>")).collect();
    let text = file(&(opening + &"</subProcess>".repeat(126)));
    assert_eq!(read(text.as_bytes()).unwrap().processes[0].elements.len(), 127);
}

#[test]
fn columns_count_characters_and_lines_end_in_any_way() {
    for ending in ["\n", "\r\n", "\r"] {
        let text = file("<task id='审批' nope='1'/>").replace('\n', ending);
        let fault = refusal(format!("\u{feff}{text}"));
        assert_eq!((fault.line, fault.column, fault.element_id.as_deref()), (3, 15, Some("审批")));
    }
}

#[test]
fn the_list_of_faults_is_bounded() {
    let faults = faults(&"<task/>".repeat(1500));
    assert_eq!(faults.len(), 1001);
    assert!(faults[1000].message.starts_with("500 more"));
}

#[test]
fn damage_anywhere_gives_a_model_or_a_fault_inside_the_file() {
    let text = file(super::extensions::EVERYTHING);
    assert!(read(text.as_bytes()).is_ok());
    let lines = text.lines().count() as u32;
    for cut in (0..text.len()).step_by(7) {
        let mut damaged = text.clone().into_bytes();
        damaged.remove(cut);
        for fault in read(&damaged).err().unwrap_or_default() {
            assert!((1..=lines).contains(&fault.line) && !fault.remedy.is_empty(), "{fault}");
        }
    }
}
