//! What a fixture keeps of Copilot's files.

use super::events::{ERRORS, READ_CUT};
use super::{LOG, table};
use crate::Content::{Database, Lines};
use crate::Keep::{Errors, Pattern, Phrases};
use crate::Rule::{Either, Flag, Id, Map, Mask, Name, Number, Object, OneOf, Path, Text, Time, With};
use crate::allowlist::PATCH;
use crate::{Allowlist, Fields, Rule};

pub(super) static CLI: Allowlist = Allowlist {
    files: &[(table::FILE, Database(TABLES)), (LOG, Lines(EVENT)), ("", Lines(EVENT))],
    extras: &[],
    words: "chatcmpl msg resp",
};

const TABLES: &[(&str, Fields)] = &[
    ("sessions", &[("id", Id), ("cwd branch", Path)]),
    (
        "assistant_usage_events",
        &[
            ("session_id", Id),
            ("model", Name),
            ("input_tokens cache_read_tokens cache_write_tokens output_tokens reasoning_tokens", Number),
            ("total_nano_aiu request_multiplier", Number),
            ("initiator", OneOf("user agent sub-agent compaction")),
            ("created_at", Time),
        ],
    ),
];

const EVENT: Rule = Object(&[
    (
        "type",
        OneOf(
            "session.start session.resume session.context_changed session.shutdown session.usage_record \
             session.compaction_start session.compaction_complete user.message assistant.message \
             model.model_call_success tool.execution_start tool.execution_complete subagent.completed \
             subagent.failed",
        ),
    ),
    ("id agentId", Id),
    ("timestamp", Time),
    ("data", Object(&[("", With(SESSION)), ("", With(USAGE)), ("", With(TOOL))])),
]);

const PLACE: Fields = &[("cwd branch", Path)];

const SESSION: Fields = &[
    ("sessionId parentToolCallId", Id),
    ("copilotVersion", Name),
    ("startTime", Time),
    ("context", Object(PLACE)),
    ("", With(PLACE)),
];

const CHARGE: Rule = Object(&[("totalNanoAiu total_nano_aiu", Number)]);

const METERED: Rule = Object(&[
    ("model providerType", Name),
    ("apiCallId", Id),
    ("isByok", Flag),
    ("inputTokens cacheReadTokens cacheWriteTokens outputTokens reasoningTokens", Number),
    ("input cachedInput output totalNanoAiu cost", Number),
    ("initiator", OneOf("user agent sub-agent compaction")),
    ("copilotUsage", CHARGE),
]);

const RESPONSE: Rule = Object(&[
    ("prompt_tokens completion_tokens", Number),
    ("prompt_tokens_details", Object(&[("cached_tokens cache_creation_tokens", Number)])),
    ("completion_tokens_details", Object(&[("reasoning_tokens", Number)])),
]);

const METRICS: Rule =
    Object(&[("usage", METERED), ("totalNanoAiu", Number), ("requests", Object(&[("count cost", Number)]))]);

const USAGE: Fields = &[
    ("model", Name),
    ("apiCallId requestId", Id),
    ("outputTokens totalPremiumRequests", Number),
    ("usage compactionTokensUsed", METERED),
    ("copilotUsage", CHARGE),
    ("modelCall", Object(&[("model", Name), ("api_id", Id)])),
    ("responseUsage", RESPONSE),
    ("modelMetrics", Map(&Name, &METRICS)),
    ("accountingSnapshot", Object(&[])),
];

const ARGUMENTS: Rule = Object(&[
    ("path", Path),
    ("old_str file_text", Mask),
    ("input patch", Text(&[PATCH])),
    ("command", Text(&[Pattern(r"\Aview\z")])),
]);

const TOOL: Fields = &[
    ("toolRequests", Object(&[("name arguments", Mask)])),
    ("toolCallId", Id),
    ("toolName", OneOf("edit create apply_patch str_replace insert str_replace_editor view")),
    ("arguments", Either(&[ARGUMENTS, Text(&[PATCH])])),
    ("success", Flag),
    (
        "result error",
        Object(&[
            ("code", OneOf("failure denied rejected")),
            ("content message", Text(&[Errors(ERRORS), Phrases(&[READ_CUT])])),
        ]),
    ),
];
