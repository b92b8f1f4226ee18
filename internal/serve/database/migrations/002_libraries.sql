-- +goose Up
CREATE TABLE libraries (
    seq      INTEGER PRIMARY KEY AUTOINCREMENT,
    id       TEXT    NOT NULL UNIQUE,
    created  INTEGER NOT NULL,
    settings TEXT    NOT NULL,
    -- The mounts and the destination that it was last seen with.
    places   TEXT    NOT NULL
) STRICT;

CREATE TABLE library_files (
    id           INTEGER PRIMARY KEY,
    library      INTEGER NOT NULL,
    -- The exact bytes of its folder's path from the library's, and of its name.
    dir          BLOB    NOT NULL,
    name         BLOB    NOT NULL,
    -- Its path, case-folded.
    search       TEXT    NOT NULL,
    sidecar      INTEGER NOT NULL,
    listed       INTEGER NOT NULL,
    size         INTEGER NOT NULL,
    -- In nanoseconds.
    modified     INTEGER NOT NULL,
    -- Hashes of all else that was seen of it, and of the rules that it was judged by.
    mark         INTEGER NOT NULL,
    terms        INTEGER NOT NULL,
    state        TEXT    NOT NULL,
    code         TEXT    NOT NULL,
    message      TEXT    NOT NULL,
    -- When it will have settled or is tried again, or 0, and how often it has been.
    due          INTEGER NOT NULL,
    tries        INTEGER NOT NULL,
    job          TEXT    NOT NULL,
    output       TEXT    NOT NULL,
    source_bytes INTEGER NOT NULL,
    bytes        INTEGER NOT NULL
) STRICT;

CREATE UNIQUE INDEX library_files_by_name ON library_files (library, dir, name);
CREATE INDEX library_files_by_state ON library_files (library, state, dir, name) WHERE state = 'waiting' OR state = 'queued';
-- It holds all that a list filters by.
CREATE INDEX library_files_listed ON library_files (library, search, id, state) WHERE listed;

-- The listed files in each state, and their bytes. The state 'moved' has those that were replaced into another folder.
CREATE TABLE library_totals (
    library      INTEGER NOT NULL,
    state        TEXT    NOT NULL,
    files        INTEGER NOT NULL,
    source_bytes INTEGER NOT NULL,
    bytes        INTEGER NOT NULL,
    PRIMARY KEY (library, state)
) STRICT, WITHOUT ROWID;

-- +goose StatementBegin
CREATE TRIGGER library_file_added AFTER INSERT ON library_files BEGIN
    UPDATE library_totals SET files = files + new.listed, source_bytes = source_bytes + new.source_bytes, bytes = bytes + new.bytes
        WHERE library = new.library AND state = new.state;
END;
CREATE TRIGGER library_file_changed AFTER UPDATE ON library_files BEGIN
    UPDATE library_totals SET files = files - old.listed, source_bytes = source_bytes - old.source_bytes, bytes = bytes - old.bytes
        WHERE library = old.library AND state = old.state;
    UPDATE library_totals SET files = files + new.listed, source_bytes = source_bytes + new.source_bytes, bytes = bytes + new.bytes
        WHERE library = new.library AND state = new.state;
END;
CREATE TRIGGER library_file_removed AFTER DELETE ON library_files BEGIN
    UPDATE library_totals SET files = files - old.listed, source_bytes = source_bytes - old.source_bytes, bytes = bytes - old.bytes
        WHERE library = old.library AND state = old.state;
END;
CREATE TRIGGER library_added AFTER INSERT ON libraries BEGIN
    INSERT INTO library_totals SELECT new.seq, value, 0, 0, 0
        FROM json_each('["settling", "waiting", "queued", "done", "skipped", "failed", "cancelled", "moved"]');
END;
-- +goose StatementEnd
