-- Times are microseconds since 1970. BYTES and KEYED are filled in for each database.

CREATE TABLE tenants (
    tenant BIGINT PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    zone TEXT NOT NULL
);
INSERT INTO tenants VALUES (1, 'default', 'UTC');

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
    PRIMARY KEY (tenant, name)
) KEYED;

CREATE TABLE runs (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    workflow TEXT NOT NULL,
    program BYTES NOT NULL,
    status TEXT NOT NULL,
    -- The fence: each slice's commit adds one.
    version BIGINT NOT NULL DEFAULT 0,
    -- The last version from which a slice staged pieces, whether or not it went on to commit.
    staged_in BIGINT,
    wake_at BIGINT,
    -- Whether a message wakes it.
    listening BIGINT NOT NULL DEFAULT 0,
    deadline BIGINT,
    last_message BIGINT NOT NULL DEFAULT 0,
    pending_signals BIGINT NOT NULL DEFAULT 0,
    last_entry BIGINT NOT NULL DEFAULT 0,
    parks BIGINT NOT NULL DEFAULT 0,
    handovers BIGINT NOT NULL DEFAULT 0,
    started_at BIGINT NOT NULL,
    updated_at BIGINT NOT NULL,
    waiting_for TEXT,
    failure TEXT,
    result TEXT,
    snapshot BYTES,
    PRIMARY KEY (tenant, run)
);
CREATE INDEX runs_by_wake ON runs (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX runs_by_start ON runs (tenant, started_at);

-- Apart from its run, whose row is written at every park.
CREATE TABLE inputs (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    input TEXT NOT NULL,
    PRIMARY KEY (tenant, run)
);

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

-- A request stays here until its outcome is in the inbox, under the same topic.
CREATE TABLE outbox (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    topic TEXT NOT NULL,
    dispatched_at BIGINT NOT NULL,
    position BIGINT NOT NULL,
    wanted BIGINT NOT NULL DEFAULT 1,
    bytes BYTES NOT NULL,
    PRIMARY KEY (tenant, run, topic)
);

-- What runs print and log. It is for people, and never needed to resume.
CREATE TABLE journal (
    tenant BIGINT NOT NULL,
    run TEXT NOT NULL,
    entry BIGINT NOT NULL,
    written_at BIGINT NOT NULL,
    stream TEXT NOT NULL,
    bytes BYTES NOT NULL,
    PRIMARY KEY (tenant, run, entry)
);
