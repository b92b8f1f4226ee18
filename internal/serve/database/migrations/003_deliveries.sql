-- +goose Up
-- How each webhook has gone. Its body and its whole URL are in river_job, until it needs no more attempts.
CREATE TABLE deliveries (
    id           TEXT PRIMARY KEY,
    job          TEXT    NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    event        TEXT    NOT NULL,
    origin       TEXT    NOT NULL,
    state        TEXT    NOT NULL,
    attempts     INTEGER NOT NULL DEFAULT 0,
    last_attempt INTEGER,
    next_attempt INTEGER,
    error        TEXT    NOT NULL DEFAULT ''
) STRICT;

CREATE INDEX deliveries_by_job ON deliveries (job);
CREATE INDEX deliveries_failing ON deliveries (last_attempt) WHERE error != '';
