//! `tasks/<id>/ui_messages.json`, which legacy Cline handed down to Roo Code and Kilo Code.

use serde::Deserialize;

use crate::input::Input;
use crate::json::{Object, Raw};
use crate::record::{Count, Counts, InputCount};
use crate::{Candidate, Claim, Cost, Cover, ReadError, Sink, Usage};

pub(super) fn is_named(file: &Candidate) -> bool {
    matches!(&*file.name(), "ui_messages.json" | "claude_messages.json")
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Record<'a> {
    ts: Raw<'a>,
    pub say: Raw<'a>,
    pub ask: Raw<'a>,
    pub text: Raw<'a>,
    pub partial: Raw<'a>,
    /// Cline's only, like the next.
    pub model_info: Object<ModelInfo<'a>>,
    pub conversation_history_deleted_range: Raw<'a>,
    /// Roo's and Kilo's only.
    pub context_condense: Raw<'a>,
    #[serde(skip)]
    pub millis: i64,
    #[serde(skip)]
    pub position: u64,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct ModelInfo<'a> {
    pub provider_id: Raw<'a>,
    pub model_id: Raw<'a>,
}

/// The task's records, less those without a time, which are reported.
pub(super) fn records<'a>(input: &Input<'a>, sink: &mut Sink) -> Result<Vec<Record<'a>>, ReadError> {
    let records: Vec<Object<Record>> = input.document()?;
    let known = |record: &Record| !record.say.is_absent() || !record.ask.is_absent();
    if !records.is_empty() && !records.iter().any(|record| record.0.as_ref().is_some_and(known)) {
        return Err(ReadError::UnknownSchema("no record has `say` or `ask`".into()));
    }
    let dated = |(position, record): (u64, Object<Record<'a>>)| {
        let record =
            record.0.and_then(|record| Some(Record { millis: record.ts.millis()?, position, ..record }));
        if record.is_none() {
            sink.diagnose(position, "bad_record", "the record has no `ts`, so it was passed over");
        }
        record
    };
    Ok((1..).zip(records).filter_map(dated).collect())
}

/// The `text` of a record that holds usage.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound = "'de: 'a")]
pub(super) struct Figures<'a> {
    pub request: Raw<'a>,
    pub api_protocol: Raw<'a>,
    pub tokens_in: Count,
    pub tokens_out: Count,
    cache_reads: Count,
    pub cache_writes: Count,
    cost: Raw<'a>,
    cancel_reason: Raw<'a>,
}

impl<'a> Figures<'a> {
    pub fn parse(text: &'a str, position: u64, sink: &mut Sink) -> Option<Self> {
        let figures = serde_json::from_str(text).ok();
        if figures.is_none() {
            sink.diagnose(position, "bad_record", "its `text` is not JSON, so its usage is unknown");
        }
        figures
    }

    /// A cache above the input proves that the input leaves it out.
    pub fn must_exclude_cache(&self) -> bool {
        let cached = self.cache_reads.or_zero() + self.cache_writes.or_zero();
        self.tokens_in.get().zip(cached.get()).is_some_and(|(input, cached)| input < cached)
    }

    pub fn counts(&self, includes_cache: bool) -> Counts {
        Counts {
            input: if includes_cache && !self.must_exclude_cache() {
                InputCount::WithCache(self.tokens_in)
            } else {
                InputCount::WithoutCache(self.tokens_in)
            },
            cache_read: self.cache_reads,
            cache_write: self.cache_writes,
            output: self.tokens_out,
            ..Counts::default()
        }
    }

    /// As one request, given what its counts mean.
    pub fn usage(&self, counts: Counts, position: u64, sink: &mut Sink) -> Usage {
        match (self.tokens_in, self.tokens_out) {
            (Count::Unknown, Count::Known(_)) => sink.missing_field(position, "tokensIn"),
            (Count::Known(_), Count::Unknown) => sink.missing_field(position, "tokensOut"),
            _ => {}
        }
        let tokens = sink.tokens(position, counts.zeros_are_defaults());
        Usage {
            cost: sink.cost(position, self.cost).filter(Cost::is_positive),
            lower_bound: !self.cancel_reason.is_absent() && !tokens.is_unknown(),
            ..Usage::request(tokens)
        }
    }
}

/// The sum that a checkpoint restore leaves of the records that it removed. They lay between the
/// last record that survives and the restore.
pub(super) fn restored(sum: Usage, scope: i64, survivor_millis: Option<i64>, restore_millis: i64) -> Usage {
    let cover = Cover { scope, after: survivor_millis, until: Some(restore_millis), judged_by_output: true };
    Usage { cost: sum.cost, ..Usage::total(sum.tokens, cover) }
}

/// A request is written without counts, which then grow as its reply streams in.
pub(super) fn add_request(request: Claim<Usage>, sink: &mut Sink) {
    let revision = request.fact.tokens.total().map_or(0, |total| total.cast_signed() + 1);
    sink.add_usage(Claim { revision, ..request });
}

/// Only the last request can still be waiting for its counts.
pub(super) fn expect_usage(sink: &mut Sink) {
    if sink.usage.len() > 1 && sink.usage.iter().all(|claim| claim.fact.tokens.is_unknown()) {
        sink.no_usage();
    }
}

/// The tool and the first path in `[replace_in_file for 'a.py'] Result:`, which heads the result of
/// a call written as XML.
pub(super) fn result_header(line: &str) -> Option<(&str, Option<&str>)> {
    let call = line.strip_prefix('[')?.strip_suffix("] Result:")?;
    let (tool, subject) = call.split_once(" for ").unwrap_or((call, ""));
    Some((tool, subject.strip_prefix('\'').and_then(|rest| Some(rest.rsplit_once('\'')?.0))))
}
