//! Answers that several commands print.

use weir_client::instances::{Instance, Timing};

use super::table::{Table, cell};

pub fn instance(instance: &Instance) -> Table {
    let mut table = Table::new(["Instance", &instance.id.0]);
    table.row(["Process", &format!("{}, version {}", instance.key, instance.version)]);
    for (label, text) in [
        ("Business key", instance.business_key.clone()),
        ("Called by", instance.parent_id.as_ref().map(cell)),
        ("State", Some(cell(&instance.state))),
        ("Waits at", (!instance.active.is_empty()).then(|| cell(&instance.active))),
        ("Started", Some(cell(&instance.started_at))),
        ("Ended", instance.ended_at.as_ref().map(cell)),
    ] {
        if let Some(text) = text {
            table.row([label, &text]);
        }
    }
    let Timing { queue_wait_ms: queued, handler_ms: handled, waiting_ms: waiting } = instance.timing;
    let spent = format!("{queued:.2} ms in queues, {handled:.2} ms in handlers, {waiting:.2} ms waiting");
    table.row(["Time", &spent]);
    for incident in &instance.incidents {
        let what = format!("{} at {}: {}", incident.id.0, incident.element_id, incident.message);
        table.row(["Incident", &what]);
    }
    for job in &instance.failed_jobs {
        let (id, element, error) = (&job.id.0, &job.element_id, cell(&job.error));
        let left = job.attempts_left.map_or("no limit".into(), |left| format!("{left} left"));
        let next = job.next_attempt_at.map_or("now".into(), |time| format!("at {}", cell(&time)));
        table.row(["Failed job", &format!("{id} at {element}, next attempt {next} ({left}): {error}")]);
    }
    for (index, (name, value)) in instance.variables.iter().enumerate() {
        table.row([if index == 0 { "Variables" } else { "" }, &format!("{name} = {value}")]);
    }
    table
}

/// A link that signs in as the admin, or why there is none. Browsers don't send a fragment to the server.
pub fn console_link(url: &str, admin_token: &str) -> String {
    if let Some(cause) = weir_api::CONSOLE_LEFT_OUT {
        return format!("left out of this build ({cause})");
    }
    let token: String = url::form_urlencoded::byte_serialize(admin_token.as_bytes()).collect();
    format!("{url}/console/#token={token}")
}
