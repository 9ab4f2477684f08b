//! What a scraper without a token sees: the same metrics, summed over tenants, processes and job types.

use std::collections::HashMap;
use std::fmt::Write;

/// A label that is not listed may hold a tenant's words, so a new one is hidden until it is added.
const PUBLIC_LABELS: &[&str] = &[
    "class", "le", "method", "node", "outcome", "route", "server", "state", "status", "strategy", "version",
];
/// These say nothing without their label, and ages can't be summed.
const BY_TYPE_ONLY: &str = "weir_type_";
const NOTICE: &str = "# Send the metrics token to see tenants, processes and job types apart.\n";

/// Takes and returns Prometheus's text format, as the exporter writes it.
pub fn without_names(text: &str) -> String {
    let mut lines: Vec<(String, Option<f64>)> = Vec::new();
    let mut places = HashMap::new();
    for line in text.split_terminator('\n') {
        if line.is_empty() || line.starts_with('#') {
            if !line.contains(BY_TYPE_ONLY) {
                lines.push((line.into(), None));
            }
        } else if let Some((series, value)) = sample(line).filter(|_| !line.starts_with(BY_TYPE_ONLY)) {
            let place = *places.entry(series).or_insert_with_key(|series: &String| {
                lines.push((series.clone(), None));
                lines.len() - 1
            });
            *lines[place].1.get_or_insert(0.0) += value;
        }
    }
    lines.into_iter().fold(NOTICE.to_owned(), |mut text, (line, value)| {
        let _ = match value {
            Some(value) => writeln!(text, "{line} {value}"),
            None => writeln!(text, "{line}"),
        };
        text
    })
}

/// The series with its public labels only, and its value.
fn sample(line: &str) -> Option<(String, f64)> {
    let (series, value) = line.rsplit_once(' ')?;
    let (name, mut rest) = series.split_once('{').unwrap_or((series, ""));
    let mut kept = Vec::new();
    while let Some((label, quoted)) = rest.split_once("=\"") {
        let (pair, after) = rest.split_at(label.len() + closing_quote(quoted)? + r#"="""#.len());
        if PUBLIC_LABELS.contains(&label) {
            kept.push(pair);
        }
        rest = after.trim_start_matches(',');
    }
    let series = if kept.is_empty() { name.into() } else { format!("{name}{{{}}}", kept.join(",")) };
    Some((series, value.parse().ok()?))
}

fn closing_quote(text: &str) -> Option<usize> {
    let mut is_escaped = false;
    text.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn series_are_summed_over_names_however_those_are_spelled() {
        let text = r#"# TYPE weir_wait_seconds histogram
weir_wait_seconds_bucket{type="a\\",le="1"} 2
weir_wait_seconds_sum{type="a\\"} 0.5
weir_wait_seconds_bucket{type="b\",node=\"} 审",le="1"} 3
weir_wait_seconds_sum{type="b\",node=\"} 审"} 1

# TYPE weir_type_backlog_jobs gauge
weir_type_backlog_jobs{type="a"} 1
weir_nodes{state="lost",topic="t"} 0
"#;
        let summed = r#"# TYPE weir_wait_seconds histogram
weir_wait_seconds_bucket{le="1"} 5
weir_wait_seconds_sum 1.5

weir_nodes{state="lost"} 0
"#;
        assert_eq!(without_names(text), NOTICE.to_owned() + summed);
    }
}
