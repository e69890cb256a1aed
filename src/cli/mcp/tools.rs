//! The tools, and the command that each call stands for.

use anyhow::{Result, bail, ensure};
use clap::builder::PossibleValue;
use clap::{Arg, ArgAction, CommandFactory};
use rmcp::model::{JsonObject, ToolAnnotations};
use serde_json::{Value, json};

use crate::cli::Cli;

const MAX_ARGUMENT_BYTES: usize = 2000;

/// A flag's name, and what an agent is told of it. Its type and its values are the flag's.
type Argument = (&'static str, &'static str);

pub struct Tool {
    pub name: &'static str,
    command: &'static str,
    description: &'static str,
    arguments: &'static [&'static [Argument]],
}

const DATES: &[Argument] = &[
    ("since", "From the start of: 2026-10-06, 2026-10, 2026, today, yesterday, monday"),
    ("until", "To the end of such a date"),
    ("last", "In place of those two: 7d, 4w, 3m, 1y"),
];
const FILTERS: &[Argument] = &[
    ("agent", "Only these agents, such as claude-code"),
    ("model", "Only these models; * matches any text"),
    ("project", "Only these projects, by name or folder"),
    ("branch", "Only these git branches"),
    ("session", "Only these sessions, by the start of an id"),
];
const ROWS: &[Argument] =
    &[("by", "Split the rows by these"), ("sort", "The rows' order"), ("top", "How many rows")];

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "spend",
        command: "monthly",
        description: "Tokens and dollars: a row a month, unless `by` has day, week or session.",
        arguments: &[DATES, ROWS, FILTERS],
    },
    Tool {
        name: "edits",
        command: "edits",
        description: "How often file edits applied, with 95% intervals; by model and tool unless `by` says otherwise.",
        arguments: &[DATES, ROWS, FILTERS],
    },
    Tool {
        name: "budget",
        command: "budget",
        description: "Spend against the user's budgets, or against a limit given here.",
        arguments: &[
            &[
                ("usd", "A limit in dollars"),
                ("tokens", "A limit in tokens"),
                ("period", "What a limit is for"),
            ],
            DATES,
            FILTERS,
        ],
    },
    Tool {
        name: "limits",
        command: "limits",
        description: "How full each window of a subscription is, and when it resets, as last read from the vendor.",
        arguments: &[&[("agent", "Only these agents: claude-code, codex")]],
    },
    Tool {
        name: "explain",
        command: "explain",
        description: "Why a day, week, month or session cost what it did.",
        arguments: &[
            &[("subject", "2026-10-06, 2026-W41, 2026-10, yesterday, or a session's id")],
            ROWS,
            FILTERS,
        ],
    },
];

/// The values of `by` that choose another command for `spend`.
const UNITS: [(&str, &str); 4] =
    [("day", "daily"), ("week", "weekly"), ("month", "monthly"), ("session", "session")];

impl Tool {
    /// Each argument with its flag.
    fn flags(&self) -> Vec<(Argument, Arg)> {
        let cli = Cli::command();
        let flags = || cli.find_subcommand(self.command).into_iter().flat_map(clap::Command::get_arguments);
        let flag = |name| flags().find(|flag| flag.get_long().unwrap_or(flag.get_id().as_str()) == name);
        self.arguments
            .concat()
            .into_iter()
            .filter_map(|argument| Some((argument, flag(argument.0)?.clone())))
            .collect()
    }

    fn choices(&self, flag: &Arg) -> Vec<String> {
        let is_taken = |name: &&str| match self.name {
            "spend" => *name != "tool",
            "explain" => !["tool", "day", "week", "month"].contains(name),
            _ => true,
        };
        flag.get_possible_values()
            .iter()
            .map(PossibleValue::get_name)
            .filter(is_taken)
            .map(str::to_owned)
            .collect()
    }

    pub fn listing(&self) -> rmcp::model::Tool {
        let property = |((name, description), flag): (Argument, Arg)| {
            let mut schema = match (name, self.choices(&flag)) {
                ("usd", _) => json!({"type": "number"}),
                ("top" | "tokens", _) => json!({"type": "integer"}),
                (_, choices) if choices.is_empty() => json!({"type": "string"}),
                (_, choices) => json!({"type": "string", "enum": choices}),
            };
            if matches!(flag.get_action(), ArgAction::Append) {
                schema = json!({"type": "array", "items": schema});
            }
            schema["description"] = description.into();
            (name, schema)
        };
        let properties: Value = self.flags().into_iter().map(property).collect();
        let input = json!({"type": "object", "properties": properties, "additionalProperties": false});
        let output = json!({"type": "object", "required": ["schema", "report", "rows"], "properties": {
            "schema": {"type": "integer"}, "report": {"type": "string"}, "rows": {"type": "array", "items": {"type": "object"}}}});
        rmcp::model::Tool::new(self.name, self.description, rmcp::model::object(input))
            .with_raw_output_schema(rmcp::model::object(output).into())
            .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
    }

    /// No value can become a flag: each is joined to its own, or follows `--`.
    pub fn command_line(&self, arguments: &JsonObject) -> Result<Vec<String>> {
        let flags = self.flags();
        let (mut words, mut positional) = (Vec::new(), vec!["--".to_owned()]);
        for (name, value) in arguments {
            let Some((_, flag)) = flags.iter().find(|((own, _), _)| own == name) else {
                let names: Vec<_> = flags.iter().map(|((name, _), _)| *name).collect();
                bail!("{} has no argument `{name:.40}`; it takes {}", self.name, names.join(", "));
            };
            let choices = self.choices(flag);
            for text in texts(name, value)? {
                ensure!(
                    choices.is_empty() || choices.contains(&text),
                    "`{name}` cannot be `{text:.40}`; it takes {}",
                    choices.join(", ")
                );
                if flag.is_positional() {
                    positional.push(text)
                } else {
                    words.push(format!("--{name}={text}"))
                }
            }
        }
        let has_subject = positional.len() > 1 || arguments.contains_key("session");
        ensure!(
            self.name != "explain" || has_subject,
            "explain needs a `subject`: a date, or a session's id"
        );

        let mut command = self.command;
        let place_of =
            |(unit, command)| Some((words.iter().position(|word| *word == format!("--by={unit}"))?, command));
        if let Some((place, own)) = UNITS.into_iter().find_map(place_of).filter(|_| self.name == "spend") {
            words.remove(place);
            command = own;
        }
        Ok([env!("CARGO_PKG_NAME"), command]
            .map(str::to_owned)
            .into_iter()
            .chain(words)
            .chain(positional)
            .collect())
    }

    /// In a message of the command line's, calls each flag by its argument's name.
    pub fn in_own_words(&self, message: &str) -> String {
        let rename = |message: String, (name, _): Argument| message.replace(&format!("--{name}"), name);
        self.arguments.concat().into_iter().fold(message.to_owned(), rename)
    }
}

/// Models give one value for a list, and null or nothing for what they leave out.
fn texts(name: &str, value: &Value) -> Result<Vec<String>> {
    ensure!(value.to_string().len() <= MAX_ARGUMENT_BYTES, "`{name}` is over {MAX_ARGUMENT_BYTES} bytes");
    let mut texts = Vec::new();
    for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
        match item {
            Value::String(text) if name == "by" => {
                texts.extend(text.split(',').map(|by| by.trim().to_owned()))
            }
            Value::String(text) => texts.push(text.clone()),
            Value::Number(number) => texts.push(number.to_string()),
            Value::Null => {}
            _ => bail!("`{name}` takes text or a number"),
        }
    }
    texts.retain(|text| !text.is_empty());
    Ok(texts)
}
