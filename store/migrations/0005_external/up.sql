-- A job that an external worker has locked is on node -1. When the lock expires the job is ready
-- again, and keeps its worker, whose late result counts until somebody else takes the job.
ALTER TABLE jobs ADD worker text, ADD locked_until timestamptz;
CREATE INDEX jobs_locked ON jobs (locked_until) WHERE node_id = -1;

-- The job types that external workers have asked for lately.
CREATE TABLE external_topics (
    job_type text COLLATE "C" PRIMARY KEY,
    asked_at timestamptz NOT NULL
);

ALTER TABLE deployments ADD name text, ADD source text;
