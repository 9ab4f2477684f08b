-- A job that waits for its next attempt has no row in `jobs`. Lists find it by its timer.
ALTER TABLE timers ADD job_id bigint, ADD job_type text COLLATE "C";
-- Only its instance's state says whether an older timer is such a pause. Each that may be one is
-- listed under its own id, and readers pass over those that turn out to be timer events.
UPDATE timers SET job_id = id WHERE instance_id IN (
    SELECT id FROM instance_states
    WHERE id IN (SELECT instance_id FROM timers) AND position('Backoff'::bytea IN head) > 0
    UNION SELECT instance_id FROM instance_parts
    WHERE instance_id IN (SELECT instance_id FROM timers) AND position('Backoff'::bytea IN content) > 0);
CREATE INDEX timers_of_jobs ON timers (instance_id, job_id) WHERE job_id IS NOT NULL;

-- A job keeps its row during a suspension if somebody may still send its result. Such a row never
-- becomes ready: when its lock expires or its node gives it back, it waits on node -1.
ALTER TABLE jobs ADD suspended boolean NOT NULL DEFAULT false;
UPDATE jobs SET suspended = true, node_id = coalesce(node_id, -1)
WHERE instance_id IN (SELECT id FROM instances WHERE state = 'suspended');
DROP INDEX jobs_locked;
CREATE INDEX jobs_locked ON jobs (locked_until) WHERE node_id = -1 AND NOT suspended;

-- A file is parsed once, for all of its definitions.
CREATE INDEX definitions_of_files ON definitions (resource_id);
