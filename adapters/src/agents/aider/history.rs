//! `.aider.chat.history.md`. Aider's own lines start with `> ` and the user's with `#### `, and
//! both end in two spaces, which sets them apart from a reply's quotations and headings.

use std::sync::Arc;

use chrono::NaiveDateTime;
use serde::{Deserialize, Serialize};

use super::banner::Banner;
use super::outcome::Attempt;
use super::report::Report;
use super::{AIDER, allowlist};
use crate::input::{Input, Line, LineError, LogParser};
use crate::record::key;
use crate::{
    Adapter, Allowlist, Candidate, Claim, Context, Cost, Format, Home, ReadError, Root, Sink, Source,
    Storage, Time, Tokens, Trust, Usage,
};

const FILE: &str = ".aider.chat.history.md";
const HEADING: &str = "# aider chat started at ";
const LINE_END: &str = "  ";

pub(super) struct History;

impl Adapter for History {
    fn format(&self) -> &'static Format {
        static FORMAT: Format =
            Format { agent: &AIDER, view: "aider-history", parser: 1, storage: Storage::Log, unit: "line" };
        &FORMAT
    }

    fn roots(&self, home: &Home) -> Vec<Root> {
        super::roots(home, FILE, "AIDER_CHAT_HISTORY_FILE", "chat-history-file")
    }

    fn recognise(&self, file: &Candidate) -> Option<Source> {
        let name = file.name();
        let is_likely = file.is_named() || name.ends_with(".md");
        let has_heading = |head: &str| head.trim_start().starts_with(HEADING);
        (name == FILE || (is_likely && file.opens_like(has_heading))).then(|| Source::of(file))
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), ReadError> {
        // Only under its own name does the file lie in its project.
        let folder =
            Some(&input.source().path).filter(|path| path.ends_with(FILE)).and_then(|path| path.parent());
        let project = folder.map(|folder| folder.to_string_lossy().into_owned());
        input.read_log(sink, || Parser { project, ..Parser::default() })
    }

    fn allowlist(&self) -> &'static Allowlist {
        &allowlist::HISTORY
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Parser {
    project: Option<String>,
    launch: Launch,
}

#[derive(Default, Serialize, Deserialize)]
struct Launch {
    /// Its local time, read as UTC: no zone is stored.
    millis: Option<i64>,
    banner: Banner,
    turns: i64,
    requests: u64,
    last_prompt_line: Option<u64>,
    /// Inside an output of several lines, of which only the first is marked.
    in_output: bool,
    /// A report whose costs are on the next line.
    unfinished: Option<(Report, u64)>,
    reply: Option<Reply>,
}

/// The latest reply, for as long as Aider may say more about its edits.
#[derive(Serialize, Deserialize)]
struct Reply {
    claim: Claim<()>,
    edit_format: Option<String>,
    attempt: Attempt,
}

impl LogParser for Parser {
    fn line(&mut self, line: Line, sink: &mut Sink) -> Result<(), LineError> {
        let whole = String::from_utf8_lossy(line.bytes);
        let (text, is_ended) = whole.strip_suffix(LINE_END).map_or((&*whole, false), |text| (text, true));
        if let Some(millis) = launch_time(text) {
            self.flush(sink);
            self.launch = Launch { millis: Some(millis), ..Launch::default() };
            return Ok(());
        }
        if let Some((mut report, position)) = self.launch.unfinished.take() {
            report.take_costs(text);
            // A line that is still being written is read again, and would give another fingerprint.
            if is_ended || !("Cost: ".starts_with(text) || text.starts_with("Cost: ")) {
                self.request(&report, position, sink);
            }
        }
        if self.launch.banner.version.is_none() && self.launch.turns == 0 {
            self.launch.banner.opening_line(text);
        }
        if let Some(output) = text.strip_prefix("> ").or((text == ">").then_some("")) {
            self.output(output, is_ended, line.number, sink);
        } else if let Some(prompt) = text.strip_prefix("#### ").filter(|_| is_ended) {
            self.launch.prompt(prompt, line.number, sink);
        } else {
            self.launch.other_line(text, is_ended, sink);
        }
        Ok(())
    }

    fn flush(&mut self, sink: &mut Sink) {
        self.launch.report_edit(sink);
    }
}

fn launch_time(line: &str) -> Option<i64> {
    let local = NaiveDateTime::parse_from_str(line.strip_prefix(HEADING)?, "%Y-%m-%d %H:%M:%S").ok()?;
    Some(local.and_utc().timestamp_millis())
}

impl Parser {
    fn output(&mut self, text: &str, is_ended: bool, position: u64, sink: &mut Sink) {
        self.launch.in_output = !is_ended;
        if let Some(figures) = text.strip_prefix("Tokens: ") {
            match Report::parse(figures) {
                Some(report) if is_ended => self.request(&report, position, sink),
                Some(report) if report.has_cache_hit && report.has_cache_write && report.usd().is_none() => {
                    self.launch.unfinished = Some((report, position));
                }
                None if is_ended && figures.starts_with(|first: char| first.is_ascii_digit()) => {
                    sink.diagnose(
                        position,
                        "bad_line",
                        "the token report has an unknown form, so it was passed over",
                    );
                }
                _ => {}
            }
            return;
        }
        if is_ended {
            self.launch.banner.output(text);
        }
        match &mut self.launch.reply {
            Some(reply) if is_ended => reply.attempt.output(text),
            Some(reply) => reply.attempt.detail(text),
            None => {}
        }
    }

    fn request(&mut self, report: &Report, position: u64, sink: &mut Sink) {
        let launch = &mut self.launch;
        launch.end_reply(sink);
        launch.requests += 1;
        let coder = launch.banner.replied();
        let started = launch.millis.and_then(chrono::DateTime::from_timestamp_millis);
        let session = started.map_or("undated".to_owned(), |time| time.format("%Y%m%d-%H%M%S").to_string());
        let context = Arc::new(Context {
            session_started: launch.millis,
            writer_version: launch.banner.version.clone(),
            project: self.project.clone(),
            model: coder.model,
            ..Context::new(AIDER.id, session)
        });
        let twin = report.twin();
        let usage = Usage {
            cost: report.usd().and_then(Cost::from_usd).map(|cost| Cost { rough: true, ..cost }),
            twin: Some(twin),
            // Only the provider's own usage has cache counts, and Aider adds its writes in twice.
            trust: match (report.has_cache_write, report.has_cache_hit || launch.banner.is_unstreamed) {
                (true, _) => Trust::VouchesForOutput,
                (false, true) => Trust::Vouches,
                (false, false) => Trust::Sound,
            },
            ..Usage::request(Tokens::default())
        };
        let key = key!("aider", "history", context.session, launch.requests, twin.fingerprint);
        let time = launch.millis.map_or(sink.file_time(), Time::approximate);
        let turn = launch.millis.map(|millis| millis + launch.turns);
        sink.add_usage(Claim::new(key, &context, time, position, usage).in_turn(turn));
        let claim = Claim::new(key, &context, time, position, ()).in_turn(turn);
        launch.reply = Some(Reply { claim, edit_format: coder.edit_format, attempt: Attempt::default() });
    }
}

impl Launch {
    fn prompt(&mut self, text: &str, line: u64, sink: &mut Sink) {
        self.end_reply(sink);
        self.in_output = false;
        if self.last_prompt_line.replace(line) != Some(line - 1) {
            self.turns += i64::from(self.banner.prompt(text));
        }
    }

    /// The rest of an output, or a reply.
    fn other_line(&mut self, text: &str, is_ended: bool, sink: &mut Sink) {
        match &mut self.reply {
            // An explanation quotes the user's code, whose lines can end in anything.
            Some(reply) if self.in_output || reply.attempt.has_failed() => reply.attempt.detail(text),
            _ => self.end_reply(sink),
        }
        self.in_output &= !is_ended;
    }

    fn end_reply(&mut self, sink: &mut Sink) {
        self.report_edit(sink);
        self.reply = None;
    }

    fn report_edit(&self, sink: &mut Sink) {
        let Some(Reply { claim, edit_format, attempt }) = &self.reply else { return };
        if let Some(edit) = attempt.edit(edit_format.as_deref().unwrap_or("unknown")) {
            let edit = Claim::new(claim.key, &claim.context, claim.time, claim.position, edit);
            sink.add_edit(Claim { revision: attempt.revision, ..edit.in_turn(claim.turn) });
        }
    }
}
