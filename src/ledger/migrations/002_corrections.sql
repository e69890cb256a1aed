-- The whole of format 2. docs/ledger.md explains it. Times are UTC milliseconds, and NULL is unknown.

ALTER TABLE sources RENAME TO sources_1;
ALTER TABLE contexts RENAME TO contexts_1;
ALTER TABLE usage RENAME TO usage_1;
ALTER TABLE edits RENAME TO edits_1;
ALTER TABLE compactions RENAME TO compactions_1;
DELETE FROM summaries;

CREATE TABLE sources (
    id                   INTEGER PRIMARY KEY,
    path                 TEXT NOT NULL,
    merged_from          TEXT NOT NULL DEFAULT '', -- the machine, for a file that another ledger read
    format               TEXT NOT NULL,
    parser               INTEGER NOT NULL,
    signature            INTEGER,                  -- of its size and date; NULL has it read again
    companions_signature INTEGER,
    indexes_signature    INTEGER,                  -- only while it awaits something
    awaited              TEXT,                     -- what its indexes did not list
    written_at           INTEGER NOT NULL DEFAULT 0, -- in microseconds, and rising: dates its corrections
    length               INTEGER,
    digest               BLOB,
    companions_digest    INTEGER,
    cursor_offset        INTEGER,
    cursor_lines         INTEGER,
    UNIQUE (path, merged_from)
) STRICT;

-- Apart from `sources`, which every scan reads whole.
CREATE TABLE parser_states (
    source INTEGER PRIMARY KEY,
    state  TEXT NOT NULL
) STRICT;

-- Eight bytes for each claim that a source has made. A reading that only adds claims adds a row.
CREATE TABLE said (
    source  INTEGER NOT NULL,
    digests BLOB NOT NULL
) STRICT;
CREATE INDEX said_source ON said (source);

CREATE TABLE machines (
    label     TEXT PRIMARY KEY,
    last_scan INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Here and below, `packed` has the values that no query selects by. packed.rs has their encoding.
CREATE TABLE contexts (
    id      INTEGER PRIMARY KEY,
    changed INTEGER NOT NULL,               -- the highest change number of its rows
    format  TEXT NOT NULL,
    parser  INTEGER NOT NULL,
    machine TEXT NOT NULL,
    session TEXT NOT NULL,
    packed  BLOB NOT NULL
) STRICT;

-- The next four tables open with the same columns. The high half of `id` is the context's id.
-- The `counted` rows are the result: claims that count as they stand, and rows made from several.
-- `first_of_key` is 1 on one row of each key and NULL on the others, so that inserting such a row
-- both tests whether a key is new and stores it. A key is two integers, which SQLite sorts faster than a blob.
-- `packed` has the values of every claim (rows.rs), then the fact's (facts.rs).

CREATE TABLE usage (
    id           INTEGER PRIMARY KEY,
    key_high     INTEGER NOT NULL,
    key_low      INTEGER NOT NULL,
    first_of_key INTEGER,
    source       INTEGER NOT NULL,
    time         INTEGER NOT NULL,
    changed      INTEGER NOT NULL,
    is_claim     INTEGER NOT NULL,
    counted      INTEGER NOT NULL,
    conflict     INTEGER NOT NULL,
    packed       BLOB NOT NULL,
    twin         INTEGER,
    scope        INTEGER,
    covers       INTEGER
) STRICT;

CREATE TABLE edits (
    id            INTEGER PRIMARY KEY,
    key_high      INTEGER NOT NULL,
    key_low       INTEGER NOT NULL,
    first_of_key  INTEGER,
    source        INTEGER NOT NULL,
    time          INTEGER NOT NULL,
    changed       INTEGER NOT NULL,
    is_claim      INTEGER NOT NULL,
    counted       INTEGER NOT NULL,
    conflict      INTEGER NOT NULL,
    packed        BLOB NOT NULL,
    stands_in_for INTEGER
) STRICT;

CREATE TABLE compactions (
    id           INTEGER PRIMARY KEY,
    key_high     INTEGER NOT NULL,
    key_low      INTEGER NOT NULL,
    first_of_key INTEGER,
    source       INTEGER NOT NULL,
    time         INTEGER NOT NULL,
    changed      INTEGER NOT NULL,
    is_claim     INTEGER NOT NULL,
    counted      INTEGER NOT NULL,
    conflict     INTEGER NOT NULL,
    packed       BLOB NOT NULL
) STRICT;

CREATE TABLE limits (
    id           INTEGER PRIMARY KEY,
    key_high     INTEGER NOT NULL,
    key_low      INTEGER NOT NULL,
    first_of_key INTEGER,
    source       INTEGER NOT NULL,
    time         INTEGER NOT NULL,
    changed      INTEGER NOT NULL,
    is_claim     INTEGER NOT NULL,
    counted      INTEGER NOT NULL,
    conflict     INTEGER NOT NULL,
    packed       BLOB NOT NULL
) STRICT;

-- Keys that `forget` has left without a row, which could not show their change otherwise.
CREATE TABLE removed (
    kind     TEXT NOT NULL,                 -- the table
    changed  INTEGER NOT NULL,
    key_high INTEGER NOT NULL,
    key_low  INTEGER NOT NULL,
    PRIMARY KEY (kind, changed, key_high, key_low)
) STRICT, WITHOUT ROWID;

-- What format 1 holds is change 1. Its sources lose their checkpoints, so those that survive are
-- read again for what it did not keep.

INSERT INTO settings SELECT 'change', '1' FROM contexts_1 LIMIT 1;

INSERT INTO sources (id, path, merged_from, format, parser)
SELECT id, path, merged_from, view, parser FROM sources_1;
DROP TABLE sources_1;

INSERT INTO contexts
SELECT id, 1, view, parser, machine, session,
       packed(agent, parent_session, client, writer_version, project, provider, model, service_tier, NULL, NULL,
              purpose, NULL, session_started)
FROM contexts_1;
DROP TABLE contexts_1;

INSERT INTO usage
SELECT id, half(key, 0), half(key, 1), anchor, source, time, 1, NOT derived, counted, conflict,
       packed(position, precision, turn, revision, rank, void, 0, 0, NULL,
              input, input_uncached, cache_read, cache_write, cache_write_1h, output, reasoning, requests, 0,
              cost_nano_usd, flags, tool_calls, tool_digest, twin_within, twin_witness, covers_after, covers_until),
       twin, scope, covers
FROM usage_1;
DROP TABLE usage_1;

INSERT INTO edits
SELECT id, half(key, 0), half(key, 1), anchor, source, time, 1, NOT derived, counted, conflict,
       packed(position, precision, turn, revision, rank, void, 0, 0, NULL,
              outcome, reason, tool, paths, partial, after_truncated_read, failures_hidden),
       stands_in_for
FROM edits_1;
DROP TABLE edits_1;

INSERT INTO compactions
SELECT id, half(key, 0), half(key, 1), anchor, source, time, 1, NOT derived, counted, conflict,
       packed(position, precision, turn, revision, rank, void, 0, 0, NULL)
FROM compactions_1;
DROP TABLE compactions_1;

CREATE INDEX contexts_session ON contexts (session);
CREATE UNIQUE INDEX usage_key ON usage (key_high, key_low, first_of_key);
CREATE INDEX usage_twin ON usage (twin) WHERE twin IS NOT NULL;
CREATE INDEX usage_scope ON usage (scope) WHERE scope IS NOT NULL;
CREATE INDEX usage_covers ON usage (covers) WHERE covers IS NOT NULL;
CREATE UNIQUE INDEX edits_key ON edits (key_high, key_low, first_of_key);
CREATE UNIQUE INDEX compactions_key ON compactions (key_high, key_low, first_of_key);
CREATE UNIQUE INDEX limits_key ON limits (key_high, key_low, first_of_key);

CREATE TABLE renames (
    time INTEGER NOT NULL,
    old  TEXT NOT NULL,
    new  TEXT NOT NULL,
    PRIMARY KEY (time, old, new)
) STRICT, WITHOUT ROWID;

CREATE TABLE bill_files (
    id          INTEGER PRIMARY KEY,
    bill        TEXT NOT NULL,              -- shared by the pages of one reply
    digest      TEXT NOT NULL,
    account     TEXT NOT NULL,
    format      TEXT NOT NULL,
    name        TEXT NOT NULL,
    first_day   INTEGER NOT NULL,           -- counted from 1970
    last_day    INTEGER NOT NULL,
    has_more    INTEGER NOT NULL,
    has_dollars INTEGER NOT NULL,
    has_tokens  INTEGER NOT NULL,
    has_models  INTEGER NOT NULL
) STRICT;

-- A single request, or a sum within a day.
CREATE TABLE bill_lines (
    file              INTEGER NOT NULL,
    time              INTEGER NOT NULL,
    model             TEXT,
    item              TEXT,
    request           TEXT,
    upstream          TEXT,
    nano_usd          INTEGER,
    list_nano_usd     INTEGER,
    own_key_nano_usd  INTEGER,
    rounding_nano_usd INTEGER NOT NULL,
    input             INTEGER,
    cache_read        INTEGER,
    cache_write       INTEGER,
    cache_write_1h    INTEGER,
    output            INTEGER,
    uncounted         INTEGER NOT NULL,
    premium           INTEGER               -- GitHub's premium requests, in thousandths
) STRICT;
CREATE INDEX bill_lines_file ON bill_lines (file);

CREATE TABLE closings (
    seal      TEXT PRIMARY KEY,             -- the SHA-256 of the document
    period    TEXT NOT NULL,
    closed_at INTEGER NOT NULL,
    document  TEXT NOT NULL,                -- JSON
    records   BLOB NOT NULL                 -- each observation's key, counts and cost
) STRICT;
