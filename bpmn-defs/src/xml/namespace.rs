//! What each XML namespace means to Weir.

pub const BPMN_URI: &str = "http://www.omg.org/spec/BPMN/20100524/MODEL";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Namespace {
    /// BPMN's own, and that of attributes with no prefix.
    Bpmn,
    /// The Activiti family's, whose names mean the same wherever two members share one.
    Vendor,
    /// That of the named engine, whose extensions Weir does not run.
    OtherEngine(&'static str),
    /// Diagrams, schemas and modelling tools' notes. No engine reads them.
    Decoration,
    #[default]
    Unknown,
}

const VENDORS: [&str; 5] = [
    "http://activiti.org/bpmn",
    "http://flowable.org/bpmn",
    "http://camunda.org/schema/1.0/bpmn",
    "http://operaton.org/schema/1.0/bpmn",
    // Camunda's name before version 7.
    "http://www.camunda.com/fox",
];

/// How the URIs of [`Namespace::Decoration`] begin, after the scheme and `www.`.
const DECORATIONS: [&str; 21] = [
    "omg.org/spec/DD/",
    "omg.org/spec/BPMN/20100524/DI",
    "omg.org/spec/BPMN/non-normative/",
    "w3.org/",
    "activiti.com/modeler",
    "bizagi.com/",
    "boc-group.com",
    "bpmn.io/",
    "bpmn.sourceforge.net",
    "bpsim.org/",
    "camunda.org/schema/modeler/",
    "flowable.org/design",
    "flowable.org/modeler",
    "itp-commerce.com/",
    "operaton.org/schema/modeler/",
    "purl.org/",
    "signavio.com",
    "softwareag.com/aris/",
    "sparxsystems.com.au/",
    "trisotech.com/",
    "w4.eu/spec/BPMN/20110930/GRAPH",
];

impl Namespace {
    pub fn of(uri: &str) -> Self {
        let site = ["http://", "https://", "www."]
            .iter()
            .fold(uri, |rest, prefix| rest.strip_prefix(prefix).unwrap_or(rest));
        match uri {
            BPMN_URI => Self::Bpmn,
            "http://camunda.org/schema/zeebe/1.0" => Self::OtherEngine("Camunda 8 (Zeebe)"),
            "http://www.jboss.org/drools" => Self::OtherEngine("jBPM"),
            _ if VENDORS.contains(&uri) => Self::Vendor,
            _ if DECORATIONS.iter().any(|start| site.starts_with(start)) => Self::Decoration,
            _ => Self::Unknown,
        }
    }
}
