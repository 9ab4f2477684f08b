-- A dispatcher may go on trusting the tokens that it has read for as long as this count stands.
ALTER TABLE cluster ADD revocations bigint NOT NULL DEFAULT 0;

CREATE TABLE tokens (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz,
    -- SHA-256 of the secret, which is stored nowhere.
    digest     bytea NOT NULL UNIQUE,
    tenant     text NOT NULL,
    person     text NOT NULL,
    groups     text[] NOT NULL,
    role       text NOT NULL,
    created_by text NOT NULL
);
CREATE INDEX ON tokens (tenant, id) WHERE revoked_at IS NULL;
