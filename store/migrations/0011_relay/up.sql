-- Tenants take turns, so each has a range of its own in every queue of the relay.
--
-- A row that can't be read or committed is parked: `parked_for` names the instance that shows its
-- incident, and the row is out of its queue until that incident is retried.
CREATE SEQUENCE parked_incident_ids MINVALUE 4611686018427387904;

ALTER TABLE timers ADD tenant text COLLATE "C" NOT NULL DEFAULT '', ADD parked_for bigint;
DROP INDEX timers_due_at_idx;
UPDATE timers SET tenant = instances.tenant FROM instances WHERE instances.id = timers.instance_id;
CREATE INDEX timers_queued ON timers (tenant, due_at, instance_id) WHERE parked_for IS NULL;
CREATE INDEX timers_parked ON timers (parked_for) WHERE parked_for IS NOT NULL;

ALTER TABLE start_events ADD parked_for bigint;
DROP INDEX start_events_due_at_idx;
CREATE INDEX start_events_queued ON start_events (tenant, due_at) WHERE due_at IS NOT NULL AND parked_for IS NULL;
CREATE INDEX start_events_parked ON start_events (parked_for) WHERE parked_for IS NOT NULL;

ALTER TABLE held_messages ADD parked_for bigint;
CREATE INDEX held_messages_parked ON held_messages (parked_for) WHERE parked_for IS NOT NULL;

ALTER TABLE unmatched ADD tenant text COLLATE "C" NOT NULL DEFAULT '';
UPDATE unmatched u SET tenant = coalesce(
    (SELECT tenant FROM instances WHERE id = u.instance_id),
    (SELECT tenant COLLATE "C" FROM held_messages WHERE id = u.message_id), '');
ALTER TABLE unmatched DROP CONSTRAINT unmatched_pkey, ADD PRIMARY KEY (tenant, id);

ALTER TABLE outbox
    ADD tenant     text COLLATE "C" NOT NULL DEFAULT '',
    ADD parked_for bigint,
    -- It cancels a called instance, and overtakes the tenant's other rows.
    ADD urgent     boolean NOT NULL DEFAULT false,
    -- The sender's call that it makes or concerns, or -1 if only the body says which. Parking
    -- fills it in, with -2 for word to the sender's caller.
    ADD call       bigint,
    -- The tree that a start by a thrown signal will join.
    ADD root_id    bigint;
UPDATE outbox o SET call = CASE WHEN body IS NOT NULL THEN -1 END, tenant = coalesce(
    (SELECT tenant FROM instances WHERE id = o.instance_id),
    (SELECT tenant COLLATE "C" FROM definitions WHERE id = o.definition_id), '');
-- No other index has `id + 0`, so the planner can't walk the primary key past other tenants' rows.
CREATE INDEX outbox_queued ON outbox (tenant, urgent, (id + 0)) WHERE parked_for IS NULL;
CREATE INDEX outbox_parked ON outbox (parked_for) WHERE parked_for IS NOT NULL;
CREATE INDEX outbox_calls ON outbox (instance_id, call) WHERE call IS NOT NULL;
CREATE INDEX outbox_signals ON outbox (signal_id) WHERE signal_id IS NOT NULL;
CREATE INDEX outbox_trees ON outbox (root_id) WHERE root_id IS NOT NULL;

-- The instance that threw it.
ALTER TABLE signals ADD sender bigint;

-- An instance that a call or a thrown signal started belongs to the tree of the instance that did so.
-- `ancestors` are the definitions of the instances above it, each once.
ALTER TABLE instances ADD root_id bigint, ADD ancestors integer[];
CREATE INDEX instances_of_trees ON instances (root_id) WHERE root_id IS NOT NULL AND ended_at IS NULL;
