ALTER TABLE cluster ADD event_tenants text[] NOT NULL DEFAULT '{}';

-- Events that RabbitMQ has yet to confirm.
CREATE TABLE events (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    tenant      text NOT NULL,
    routing_key text NOT NULL,
    message_id  text NOT NULL,
    body        text NOT NULL
) WITH (vacuum_truncate = false);

CREATE TABLE event_counts (
    instance_id bigint PRIMARY KEY,
    events      bigint NOT NULL
);
