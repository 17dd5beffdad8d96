//! The engine's fixed limits. `docs/limits.md` lists them for users.

use crate::{Code, Result};

/// An input, a result or a signal's payload.
pub const JSON_BYTES: usize = 16 << 20;
pub const COMPONENT_BYTES: usize = hibernal_snapshot::MAX_COMPONENT_BYTES;
pub const NAME_BYTES: usize = 128;
pub const LABEL_BYTES: usize = 512;
pub const LABELS_PER_RUN: usize = 64;
/// An event's data, or a variable's value.
pub const EVENT_BYTES: usize = 1 << 20;
pub const SECRET_BYTES: usize = 64 << 10;
/// The body of a call to a link or a webhook.
pub const CALL_BYTES: usize = 2 << 20;
/// A link's page, or its fixed response.
pub const LINK_BYTES: usize = 256 << 10;
pub const MAIL_BYTES: usize = 32 << 20;
pub const MAIL_RECIPIENTS: usize = 100;
/// Children started, events published, links minted and the like.
pub const COMMANDS_PER_SLICE: usize = 20_000;
pub const MANIFEST_BYTES: usize = 64 << 10;
/// Signals that a run has been sent and has not yet taken.
pub const PENDING_SIGNALS: i64 = 100_000;
pub const LIVE_CHILDREN: i64 = 100_000;
pub const CHILD_DEPTH: i64 = 32;
pub const GRANT_BYTES: usize = 16 << 10;
/// For each tenant, less the revoked.
pub const TOKENS: i64 = 1000;
/// The bodies of one tenant's requests that a node holds at once.
pub const BODIES_BYTES: usize = 1 << 30;
/// Of a tenant's quota. Past the quota it adds nothing new, and past this its runs fail as they wake.
pub const STORED_PERCENT_FOR_LIVE_RUNS: i64 = 125;

/// Open conditions, streams, files and the like.
pub const RESOURCES: usize = 100_000;
/// Conditions in one `any` or `all`, those of groups inside it included.
pub const GROUP_CONDITIONS: usize = 10_000;
pub const GROUP_DEPTH: usize = 16;
/// What one slice may hand the host to keep: headers, bodies and options.
pub const HELD_BYTES_PER_SLICE: usize = 64 << 20;
pub const RANDOM_BYTES: usize = 16 << 20;

/// A command's stdout is its result, so it is never cut: past this the run fails.
pub const STDOUT_BYTES_PER_SLICE: usize = 64 << 20;
/// Logs past these are dropped: the newest within a slice, the oldest within a run.
pub const LOG_BYTES_PER_SLICE: usize = 1 << 20;
pub const LOG_ENTRIES_PER_SLICE: usize = 1000;
pub const LOG_ENTRIES_PER_RUN: i64 = 10_000;
pub const FAILURE_TEXT_BYTES: usize = 64 << 10;

pub const SCRATCH_BYTES: usize = 256 << 20;
pub const SCRATCH_ENTRIES: usize = 20_000;

pub const REQUESTS_PER_SLICE: usize = 1000;
pub const HTTP_HEADER_BYTES: usize = 64 << 10;
pub const HTTP_BODY_BYTES: usize = 32 << 20;

/// A workflow file or a file of scenarios, as written and with its aliases expanded.
pub const FILE_BYTES: usize = 1 << 20;
pub const FILE_VALUES: usize = 200_000;
/// Of lists and maps in YAML, and of steps within steps, through calls too.
pub const FILE_DEPTH: usize = 64;
pub const FILE_STEPS: usize = 5000;
pub const FILE_TEMPLATES: usize = 5000;
/// Items and parallel branches that are under way in one run at once.
pub const FILE_BRANCHES: usize = 10_000;

/// A unit of fuel pays for one instruction of a template, or for 64 bytes of data.
pub const STEP_FUEL: u64 = 1_000_000;
pub const FILTER_FUEL: u64 = 50_000;
pub const TEMPLATE_TOKENS: usize = 4096;
pub const TAG_TOKENS: usize = 1024;
/// Of the values that templates make. JSON is read to 128.
pub const TEMPLATE_DEPTH: usize = 120;

/// `what` names the thing in the error.
pub fn check_bytes(bytes: usize, limit: usize, what: &str) -> Result<()> {
    if bytes > limit {
        return Err(Code::TooLarge.error(format!("{what} is larger than {}", size(limit))));
    }
    Ok(())
}

fn size(bytes: usize) -> String {
    match bytes.trailing_zeros() {
        20.. => format!("{} MiB", bytes >> 20),
        10.. => format!("{} KiB", bytes >> 10),
        _ => format!("{bytes} bytes"),
    }
}
