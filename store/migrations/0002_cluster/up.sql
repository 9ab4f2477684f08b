ALTER TABLE cluster
    ADD strategy    text NOT NULL DEFAULT 'adaptive',
    ADD low_load    float8 NOT NULL DEFAULT 0.4,
    ADD heavy_load  float8 NOT NULL DEFAULT 0.8,
    ADD coefficient float8 NOT NULL DEFAULT 1;

-- One row per incarnation of a worker.
CREATE TABLE nodes (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    started_at   timestamptz NOT NULL DEFAULT now(),
    heartbeat_at timestamptz NOT NULL DEFAULT now(),
    weight       float8 NOT NULL,
    slots        integer NOT NULL,
    -- It has ended, and none of its jobs is left.
    vacated      boolean NOT NULL DEFAULT false,
    state        text NOT NULL CHECK (state IN ('active', 'draining', 'stopped', 'lost')),
    name         text NOT NULL,
    serves       text[] NOT NULL,
    -- Its load report at the last heartbeat.
    report       bytea NOT NULL DEFAULT ''
);
CREATE UNIQUE INDEX ON nodes (name) WHERE state IN ('active', 'draining');

-- How many jobs were ever placed on a node. A dispatcher places more only if it knew the count, so
-- several can't fill the same room, and none can place on a node whose row is gone.
CREATE TABLE leases (
    node_id bigint PRIMARY KEY,
    placed  bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10, vacuum_truncate = false);
