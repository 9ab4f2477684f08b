CREATE TYPE job_state AS ENUM (
    -- It waits for a node or an external worker.
    'ready',
    -- The node `node_id` has it, under `lease`.
    'placed',
    -- The external worker `worker` has it until `locked_until`.
    'locked',
    -- An external worker has reported a failure, and asked for no retry before `locked_until`.
    'paused',
    -- Nobody has it, and its instance is suspended.
    'suspended'
);
ALTER TABLE jobs ADD state job_state NOT NULL DEFAULT 'ready';
DROP INDEX jobs_ready, jobs_locked;
UPDATE jobs SET node_id = nullif(node_id, -1), state = CASE
    WHEN node_id <> -1 THEN 'placed'
    WHEN suspended AND coalesce(locked_until <= now(), true) THEN 'suspended'
    WHEN locked_by IS NULL THEN 'paused'
    ELSE 'locked' END::job_state
WHERE node_id IS NOT NULL;
CREATE INDEX jobs_ready ON jobs (job_type, tenant, rank, instance_id) WHERE state = 'ready';
CREATE INDEX jobs_locked ON jobs (locked_until) WHERE state IN ('locked', 'paused') AND NOT suspended;
