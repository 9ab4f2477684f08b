-- While an old transaction is open, every version of a count stays. With the count in the key the
-- current one is the last in the index, and nobody has to pass the others.
ALTER TABLE leases DROP CONSTRAINT leases_pkey, ADD PRIMARY KEY (node_id, placed), RESET (fillfactor);

CREATE VIEW lease_counts AS
SELECT id AS node_id, placed
FROM nodes, LATERAL (SELECT placed FROM leases WHERE node_id = id ORDER BY placed DESC LIMIT 1) current;

-- Each tenant's events are a queue of their own.
ALTER TABLE events DROP CONSTRAINT events_pkey, ADD PRIMARY KEY (tenant, id);
