//! Readers for what coding agents leave on disk. This crate is internal to `tokledger`: its API
//! follows the binary's needs and carries no compatibility promise.
//!
//! An [`Adapter`] knows one format of one product. It names the folders to look in, recognises a
//! [`Source`] among their files, and turns that source's bytes into [`Claim`]s: what one session,
//! seen through one format, says about one request, edit attempt or compaction.
//!
//! An adapter never decides what counts. It reports every copy that it meets and supplies the
//! inputs of three rules, which the ledger applies to all products alike:
//!
//! - **same key**: claims that share a [`Key`] are one record (forks, resumes, archives);
//! - **twins**: claims from two formats that share no key pair up by [`Twin`], and one may
//!   vouch for the other's counts by its [`Trust`];
//! - **covers**: a total with a [`Cover`] counts only its excess over the claims in its scope.
//!
//! [`Reader`] owns all file access: size limits, text encodings, compression, hashing, and
//! resuming a log from its [`Checkpoint`]. Nothing here knows the ledger, prices or
//! output formats, and nothing here writes to an agent's files.

mod adapter;
mod agents;
mod allowlist;
pub mod bills;
mod conversation;
mod discovery;
mod drift;
mod edit_tracker;
pub mod hook;
mod input;
mod json;
mod patch;
mod protobuf;
mod record;
mod session_marks;
mod sheet;
mod sink;
mod skim;
mod spill;
mod toolset;
mod worktree;
mod xxh3;
mod zone;

pub use adapter::{Adapter, Agent, Format, Source, Storage, UsageOfEdit};
pub use agents::{adapters, agents, claude_status};
pub use allowlist::{Allowlist, Content, Fields, Keep, Rule};
pub use discovery::{Candidate, Home, Root};
pub use input::{
    Checkpoint, Digest, Limits, LogCursor, ReadError, Reader, Reading, SourceContent, application_id,
    open_text, read_database,
};
pub use protobuf::{Protobuf, Wire};
pub use record::{
    Billing, Claim, Compaction, Context, Cost, Cover, Edit, Key, Limit, Outcome, Precision, Purpose, Reason,
    Time, Tokens, ToolCalls, Trust, Twin, Usage,
};
pub use sink::{Claims, Diagnostic, Sink};
pub use worktree::Repositories;
pub use xxh3::xxh3_64_with_seed;
pub use zone::Zone;
