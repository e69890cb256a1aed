//! What a fixture keeps of AtomCode's files.

use super::edits::ERRORS;
use crate::Keep::{Errors, Pattern};
use crate::Rule::{Flag, Id, Json, Mask, Name, Number, Object, OneOf, Path, Text, Time};
use crate::{Allowlist, Content, Rule};

pub(super) static ALLOWLIST: Allowlist = Allowlist {
    files: &[
        (".events", Content::Lines(EVENT_LINE)),
        (".jsonl", Content::Lines(TRANSCRIPT_LINE)),
        (".index", Content::Document(TOTALS)),
        (".meta", Content::Document(TOTALS)),
        (".json", Content::Document(TOTALS)),
    ],
    extras: &[],
    words: "",
};

const ENTRY: Rule =
    Object(&[("provider_id model_id", Name), ("tokens", Object(&[("input cached_input output", Number)]))]);

const TOTALS: Rule = Object(&[
    ("v turn_count detached_unattributed_tokens", Number),
    ("id parent", Id),
    ("working_dir", Path),
    ("created_at updated_at", Time),
    ("fork_info", Object(&[("root_id parent_id", Id), ("base_turn_count", Number)])),
    (
        "turn_stats",
        Object(&[
            ("turn_id round_count tool_call_count duration_ms total_tokens", Number),
            ("model_usage", ENTRY),
        ]),
    ),
    ("detached_model_usage", ENTRY),
]);

const RESULT: Rule = Text(&[Pattern("^(?:edit|write)_file:"), Errors(ERRORS)]);

const CALL: Rule = Object(&[
    ("id", Id),
    ("name", OneOf("edit_file write_file read_file bash")),
    (
        "args arguments",
        Json(&Object(&[("file_path path", Path), ("old_string new_string content command", Mask)])),
    ),
    ("result", RESULT),
    ("is_error", Flag),
]);

const TRANSCRIPT_LINE: Rule = Object(&[("turn_id", Number), ("ts started_at", Time), ("tools", CALL)]);

const EVENT: Rule = Object(&[
    (
        "kind",
        OneOf(
            "turn_start user_message request_header assistant_message usage tool_started tool_result_logged \
             compacted rewound turn_end",
        ),
    ),
    ("turn round", Number),
    ("model", Name),
    ("usage", Object(&[("prompt completion cached", Number)])),
    ("tool_calls call", CALL),
    ("call_id", Id),
    ("content", RESULT),
    ("is_error", Flag),
]);

const EVENT_LINE: Rule =
    Object(&[("header", Object(&[("inherited", Number)])), ("seq", Number), ("at", Time), ("event", EVENT)]);
