-- The user of the token that took a job's lock. A worker's token reaches the variables of an
-- instance only while it holds a lock there. It is null for the pause before a retry.
ALTER TABLE jobs ADD locked_by text;
-- Nobody knows who took the locks that are held now, so they count for every worker until they end.
UPDATE jobs SET locked_by = '' WHERE node_id = -1;
