//! `api_conversation_history.json`: the only place that names the model.

use serde::Deserialize;

use crate::ToolCalls;
use crate::json::Raw;

const ENVIRONMENT: &str = "<environment_details>";
const FOLDER_HEADINGS: [&str; 2] = ["# Current Workspace Directory (", "# Current Working Directory ("];

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Message<'a> {
    pub role: Raw<'a>,
    pub ts: Raw<'a>,
    pub content: Raw<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound = "'de: 'a")]
pub(super) struct Block<'a> {
    #[serde(rename = "type")]
    pub kind: Raw<'a>,
    pub text: Raw<'a>,
    pub id: Raw<'a>,
    pub name: Raw<'a>,
    pub input: Raw<'a>,
    pub tool_use_id: Raw<'a>,
    pub content: Raw<'a>,
}

/// The text of a `content`, which is a string or a list of blocks.
pub(super) fn text_of(content: Raw) -> String {
    let blocks =
        || content.objects::<Block>().filter_map(|block| block.text.text()).collect::<Vec<_>>().join("\n");
    content.string().unwrap_or_else(blocks)
}

#[derive(Default)]
pub(super) struct Conversation {
    pub project: Option<String>,
    /// Both in order of time.
    models: Vec<(i64, String)>,
    native_calls: Vec<(i64, ToolCalls)>,
}

impl Conversation {
    pub fn new(messages: &[Message]) -> Self {
        let mut conversation = Self::default();
        for message in messages {
            if message.role.is("user") {
                conversation.read_environment(message);
            } else if message.content.json().contains("\"tool_use\"") {
                let mut tools = ToolCalls::default();
                for call in message.content.objects::<Block>().filter(|block| block.kind.is("tool_use")) {
                    tools.add(call.name.json(), call.input.json());
                }
                conversation.native_calls.extend(message.ts.millis().map(|millis| (millis, tools)));
            }
        }
        conversation.models.sort();
        conversation.native_calls.sort();
        conversation
    }

    /// The block comes last in a message. What precedes it may quote files that have the same tags.
    fn read_environment(&mut self, message: &Message) {
        let Some(start) = message.content.json().rfind(ENVIRONMENT) else { return };
        let escaped = &message.content.json()[start..];
        let model = escaped.rsplit_once("<model>").and_then(|(_, rest)| Some(rest.split_once("</model>")?.0));
        let model = model.filter(|model| !model.is_empty() && !model.contains('\\'));
        self.models.extend(message.ts.millis().zip(model.map(str::to_owned)));
        if self.project.is_none() && FOLDER_HEADINGS.iter().any(|heading| escaped.contains(heading)) {
            let text = text_of(message.content);
            let environment = text.rsplit_once(ENVIRONMENT).unwrap_or_default().1;
            let heading =
                FOLDER_HEADINGS.iter().find_map(|heading| environment.rsplit_once(heading)?.1.lines().next());
            self.project = heading.and_then(|heading| Some(heading.rsplit_once(')')?.0.to_owned()));
        }
    }

    /// A request and its user message are written within moments of each other, in either order.
    pub fn model_nearest(&self, millis: i64) -> Option<&str> {
        let next = self.models.partition_point(|(time, _)| *time < millis);
        let around = self.models.iter().skip(next.saturating_sub(1)).take(2);
        around.min_by_key(|(time, _)| time.abs_diff(millis)).map(|(_, model)| model.as_str())
    }

    /// The model that had last been asked at `millis`.
    pub fn model_before(&self, millis: i64) -> Option<&str> {
        let last = self.models.partition_point(|(time, _)| *time <= millis).checked_sub(1)?;
        Some(&self.models.get(last)?.1)
    }

    /// The calls of the reply that was saved between two times, unless it wrote them as XML.
    pub fn calls_between(&self, start: i64, end: i64) -> Option<ToolCalls> {
        let first = self.native_calls.partition_point(|(time, _)| *time < start);
        self.native_calls.get(first).filter(|(time, _)| *time < end).map(|(_, tools)| *tools)
    }
}
