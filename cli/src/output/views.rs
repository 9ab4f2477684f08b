//! Answers that several commands print.

use serde_json::Value;

use crate::output::table::{Table, cell};

pub const DEFINITION_COLUMNS: [(&str, &str); 4] =
    [("KEY", "/key"), ("VERSION", "/version"), ("DEPLOYED", "/deployedAt"), ("NAME", "/name")];

pub fn instance(instance: &Value) -> Table {
    let text = |pointer| cell(instance.pointer(pointer).unwrap_or_default());
    let mut table = Table::new(["Instance", &text("/id")]);
    table.row(["Process", &format!("{}, version {}", text("/key"), text("/version"))]);
    for (label, pointer) in [
        ("Business key", "/businessKey"),
        ("Called by", "/parentId"),
        ("State", "/state"),
        ("Waits at", "/active"),
        ("Started", "/startedAt"),
        ("Ended", "/endedAt"),
    ] {
        if instance
            .pointer(pointer)
            .is_some_and(|value| !value.is_null() && value != &Value::Array(Vec::new()))
        {
            table.row([label, &text(pointer)]);
        }
    }
    let [queued, handled, waiting] =
        ["/timing/queueWaitMs", "/timing/handlerMs", "/timing/waitingMs"].map(text);
    table.row(["Time", &format!("{queued} ms in queues, {handled} ms in handlers, {waiting} ms waiting")]);
    for incident in instance["incidents"].as_array().into_iter().flatten() {
        let [id, element, message] = ["id", "elementId", "message"].map(|field| cell(&incident[field]));
        table.row(["Incident", &format!("{id} at {element}: {message}")]);
    }
    for job in instance["failedJobs"].as_array().into_iter().flatten() {
        let [id, element, error] = ["id", "elementId", "error"].map(|field| cell(&job[field]));
        let left = job["attemptsLeft"].as_u64().map_or("no limit".into(), |left| format!("{left} left"));
        let next = job["nextAttemptAt"].as_str().map_or("now".into(), |time| format!("at {time}"));
        table.row(["Failed job", &format!("{id} at {element}, next attempt {next} ({left}): {error}")]);
    }
    for (index, (name, value)) in instance["variables"].as_object().into_iter().flatten().enumerate() {
        table.row([if index == 0 { "Variables" } else { "" }, &format!("{name} = {value}")]);
    }
    table
}

pub fn nodes(nodes: &Value) -> Table {
    let columns = [
        ("NAME", "/name"),
        ("STATE", "/state"),
        ("CLASS", "/loadClass"),
        ("LOAD", "/load"),
        ("SLOTS", "/slots"),
        ("RUNNING", "/running"),
        ("QUEUED", "/queued"),
        ("COMPLETED", "/completed"),
        ("FAILED", "/failed"),
        ("PUSHED BACK", "/pushedBack"),
    ];
    Table::of(nodes, &columns)
}

pub fn node(node: &Value) -> Table {
    nodes(&Value::Array(vec![node.clone()]))
}

/// The instance after a move, or what a dry run says of the move.
pub fn moved(answer: &Value) -> Table {
    let Some(dry_run) = answer.get("dryRun") else { return instance(answer) };
    let mut table = Table::new(["Would cancel", &cell(&dry_run["cancels"])]);
    table.row(["Would open", &cell(&dry_run["opens"])]);
    table
}

pub fn task(task: &Value) -> Table {
    let columns = [
        ("ID", "/id"),
        ("ELEMENT", "/elementId"),
        ("ASSIGNEE", "/assignee"),
        ("OWNER", "/owner"),
        ("DELEGATION", "/delegation"),
    ];
    Table::of(&Value::Array(vec![task.clone()]), &columns)
}

/// A link that signs in as the admin, or why there is none. Browsers don't send a fragment to the server.
pub fn console_link(url: &str, admin_token: &str) -> String {
    if let Some(cause) = weir_api::CONSOLE_LEFT_OUT {
        return format!("left out of this build ({cause})");
    }
    let token: String = url::form_urlencoded::byte_serialize(admin_token.as_bytes()).collect();
    format!("{url}/console/#token={token}")
}
