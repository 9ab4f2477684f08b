//! Every metric's help text.

use metrics::{describe_counter, describe_gauge, describe_histogram};

const COUNTERS: &[(&str, &str)] = &[
    ("weir_instances_started_total", "Instances that this dispatcher or worker started."),
    ("weir_instances_ended_total", "Instances that ended in a commit of this dispatcher or worker."),
    ("weir_incidents_raised_total", "Incidents that were raised."),
    ("weir_job_retries_total", "Attempts that became ready because the one before had failed."),
    ("weir_job_attempts_total", "Attempts whose results this worker committed."),
    ("weir_external_attempts_total", "Attempts that external workers reported to this dispatcher."),
    ("weir_job_failures_total", "Attempts whose handlers failed."),
    ("weir_jobs_kept_total", "Jobs that this worker took straight from the job before, with no placement."),
    ("weir_jobs_pushed_back_total", "Jobs that this worker gave back on a recall."),
    ("weir_jobs_placed_total", "Jobs that this dispatcher placed on a node."),
    ("weir_jobs_rescued_total", "Jobs that this dispatcher freed from nodes that had ended."),
    ("weir_node_placed_jobs_total", "Jobs that any dispatcher placed on the node. Cluster-wide."),
    ("weir_http_requests_total", "Requests that were answered."),
    (
        "weir_model_files_parsed_total",
        "Deployed files that this dispatcher or worker parsed in order to run them.",
    ),
    ("weir_replica_queries_total", "Searches that the replica served."),
];

const GAUGES: &[(&str, &str)] = &[
    ("weir_build_info", "Always 1, with Weir's version."),
    ("weir_server_up", "Whether this dispatcher reaches the server."),
    ("weir_backlog_jobs", "Jobs that wait for a node. Cluster-wide."),
    ("weir_backlog_age_seconds", "The longest that a job has waited for a node. Cluster-wide."),
    ("weir_type_backlog_jobs", "Jobs of the type that wait for a node. Cluster-wide."),
    ("weir_type_backlog_age_seconds", "The longest that a job of the type has waited. Cluster-wide."),
    ("weir_unserved_jobs", "Waiting jobs whose type nothing serves. Cluster-wide."),
    ("weir_timer_lag_seconds", "How long the earliest unfired timer has been due. Cluster-wide."),
    ("weir_open_instances", "Instances that are active or suspended. Cluster-wide."),
    ("weir_open_tasks", "User tasks that are open. Cluster-wide."),
    ("weir_open_incidents", "Incidents that are open. Cluster-wide."),
    ("weir_balancing_info", "Always 1, with the strategy in use. Cluster-wide."),
    ("weir_load_threshold", "The load up to which a node is light, or from which it is heavy. Cluster-wide."),
    ("weir_cluster_load", "The average load value of the active nodes. Cluster-wide."),
    ("weir_nodes", "Nodes in the state. Cluster-wide."),
    ("weir_node_load", "The node's load value. Cluster-wide."),
    ("weir_node_load_class", "1 for the node's load class and 0 for the others. Cluster-wide."),
    ("weir_node_slots", "How many jobs the node can run at once. Cluster-wide."),
    ("weir_node_running_jobs", "Jobs that run on the node. Cluster-wide."),
    ("weir_node_queued_jobs", "Jobs that wait for a slot on the node. Cluster-wide."),
    ("weir_node_paused_types", "Job types whose handlers are unavailable on the node. Cluster-wide."),
    ("weir_node_cpu_ratio", "The share of its CPU that the node finds in use. Cluster-wide."),
    ("weir_node_memory_ratio", "The share of its memory that the node finds in use. Cluster-wide."),
];

const HISTOGRAMS: &[(&str, &str)] = &[
    ("weir_instance_duration_seconds", "From the start of an instance to its completion."),
    ("weir_job_queue_wait_seconds", "From a job being ready to its start."),
    ("weir_job_handler_seconds", "How long an attempt spent in its handler."),
    ("weir_commit_batch_size", "Requests in a group commit."),
    ("weir_commit_duration_seconds", "How long a group commit took."),
    ("weir_http_request_duration_seconds", "From a request's head to its answer's, waits included."),
];

/// Tells the current recorder.
pub fn describe() {
    for &(name, help) in COUNTERS {
        describe_counter!(name, help);
    }
    for &(name, help) in GAUGES {
        describe_gauge!(name, help);
    }
    for &(name, help) in HISTOGRAMS {
        describe_histogram!(name, help);
    }
}
