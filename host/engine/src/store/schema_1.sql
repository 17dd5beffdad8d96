-- Times are microseconds since 1970. BYTES and KEYED are filled in for each database.

CREATE TABLE tenants (
    tenant BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    zone TEXT NOT NULL,
    -- Numbers events. The lock on this row puts them in the order of their commits.
    last_event BIGINT NOT NULL
);
INSERT INTO tenants VALUES (1, 'default', 'UTC', 0);

-- The live nodes of a PostgreSQL database. `place` stands for a data folder.
CREATE TABLE nodes (
    node BIGINT PRIMARY KEY,
    place BIGINT NOT NULL,
    lease_until BIGINT NOT NULL
);

-- Apart from its tenant, whose row every event writes.
CREATE TABLE accounts (
    tenant BIGINT PRIMARY KEY,
    quotas TEXT NOT NULL,
    live_runs BIGINT NOT NULL DEFAULT 0,
    -- What the last measurement found, and what has been written since.
    stored_bytes BIGINT NOT NULL DEFAULT 0,
    written_bytes BIGINT NOT NULL DEFAULT 0,
    measured_at BIGINT NOT NULL DEFAULT 0,
    measure_micros BIGINT NOT NULL DEFAULT 0
);
INSERT INTO accounts (tenant, quotas) VALUES (1, '{}');

CREATE TABLE tokens (
    tenant BIGINT NOT NULL,
    token TEXT NOT NULL,
    hash BYTES NOT NULL,
    name TEXT NOT NULL,
    roles TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT,
    revoked BIGINT NOT NULL,
    PRIMARY KEY (tenant, token)
) KEYED;
CREATE UNIQUE INDEX tokens_by_hash ON tokens (tenant, hash);

CREATE TABLE audit (
    tenant BIGINT NOT NULL,
    entry BIGINT NOT NULL,
    done_at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    detail TEXT NOT NULL,
    PRIMARY KEY (tenant, entry)
) KEYED;

-- Rewritten components. `source` is the digest of the upload and the rewriter's version.
CREATE TABLE programs (
    tenant BIGINT NOT NULL,
    digest BYTES NOT NULL,
    source BYTES NOT NULL,
    manifest BYTES NOT NULL,
    code BYTES NOT NULL,
    PRIMARY KEY (tenant, digest)
);
CREATE INDEX programs_by_source ON programs (tenant, source);

CREATE TABLE workflows (
    tenant BIGINT NOT NULL,
    name TEXT NOT NULL,
    program BYTES NOT NULL,
    state TEXT NOT NULL,
    grants TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
) KEYED;

CREATE TABLE versions (
    tenant BIGINT NOT NULL,
    workflow TEXT NOT NULL,
    program BYTES NOT NULL,
    deployed_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, workflow, program)
) KEYED;

-- What each workflow's manifest says an event does: `start`, `cancel` or `declare`.
CREATE TABLE rules (
    tenant BIGINT NOT NULL,
    event TEXT NOT NULL,
    workflow TEXT NOT NULL,
    position BIGINT NOT NULL,
    effect TEXT NOT NULL,
    matcher BYTES NOT NULL,
    PRIMARY KEY (tenant, event, workflow, position)
) KEYED;

CREATE TABLE schedules (
    tenant BIGINT NOT NULL,
    workflow TEXT NOT NULL,
    identity TEXT NOT NULL,
    next_at BIGINT NOT NULL,
    last_error TEXT,
    PRIMARY KEY (tenant, workflow, identity)
) KEYED;
CREATE INDEX schedules_by_time ON schedules (next_at);

CREATE TABLE polled_records (
    tenant BIGINT NOT NULL,
    workflow TEXT NOT NULL,
    url TEXT NOT NULL,
    record TEXT NOT NULL,
    PRIMARY KEY (tenant, workflow, url, record)
) KEYED;

CREATE TABLE runs (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    workflow TEXT NOT NULL,
    program BYTES NOT NULL,
    business_key TEXT,
    parent TEXT,
    -- The ancestor that has no parent.
    root TEXT,
    depth BIGINT NOT NULL DEFAULT 0,
    latch TEXT,
    detached BIGINT NOT NULL DEFAULT 0,
    status TEXT NOT NULL,
    -- Why it has no instance yet, if it is not simply due: `queued` or `retry`.
    phase TEXT,
    -- The fence: each slice's commit adds one, and so does an end from outside.
    version BIGINT NOT NULL DEFAULT 0,
    -- The last version from which a slice staged pieces, whether or not it went on to commit.
    staged_in BIGINT,
    wake_at BIGINT,
    -- The node that has claimed it, or 0.
    node BIGINT NOT NULL DEFAULT 0,
    -- Whether a message wakes it, whether it has listeners, and whether `wake` moves it.
    listening BIGINT NOT NULL DEFAULT 0,
    has_listeners BIGINT NOT NULL DEFAULT 0,
    has_timers BIGINT NOT NULL DEFAULT 0,
    -- Whether it fell due while its workflow was disabled.
    held BIGINT NOT NULL DEFAULT 0,
    -- These count messages, and wakes and cancels, so that a commit sees those that came during its slice.
    last_message BIGINT NOT NULL DEFAULT 0,
    nudges BIGINT NOT NULL DEFAULT 0,
    pending_signals BIGINT NOT NULL DEFAULT 0,
    -- It sees the events after this one.
    first_event BIGINT NOT NULL,
    last_entry BIGINT NOT NULL DEFAULT 0,
    attempt BIGINT NOT NULL DEFAULT 1,
    parks BIGINT NOT NULL DEFAULT 0,
    handovers BIGINT NOT NULL DEFAULT 0,
    grace BIGINT NOT NULL,
    deadline BIGINT,
    halt_at BIGINT,
    woken_at BIGINT,
    started_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    ended_at BIGINT,
    -- The `traceparent` of what started it, if that was traced.
    trace TEXT,
    note TEXT,
    waiting_for TEXT,
    -- The steps of a workflow file that it is parked at, with spaces between.
    steps TEXT,
    failure TEXT,
    -- A larger one is in `inputs`.
    small_input TEXT,
    -- The end of its timeline.
    recent TEXT NOT NULL DEFAULT '',
    result TEXT,
    -- What its last handover passed on from the host's own state.
    carried BYTES,
    snapshot BYTES,
    PRIMARY KEY (tenant, run)
);
CREATE INDEX runs_by_wake ON runs (tenant, wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_by_start ON runs (tenant, started_at);
CREATE INDEX runs_by_end ON runs (ended_at) WHERE ended_at IS NOT NULL;
CREATE INDEX runs_by_key ON runs (tenant, business_key, ended_at, phase, started_at) WHERE business_key IS NOT NULL;
CREATE INDEX runs_by_parent ON runs (tenant, parent, latch, ended_at) WHERE parent IS NOT NULL;
CREATE INDEX runs_by_steps ON runs (tenant, workflow, program, steps) WHERE steps IS NOT NULL;
CREATE INDEX runs_by_root ON runs (tenant, root) WHERE root IS NOT NULL;

-- How many runs there are of each kind. `tallies.rs` keeps it.
CREATE TABLE tallies (
    tenant BIGINT NOT NULL,
    hour BIGINT NOT NULL,
    status TEXT NOT NULL,
    workflow TEXT NOT NULL,
    program BYTES NOT NULL,
    waits TEXT NOT NULL,
    writer BIGINT NOT NULL,
    runs BIGINT NOT NULL,
    PRIMARY KEY (tenant, hour, status, workflow, program, waits, writer)
) KEYED;

-- Those that are too large for their run's row, which is written at every park.
CREATE TABLE inputs (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    input TEXT NOT NULL,
    PRIMARY KEY (tenant, run)
);

CREATE TABLE labels (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (tenant, run, name)
) KEYED;
CREATE INDEX labels_by_value ON labels (tenant, name, value);

CREATE TABLE pieces (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    piece BIGINT NOT NULL,
    -- The slice that wrote it: from which version, and which try at that.
    version BIGINT NOT NULL,
    attempt BIGINT NOT NULL,
    bytes BYTES NOT NULL,
    PRIMARY KEY (tenant, run, piece)
);

CREATE TABLE inbox (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    topic TEXT NOT NULL,
    message BIGINT NOT NULL,
    arrived_at BIGINT NOT NULL,
    bytes BYTES NOT NULL,
    PRIMARY KEY (tenant, run, topic, message)
);

-- A request or a mail stays here until its outcome is stored.
CREATE TABLE outbox (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    topic TEXT NOT NULL,
    dispatched_at BIGINT NOT NULL,
    position BIGINT NOT NULL,
    -- The process that committed it, and the node that sees to it now.
    sender BIGINT NOT NULL,
    node BIGINT NOT NULL,
    wanted BIGINT NOT NULL DEFAULT 1,
    bytes BYTES NOT NULL,
    PRIMARY KEY (tenant, run, topic)
);

-- The timeline. It is for people, and never needed to resume.
CREATE TABLE journal (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    entry BIGINT NOT NULL,
    written_at BIGINT NOT NULL,
    stream TEXT NOT NULL,
    bytes BYTES NOT NULL,
    PRIMARY KEY (tenant, run, entry)
) KEYED;

-- Each event once. An empty key is none.
CREATE TABLE events (
    tenant BIGINT NOT NULL,
    event BIGINT NOT NULL,
    name TEXT NOT NULL,
    event_key TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    data TEXT NOT NULL,
    PRIMARY KEY (tenant, event)
);
CREATE INDEX events_by_name ON events (tenant, name, event_key, event);

-- The events that parked runs wait for. If it were kept in its key's order, SQLite would scan a tenant's rows for each event.
CREATE TABLE listeners (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    position BIGINT NOT NULL,
    name TEXT NOT NULL,
    event_key TEXT NOT NULL,
    matcher BYTES,
    PRIMARY KEY (tenant, run, position)
);
CREATE INDEX listeners_by_event ON listeners (tenant, name, event_key);

-- Something asked by a run, or by a caller if `run` is null; of `target`, or of the host if that is null.
CREATE TABLE questions (
    tenant BIGINT NOT NULL,
    question TEXT NOT NULL,
    run TEXT,
    target TEXT,
    asked_at BIGINT NOT NULL,
    answered_at BIGINT,
    -- The host's answer, or a run's, which is sealed.
    answer BYTES,
    reply BYTES,
    PRIMARY KEY (tenant, question)
);
CREATE INDEX questions_by_run ON questions (tenant, run, asked_at);
CREATE INDEX questions_by_target ON questions (tenant, target) WHERE target IS NOT NULL;

CREATE TABLE links (
    tenant BIGINT NOT NULL,
    hash BYTES NOT NULL,
    run TEXT NOT NULL,
    topic TEXT NOT NULL,
    -- Why it no longer works: `spent`, `replaced` or `cancelled`.
    closed TEXT,
    kind BYTES NOT NULL,
    -- Its name, if it is an approval or a form.
    asks TEXT,
    minted_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, hash)
);
CREATE INDEX links_by_run ON links (tenant, run, topic);
CREATE INDEX links_asking ON links (tenant, minted_at, hash) WHERE asks IS NOT NULL AND closed IS NULL;

-- The messages whose receipts a run may wait for.
CREATE TABLE sent_messages (
    tenant BIGINT NOT NULL,
    message_id TEXT NOT NULL,
    run TEXT NOT NULL,
    PRIMARY KEY (tenant, message_id)
) KEYED;
CREATE INDEX sent_messages_by_run ON sent_messages (tenant, run);

CREATE TABLE variables (
    tenant BIGINT NOT NULL,
    name TEXT NOT NULL,
    -- The number of the event that announced it.
    version BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
);

CREATE TABLE secrets (
    tenant BIGINT NOT NULL,
    name TEXT NOT NULL,
    bytes BYTES NOT NULL,
    PRIMARY KEY (tenant, name)
);

-- The answer given to a request that had an idempotency key, by the hash of its route and key.
CREATE TABLE repeats (
    tenant BIGINT NOT NULL,
    hash BYTES NOT NULL,
    fingerprint BYTES NOT NULL,
    first_at BIGINT NOT NULL,
    answer TEXT NOT NULL,
    PRIMARY KEY (tenant, hash)
);
CREATE INDEX repeats_by_time ON repeats (first_at);
