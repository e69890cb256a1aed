//! What a fixture keeps of Junie's files. The user's environment is not among it.

use crate::Rule::{Id, Json, Mask, Name, Number, Object, OneOf, Path, Text, Time};
use crate::allowlist::PATCH;
use crate::{Allowlist, Content, Rule};

pub(super) static ALLOWLIST: Allowlist = Allowlist {
    files: &[("index.jsonl", Content::Lines(LISTED)), ("events.jsonl", Content::Lines(LINE))],
    extras: &[],
    words: "session",
};

const LISTED: Rule = Object(&[("sessionId", Id), ("createdAt", Time), ("projectDir", Path)]);

const LINE: Rule = Object(&[
    ("kind", OneOf("UserPromptEvent TaskStartedEvent SessionA2uxEvent TaskState")),
    ("timestampMs", Time),
    ("event", Object(&[("agentEvent", EVENT)])),
]);

const EVENT: Rule = Object(&[
    (
        "kind",
        OneOf(
            "LlmResponseMetadataEvent CurrentDirectoryUpdatedEvent ResultBlockUpdatedEvent McpBlockUpdatedEvent \
             FileChangesBlockUpdatedEvent TerminalBlockUpdatedEvent ViewFilesBlockUpdatedEvent \
             ToolBlockUpdatedEvent",
        ),
    ),
    ("agent", Object(&[("kind", OneOf("MainAgent"))])),
    (
        "modelUsage",
        Object(&[
            ("model", Name),
            ("cost inputTokens cacheInputTokens cacheCreateTokens outputTokens", Number),
        ]),
    ),
    ("currentDirectory", Path),
    ("stepId", Id),
    ("status", OneOf("IN_PROGRESS COMPLETED FAILED REJECTED CANCELED")),
    ("changes", Object(&[("beforeRelativePath afterRelativePath", Path), ("afterContent", Mask)])),
    ("toolName", OneOf("idea/apply_patch idea/create_new_file")),
    ("input", Json(&Object(&[("pathInProject", Path), ("patch", Text(&[PATCH])), ("command", Mask)]))),
    ("command files text", Mask),
]);
