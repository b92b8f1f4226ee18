-- +goose Up
-- Times are Unix milliseconds. Each job that has not ended has a ticket: a row of river_job.
CREATE TABLE jobs (
    seq             INTEGER PRIMARY KEY AUTOINCREMENT,
    id              TEXT    NOT NULL UNIQUE,
    state           TEXT    NOT NULL,
    -- The index of its priority, from 0 for urgent, and its place among the jobs of that priority.
    rank            INTEGER NOT NULL,
    position        INTEGER NOT NULL,
    paused          INTEGER NOT NULL,
    library         TEXT    NOT NULL,
    ticket          INTEGER,
    attempts        INTEGER NOT NULL DEFAULT 0,
    -- How often it has been put off for an outage, and until when.
    retries         INTEGER NOT NULL DEFAULT 0,
    not_before      INTEGER NOT NULL DEFAULT 0,
    created         INTEGER NOT NULL,
    started         INTEGER,
    ended           INTEGER,
    source_bytes    INTEGER NOT NULL DEFAULT 0,
    bytes           INTEGER NOT NULL DEFAULT 0,
    freed_bytes     INTEGER NOT NULL DEFAULT 0,
    idempotency_key TEXT,
    -- Its names without their secrets, and then its error, case-folded.
    search          TEXT    NOT NULL,
    -- The exact bytes of the source's name, which JSON cannot hold.
    source          BLOB    NOT NULL,
    request         TEXT    NOT NULL,
    -- What its runner has noted for the next attempt.
    checkpoint      BLOB,
    outcome         TEXT    NOT NULL DEFAULT '{}'
) STRICT;

CREATE UNIQUE INDEX jobs_by_key ON jobs (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX jobs_in_turn ON jobs (rank, position) WHERE ended IS NULL;
-- It holds all that a list filters by, so that a search reads no row that it does not show.
CREATE INDEX jobs_by_end ON jobs (ended, seq, state, library, rank, search) WHERE ended IS NOT NULL;
CREATE INDEX jobs_by_age ON jobs (seq, state, library, rank, search);

-- The jobs in each state, and their bytes.
CREATE TABLE totals (
    state        TEXT PRIMARY KEY,
    jobs         INTEGER NOT NULL DEFAULT 0,
    source_bytes INTEGER NOT NULL DEFAULT 0,
    bytes        INTEGER NOT NULL DEFAULT 0,
    freed_bytes  INTEGER NOT NULL DEFAULT 0
) STRICT;
INSERT INTO totals (state) VALUES ('queued'), ('running'), ('succeeded'), ('failed'), ('cancelled');

-- +goose StatementBegin
CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN
    UPDATE totals SET jobs = jobs + 1, source_bytes = source_bytes + new.source_bytes, bytes = bytes + new.bytes,
        freed_bytes = freed_bytes + new.freed_bytes WHERE state = new.state;
END;
CREATE TRIGGER job_changed AFTER UPDATE OF state ON jobs BEGIN
    UPDATE totals SET jobs = jobs - 1, source_bytes = source_bytes - old.source_bytes, bytes = bytes - old.bytes,
        freed_bytes = freed_bytes - old.freed_bytes WHERE state = old.state;
    UPDATE totals SET jobs = jobs + 1, source_bytes = source_bytes + new.source_bytes, bytes = bytes + new.bytes,
        freed_bytes = freed_bytes + new.freed_bytes WHERE state = new.state;
END;
CREATE TRIGGER job_removed AFTER DELETE ON jobs BEGIN
    UPDATE totals SET jobs = jobs - 1, source_bytes = source_bytes - old.source_bytes, bytes = bytes - old.bytes,
        freed_bytes = freed_bytes - old.freed_bytes WHERE state = old.state;
END;
-- +goose StatementEnd

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
