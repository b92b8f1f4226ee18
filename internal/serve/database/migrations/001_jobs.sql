-- +goose Up
-- Times are Unix milliseconds. A ticket is a row of river_job.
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
    -- The last attempts that ended with the server's death.
    deaths          INTEGER NOT NULL DEFAULT 0,
    -- Its ticket is waiting out an outage.
    retrying        INTEGER NOT NULL DEFAULT 0,
    created         INTEGER NOT NULL,
    started         INTEGER,
    ended           INTEGER,
    source_bytes    INTEGER NOT NULL DEFAULT 0,
    bytes           INTEGER NOT NULL DEFAULT 0,
    freed_bytes     INTEGER NOT NULL DEFAULT 0,
    -- A key, and the hash of the request that came with it.
    idempotency_key TEXT,
    digest          BLOB,
    -- Its names without their secrets, and then its error, case-folded.
    search          TEXT    NOT NULL,
    -- The exact bytes of the source's name, which JSON cannot hold.
    source          BLOB    NOT NULL,
    request         TEXT    NOT NULL,
    -- The outcome as a list shows it, and with all its results if there are more.
    outcome         TEXT    NOT NULL DEFAULT '{}',
    whole_outcome   TEXT,
    queued          INTEGER AS (state = 'queued')
) STRICT;

CREATE UNIQUE INDEX jobs_by_key ON jobs (idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX jobs_with_tickets ON jobs (ticket) WHERE ticket IS NOT NULL;
-- One for each order of a list. They hold all that it filters by, so that a search reads no row that it does not show.
CREATE INDEX jobs_in_turn ON jobs (queued, rank, position, paused, retrying, state, library, search, ended) WHERE ended IS NULL;
CREATE INDEX jobs_by_end ON jobs (ended, seq, state, library, rank, search) WHERE ended IS NOT NULL;
CREATE INDEX jobs_by_age ON jobs (seq, state, library, rank, search);

-- What the attempts at a job have noted for the next, until one succeeds.
CREATE TABLE journal (
    seq   INTEGER PRIMARY KEY,
    job   TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    entry BLOB NOT NULL
) STRICT;
CREATE INDEX journal_by_job ON journal (job);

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
