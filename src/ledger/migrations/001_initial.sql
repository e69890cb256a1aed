-- docs/ledger.md explains these tables. Times are UTC milliseconds, and NULL is unknown.

CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;

CREATE TABLE sources (
    id            INTEGER PRIMARY KEY,
    path          TEXT NOT NULL,
    merged_from   TEXT NOT NULL DEFAULT '', -- the machine, for a file that another ledger read
    view          TEXT NOT NULL,
    parser        INTEGER NOT NULL,
    stamp         INTEGER,                  -- of its size and date; NULL has it read again
    others_stamp  INTEGER,                  -- the same, for its companions
    length        INTEGER,
    sha256        BLOB,
    surroundings  INTEGER,
    cursor_offset INTEGER,
    cursor_lines  INTEGER,
    state         TEXT,
    UNIQUE (path, merged_from)
) STRICT;

CREATE TABLE diagnostics (
    source   INTEGER NOT NULL,
    position INTEGER NOT NULL,              -- 0 for the source as a whole
    code     TEXT NOT NULL,
    message  TEXT NOT NULL,
    PRIMARY KEY (source, position, code, message)
) STRICT, WITHOUT ROWID;

CREATE TABLE contexts (
    id              INTEGER PRIMARY KEY,
    digest          BLOB NOT NULL UNIQUE,
    view            TEXT NOT NULL,
    parser          INTEGER NOT NULL,
    machine         TEXT NOT NULL,
    agent           TEXT NOT NULL,
    session         TEXT NOT NULL,
    parent_session  TEXT,
    session_started INTEGER,
    client          TEXT,
    writer_version  TEXT,
    project         TEXT,
    provider        TEXT,
    model           TEXT,
    service_tier    TEXT,
    purpose         TEXT NOT NULL
) STRICT;

-- The next three tables open with the same columns. A row that is not `derived` is a claim. The
-- `counted` rows are the result: claims that count as they stand, and rows derived from several.
-- `anchor` is 1 on one row of each key and NULL on the others, so that inserting an anchor both tests
-- whether a key is new and stores it. The high half of `id` is the context's id.

CREATE TABLE usage (
    id               INTEGER PRIMARY KEY,
    key              BLOB NOT NULL,
    context          INTEGER NOT NULL,
    source           INTEGER NOT NULL,
    position         INTEGER NOT NULL,
    time             INTEGER NOT NULL,
    precision        INTEGER NOT NULL,      -- 0 exact, 1 approximate, 2 the file's date
    turn             INTEGER,
    revision         INTEGER NOT NULL,
    rank             INTEGER NOT NULL,
    void             INTEGER NOT NULL,
    derived          INTEGER NOT NULL,
    counted          INTEGER NOT NULL,
    conflict         INTEGER NOT NULL,
    anchor           INTEGER,
    input            INTEGER,
    input_uncached   INTEGER,
    cache_read       INTEGER,
    cache_write      INTEGER,
    cache_write_1h   INTEGER,
    output           INTEGER,
    reasoning        INTEGER,
    requests         INTEGER,
    cost_nano_usd    INTEGER,
    flags            INTEGER NOT NULL,      -- 1 rough cost, 2 summed, 4 lower bound, 8 judged by output, 16 cost in a total, 96 trust
    tool_calls       INTEGER NOT NULL,
    tool_digest      INTEGER NOT NULL,
    twin             INTEGER,
    twin_within      INTEGER,
    twin_witness     INTEGER,
    scope            INTEGER,
    covers           INTEGER,
    covers_after     INTEGER,
    covers_until     INTEGER
) STRICT;
CREATE UNIQUE INDEX usage_key ON usage (key, anchor);
CREATE INDEX usage_twin ON usage (twin) WHERE twin IS NOT NULL;
CREATE INDEX usage_scope ON usage (scope) WHERE scope IS NOT NULL;
CREATE INDEX usage_covers ON usage (covers) WHERE covers IS NOT NULL;

CREATE TABLE edits (
    id                   INTEGER PRIMARY KEY,
    key                  BLOB NOT NULL,
    context              INTEGER NOT NULL,
    source               INTEGER NOT NULL,
    position             INTEGER NOT NULL,
    time                 INTEGER NOT NULL,
    precision            INTEGER NOT NULL,
    turn                 INTEGER,
    revision             INTEGER NOT NULL,
    rank                 INTEGER NOT NULL,
    void                 INTEGER NOT NULL,
    derived              INTEGER NOT NULL,
    counted              INTEGER NOT NULL,
    conflict             INTEGER NOT NULL,
    anchor               INTEGER,
    outcome              TEXT NOT NULL,
    reason               TEXT,
    partial              INTEGER NOT NULL,
    tool                 TEXT NOT NULL,
    paths                TEXT NOT NULL,     -- a JSON array
    after_truncated_read INTEGER,
    failures_hidden      INTEGER NOT NULL,
    stands_in_for        INTEGER
) STRICT;
CREATE UNIQUE INDEX edits_key ON edits (key, anchor);

CREATE TABLE compactions (
    id        INTEGER PRIMARY KEY,
    key       BLOB NOT NULL,
    context   INTEGER NOT NULL,
    source    INTEGER NOT NULL,
    position  INTEGER NOT NULL,
    time      INTEGER NOT NULL,
    precision INTEGER NOT NULL,
    turn      INTEGER,
    revision  INTEGER NOT NULL,
    rank      INTEGER NOT NULL,
    void      INTEGER NOT NULL,
    derived   INTEGER NOT NULL,
    counted   INTEGER NOT NULL,
    conflict  INTEGER NOT NULL,
    anchor    INTEGER
) STRICT;
CREATE UNIQUE INDEX compactions_key ON compactions (key, anchor);

-- A cache of each context's priced usage. A missing row is rebuilt by the next report.
CREATE TABLE summaries (
    context INTEGER PRIMARY KEY,
    data    BLOB NOT NULL
) STRICT;
