-- Tenants take turns, so each has a queue of its own for each job type.
ALTER TABLE jobs ADD tenant text COLLATE "C" NOT NULL DEFAULT '';
DROP INDEX jobs_ready;
UPDATE jobs SET tenant = instances.tenant FROM instances WHERE instances.id = jobs.instance_id;
CREATE INDEX jobs_ready ON jobs (job_type, tenant, rank, instance_id) WHERE node_id IS NULL;

-- Retention finds what has expired without reading what is kept.
CREATE INDEX instances_ended ON instances (definition_id, ended_at, id) WHERE ended_at IS NOT NULL;
-- The marks of people are the only ones that outlast their instance's end.
CREATE INDEX marks_of_people ON marks (instance_id) WHERE mark LIKE 'p%';

-- How large each GIN index was when it was last built.
CREATE TABLE rebuilt_indexes (
    name  text PRIMARY KEY,
    bytes bigint NOT NULL
);
