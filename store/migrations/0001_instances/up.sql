-- Hot tables are keyed by instance id and have no foreign keys: the commit path keeps them
-- consistent under the instance's lock.

CREATE TABLE cluster (
    singleton    boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    -- Part of every queue name, so that clusters can share a RabbitMQ virtual host.
    id           text NOT NULL DEFAULT left(md5(gen_random_uuid()::text), 12),
    oldest_first boolean NOT NULL DEFAULT true
);
INSERT INTO cluster DEFAULT VALUES;

CREATE TABLE deployments (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant     text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

CREATE TABLE resources (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    deployment_id bigint NOT NULL REFERENCES deployments,
    name          text,
    content       bytea NOT NULL,
    sha256        bytea NOT NULL
);

CREATE TABLE definitions (
    id               integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant           text NOT NULL,
    key              text NOT NULL,
    version          integer NOT NULL,
    name             text,
    version_tag      text,
    history_ttl_days bigint,
    deployment_id    bigint NOT NULL REFERENCES deployments,
    resource_id      bigint NOT NULL REFERENCES resources,
    deployed_at      timestamptz NOT NULL,
    UNIQUE (tenant, key, version)
);

-- Of latest versions only.
CREATE TABLE start_events (
    definition_id integer NOT NULL REFERENCES definitions,
    node          integer NOT NULL,
    tenant        text NOT NULL,
    kind          text NOT NULL CHECK (kind IN ('message', 'signal', 'timer', 'condition')),
    name          text,
    due_at        timestamptz,
    PRIMARY KEY (definition_id, node)
);
CREATE INDEX ON start_events (tenant, kind, name);
CREATE INDEX ON start_events (due_at) WHERE due_at IS NOT NULL;

CREATE SEQUENCE instance_ids;

-- The row that a step locks and rewrites. The spare room keeps each new version on its page,
-- where it needs no index entry.
CREATE TABLE instance_states (
    id            bigint PRIMARY KEY,
    started_at    timestamptz NOT NULL,
    definition_id integer NOT NULL,
    head          bytea NOT NULL
) WITH (fillfactor = 45);

CREATE TABLE instance_parts (
    instance_id bigint NOT NULL,
    id          bigint NOT NULL,
    content     bytea NOT NULL,
    PRIMARY KEY (instance_id, id)
);

-- The read model, written only when an instance starts and ends.
CREATE TABLE instances (
    id            bigint PRIMARY KEY,
    started_at    timestamptz NOT NULL,
    ended_at      timestamptz,
    parent_id     bigint,
    parent_call   bigint,
    definition_id integer NOT NULL,
    priority      integer NOT NULL,
    state         text COLLATE "C" NOT NULL,
    tenant        text COLLATE "C" NOT NULL,
    key           text COLLATE "C" NOT NULL,
    business_key  text COLLATE "C"
);
CREATE INDEX ON instances (tenant, started_at, id);
CREATE INDEX ON instances (key, started_at, id);
CREATE INDEX ON instances (state, started_at, id);
CREATE INDEX ON instances (business_key, started_at, id) WHERE business_key IS NOT NULL;
CREATE INDEX ON instances (ended_at, id) WHERE ended_at IS NOT NULL;
CREATE INDEX ON instances (parent_id, parent_call) WHERE parent_id IS NOT NULL;

-- Lists instances, in their order, under the steps at which they wait and the people they concern.
CREATE TABLE marks (
    started_at  timestamptz NOT NULL,
    instance_id bigint NOT NULL,
    count       integer NOT NULL,
    tenant      text COLLATE "C" NOT NULL,
    mark        text COLLATE "C" NOT NULL,
    PRIMARY KEY (mark, tenant, started_at, instance_id)
);

-- The searchable text of an instance (id 0), an open task or an open incident.
CREATE TABLE keywords (
    instance_id bigint NOT NULL,
    id          bigint NOT NULL,
    content     text NOT NULL,
    words       tsvector NOT NULL,
    PRIMARY KEY (instance_id, id)
);
-- Every search reads the whole list of pending entries.
CREATE INDEX ON keywords USING gin (words) WITH (gin_pending_list_limit = 512);

-- A job is ready while it has no node. It carries no payload: handlers read the instance.
CREATE TABLE jobs (
    instance_id bigint NOT NULL,
    id          bigint NOT NULL,
    -- Microseconds, lowest first. Priority moves a job back in time, so waiting overtakes it.
    rank        bigint NOT NULL,
    ready_at    timestamptz NOT NULL,
    node_id     bigint,
    lease       bigint,
    attempt     integer NOT NULL,
    hops        smallint NOT NULL DEFAULT 0,
    rescues     smallint NOT NULL DEFAULT 0,
    job_type    text COLLATE "C" NOT NULL,
    element_id  text NOT NULL,
    PRIMARY KEY (instance_id, id)
) WITH (vacuum_truncate = false);
CREATE INDEX jobs_ready ON jobs (job_type, rank, instance_id) WHERE node_id IS NULL;

CREATE TABLE timers (
    instance_id bigint NOT NULL,
    id          bigint NOT NULL,
    due_at      timestamptz NOT NULL,
    PRIMARY KEY (instance_id, id)
) WITH (vacuum_truncate = false);
CREATE INDEX ON timers (due_at);

CREATE TABLE tasks (
    instance_id      bigint NOT NULL,
    id               bigint NOT NULL,
    created_at       timestamptz NOT NULL,
    due_at           timestamptz,
    follow_up_at     timestamptz,
    priority         integer NOT NULL,
    tenant           text NOT NULL,
    key              text NOT NULL,
    element_id       text NOT NULL,
    name             text,
    description      text,
    assignee         text,
    owner            text,
    -- True while it is delegated, and false once that is resolved.
    delegated        boolean,
    candidate_users  text[] NOT NULL,
    candidate_groups text[] NOT NULL,
    form_key         text,
    form_fields      text,
    PRIMARY KEY (instance_id, id)
);
CREATE INDEX ON tasks (tenant, created_at, instance_id, id);
CREATE INDEX ON tasks (key, created_at, instance_id, id);
CREATE INDEX ON tasks (element_id, created_at, instance_id, id);
CREATE INDEX ON tasks (assignee, created_at, instance_id, id) WHERE assignee IS NOT NULL;
CREATE INDEX ON tasks (due_at) WHERE due_at IS NOT NULL;
CREATE INDEX ON tasks USING gin (candidate_users) WITH (gin_pending_list_limit = 64);
CREATE INDEX ON tasks USING gin (candidate_groups) WITH (gin_pending_list_limit = 64);

CREATE TABLE incidents (
    instance_id bigint NOT NULL,
    id          bigint NOT NULL,
    created_at  timestamptz NOT NULL,
    tenant      text NOT NULL,
    key         text NOT NULL,
    element_id  text NOT NULL,
    message     text NOT NULL,
    PRIMARY KEY (instance_id, id)
);
CREATE INDEX ON incidents (tenant, created_at, instance_id, id);

-- Visits that have ended. Those still open are in the instance's state.
CREATE TABLE history (
    instance_id bigint NOT NULL,
    id          bigint NOT NULL,
    started_at  timestamptz NOT NULL,
    ended_at    timestamptz NOT NULL,
    task_id     bigint,
    cancelled   boolean NOT NULL,
    rolled_back boolean NOT NULL,
    element_id  text NOT NULL,
    node        text,
    person      text,
    -- Who cancelled it by moving the instance, and why: the engine's `Move` as MessagePack.
    moved       bytea,
    PRIMARY KEY (instance_id, id)
);

CREATE TABLE comments (
    instance_id bigint NOT NULL,
    id          bigint GENERATED ALWAYS AS IDENTITY,
    task_id     bigint,
    created_at  timestamptz NOT NULL,
    person      text NOT NULL,
    content     text NOT NULL,
    PRIMARY KEY (instance_id, id)
);

CREATE TABLE subscriptions (
    instance_id bigint NOT NULL,
    id          bigint NOT NULL,
    tenant      text NOT NULL,
    kind        text NOT NULL,
    name        text NOT NULL,
    element_id  text NOT NULL,
    PRIMARY KEY (instance_id, id)
);
CREATE INDEX ON subscriptions (name, kind, tenant);

-- What a message may know of an instance that waits for one: its id, business key and variables.
CREATE TABLE listeners (
    instance_id bigint PRIMARY KEY,
    keys        text[] COLLATE "C" NOT NULL
);
CREATE INDEX ON listeners USING gin (keys) WITH (fastupdate = false);

-- Messages that came before their subscriber.
CREATE TABLE held_messages (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    tenant     text NOT NULL,
    name       text NOT NULL,
    keys       text[] COLLATE "C" NOT NULL,
    -- The most telling of the keys, or '' if there are none.
    address    text COLLATE "C" NOT NULL,
    variables  bytea NOT NULL
);
CREATE INDEX ON held_messages (name, tenant, address, id);
CREATE INDEX ON held_messages (expires_at);

-- Listeners and held messages that have yet to look for each other. Two that commit at the same
-- time don't see each other, so they look afterwards.
CREATE TABLE unmatched (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    instance_id bigint,
    message_id  bigint
) WITH (vacuum_truncate = false);

-- Effects of one instance on another. A row has a body, or is one receiver's share of a signal:
-- a subscription, or a start event of its definition.
CREATE TABLE outbox (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    instance_id   bigint,
    signal_id     bigint,
    receiver      bigint,
    definition_id integer,
    body          bytea
) WITH (vacuum_truncate = false);

CREATE TABLE signals (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    variables bytea NOT NULL
);

CREATE TABLE idempotency_keys (
    tenant      text NOT NULL,
    key         text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now(),
    fingerprint bytea NOT NULL,
    -- The ids of what the request made or changed.
    result      bigint[] NOT NULL,
    PRIMARY KEY (key, tenant)
);
CREATE INDEX ON idempotency_keys (created_at);
