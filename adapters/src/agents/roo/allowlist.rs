//! What a fixture keeps of Roo's and Kilo's tasks.

use super::edits::{ERRORS, OUTCOMES, PARTLY, READ_CUT};
use crate::Keep::{Errors, Pattern, Phrases};
use crate::Rule::{Either, Flag, Id, Json, Mask, Number, Object, OneOf, Path, Text, Time, With};
use crate::allowlist::PATCH;
use crate::{Allowlist, Content, Rule};

pub(super) static ALLOWLIST: Allowlist = Allowlist {
    files: &[
        ("ui_messages.json", Content::Document(RECORD)),
        ("claude_messages.json", Content::Document(RECORD)),
        ("api_conversation_history.json", Content::Document(MESSAGE)),
        ("history_item.json", Content::Document(HISTORY_ITEM)),
        ("_index.json", Content::Document(Object(&[("entries", HISTORY_ITEM)]))),
    ],
    extras: &[],
    words: "",
};

const HISTORY_ITEM: Rule = Object(&[("id parentTaskId", Id), ("workspace", Path)]);

const FIGURES: Rule = Object(&[
    ("apiProtocol", OneOf("anthropic openai")),
    ("tokensIn tokensOut cacheReads cacheWrites cost", Number),
    ("usageMissing", Flag),
    ("cancelReason inferenceProvider", Mask),
]);

const RECORD: Rule = Object(&[
    ("ts", Time),
    ("type", OneOf("say ask")),
    (
        "say ask",
        OneOf(
            "text user_feedback api_req_started api_req_finished api_req_deleted condense_context \
             sliding_window_truncation tool command use_mcp_server browser_action_launch",
        ),
    ),
    ("partial", Flag),
    ("contextCondense", Object(&[("cost", Number)])),
    ("say=api_req_started say=api_req_finished say=api_req_deleted", With(&[("text", Json(&FIGURES))])),
    ("ask=tool ask=command ask=use_mcp_server ask=browser_action_launch", With(&[("text", Mask)])),
]);

const TEXT: Rule = Text(&[
    Pattern(r"<environment_details>"),
    Pattern(r"<model>(?<name>[^<\r\n]+)</model>"),
    Pattern(r"# Current Work(?:space|ing) Directory \((?<path>.*)\)"),
    Pattern(
        r"^\[(?:apply_diff|write_to_file|edit|search_and_replace|search_replace|edit_file|apply_patch|insert_content|fast_edit_file|read_file)(?: for (?:'(?<path>.*)'(?<drop_more>.*)|(?<drop>.*)))?\] Result:",
    ),
    Errors(OUTCOMES),
    Errors(ERRORS),
    Phrases(&READ_CUT),
    Phrases(&[PARTLY]),
    Pattern(r#""(?:operation|status|type)": ?"(?:created|modified|denied|error|access_denied)""#),
]);

const ARGUMENTS: Rule = Object(&[
    ("path file_path target_file", Path),
    ("files", Object(&[("path", Path)])),
    ("patch", Text(&[PATCH])),
    ("diff old_string new_string command", Mask),
]);

const BLOCK: Rule = Object(&[
    ("type", OneOf("text tool_use tool_result")),
    ("id tool_use_id", Id),
    (
        "name",
        OneOf(
            "apply_diff write_to_file edit search_and_replace search_replace edit_file apply_patch \
             insert_content fast_edit_file read_file",
        ),
    ),
    ("input", ARGUMENTS),
    ("text", TEXT),
    ("content", Either(&[TEXT, Object(&[("text", TEXT)])])),
]);

const MESSAGE: Rule =
    Object(&[("role", OneOf("user assistant")), ("ts", Time), ("content", Either(&[TEXT, BLOCK]))]);
