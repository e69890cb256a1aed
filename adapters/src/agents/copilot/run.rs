//! One run of the CLI, from a start or a resume to the totals that it writes at its exit.
//!
//! Older versions have no record of a request. Their replies have only the output, so the totals add the rest.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::COPILOT;
use super::metering::{self, Metered, Rank};
use crate::conversation::At;
use crate::drift::Watched;
use crate::json::{Object, records};
use crate::record::{Count, growth, key};
use crate::{Claim, Context, Cost, Cover, Key, Purpose, Sink, Tokens, ToolCalls, Usage};

records! {
    #[serde(rename_all = "camelCase")]
    pub(super) struct Shutdown<'a> { model_metrics, accounting_snapshot, total_premium_requests }

    #[serde(rename_all = "camelCase")]
    struct Metrics<'a> { usage, total_nano_aiu, requests: Object<Requests<'a>> }

    struct Requests<'a> { count: Count, cost }
}

/// A reply that has no record of its request.
#[derive(Serialize, Deserialize)]
pub(super) struct Reply {
    pub key: Key,
    pub at: At,
    pub turn: Option<i64>,
    pub purpose: Purpose,
    pub model: Option<String>,
    pub output: Option<u64>,
    pub tools: ToolCalls,
}

/// One model's total.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Reading {
    tokens: Tokens,
    requests: Option<u64>,
    premium_thousandths: u32,
    cost: Option<Cost>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Run {
    /// Each request of this run has a record.
    pub is_itemised: bool,
    /// How many records there have been since the last totals.
    records: u64,
    replies: Vec<Reply>,
    /// The replies of the runs since then that wrote none.
    unsettled: Vec<Reply>,
    resumed: Option<i64>,
    last_exit: Option<i64>,
    /// The next totals may include requests that count elsewhere: an older version's runs, or a fork's original.
    has_foreign_past: bool,
    readings: BTreeMap<String, Reading>,
}

impl Run {
    pub fn recorded(&mut self, is_copy: bool) {
        self.has_foreign_past |= is_copy;
        (self.is_itemised, self.records) = (true, self.records.saturating_add(1));
    }

    pub fn replied(&mut self, reply: Reply) {
        // One response can be stored as several messages.
        match self.replies.last_mut().filter(|last| last.key == reply.key) {
            Some(last) => {
                last.output = last.output.max(reply.output);
                last.tools = last.tools.max(reply.tools);
            }
            None => self.replies.push(reply),
        }
    }

    /// The run before it has no totals if it was killed.
    pub fn resume(&mut self, context: &Arc<Context>, millis: i64, sink: &mut Sink) {
        self.flush(context, sink);
        self.unsettled.append(&mut self.replies);
        (self.is_itemised, self.resumed) = (false, Some(millis));
    }

    pub fn flush(&self, context: &Arc<Context>, sink: &mut Sink) {
        self.replies.iter().for_each(|reply| sink.add_usage(reply.claim(context)));
    }

    /// Says whether it had any totals.
    pub fn exit(
        &mut self,
        shutdown: Shutdown,
        id: &str,
        context: &Arc<Context>,
        at: At,
        sink: &mut Sink,
    ) -> bool {
        if shutdown.model_metrics.is_absent() {
            sink.missing_field(at.position, "modelMetrics");
        }
        let metrics: BTreeMap<String, Metrics> = shutdown.model_metrics.members().collect();
        let charges = metrics.values().flat_map(|it| [it.total_nano_aiu, it.requests.or_default().cost]);
        let mut context = Arc::clone(context);
        if charges.chain([shutdown.total_premium_requests]).any(|charge| charge.number() > Some(0.0)) {
            metering::sold_by_github(Arc::make_mut(&mut context));
        }

        let has_snapshot = !shutdown.accounting_snapshot.is_absent();
        let is_cumulative = has_snapshot || self.is_itemised;
        let mut totals = Vec::new();
        for (model, metrics) in &metrics {
            let reading = metrics.reading(at.position, sink);
            let earlier = self.readings.insert(model.clone(), reading);
            totals.push(match is_cumulative || self.carries_on(model, reading, earlier) {
                true => (model, reading.less(earlier.unwrap_or_default()), self.last_exit),
                false => (model, reading, self.resumed),
            });
        }
        // Records leave the totals nothing to add, unless a rewind has removed some.
        let requests = totals.iter().filter_map(|(_, own, _)| own.requests).fold(0, u64::saturating_add);
        let lacks_records = requests > self.records && !self.has_foreign_past;
        if is_cumulative && self.replies.is_empty() && !lacks_records {
            totals.clear();
        }
        self.has_foreign_past = !is_cumulative;
        for (model, own, after) in totals {
            let mut context = Arc::clone(&context);
            Arc::make_mut(&mut context).model = Some(model.clone());
            let cover =
                Cover { after, until: Some(at.time.millis), ..Cover::all_of(metering::scope(&context)) };
            let Reading { tokens, requests, premium_thousandths, cost } = own;
            let usage = Usage { requests, premium_thousandths, cost, ..Usage::total(tokens, cover) };
            sink.add_usage(Claim::new(
                key!(COPILOT.id, "total", id, model),
                &context,
                at.time,
                at.position,
                usage,
            ));
        }

        for reply in std::mem::take(&mut self.replies) {
            let mut claim = reply.claim(&context);
            let in_total = Usage { tokens: Tokens::default(), cost_in_total: true, ..claim.fact };
            // A total cannot take out a reply of no known model, nor the share of its credits that a reply has used.
            // Nothing pairs a reply without an output with its row.
            claim.fact = match reply.model.as_ref().map(|model| metrics.get(model)) {
                None if !metrics.is_empty() => Usage { requests: Some(0), ..in_total },
                Some(Some(_)) if reply.output.is_none() => Usage { requests: Some(0), ..in_total },
                Some(Some(total)) if metering::credits(total.total_nano_aiu.number()).is_some() => in_total,
                _ => claim.fact,
            };
            let rank = Rank::SettledReply as i32;
            sink.add_usage(Claim { rank, revision: revision(Rank::SettledReply), ..claim });
        }
        (self.last_exit, self.records, self.unsettled) = (Some(at.time.millis), 0, Vec::new());
        !metrics.is_empty()
    }

    /// Some versions start from zero at each resume, and some carry on, with nothing to say which.
    fn carries_on(&self, model: &str, reading: Reading, earlier: Option<Reading>) -> bool {
        let count = |replies: &[Reply]| {
            replies.iter().filter(|reply| reply.model.as_ref().is_none_or(|own| own == model)).count() as u64
        };
        let (before, least) = match earlier {
            Some(earlier) => (earlier.requests, earlier.tokens),
            None => (Some(count(&self.unsettled)).filter(|count| *count > 0), Tokens::default()),
        };
        let has_grown = reading.tokens.input >= least.input && reading.tokens.output >= least.output;
        has_grown && before.is_some_and(|before| reading.requests >= Some(before + count(&self.replies)))
    }
}

/// Within one log, a better place supersedes a worse one, however many tool calls that has had.
pub(super) fn revision(rank: Rank) -> i64 {
    (rank as i64) << 48
}

impl Reply {
    fn claim(&self, context: &Arc<Context>) -> Claim<Usage> {
        let context =
            Arc::new(Context { model: self.model.clone(), purpose: self.purpose, ..Context::clone(context) });
        let request = metering::request(Tokens { output: self.output, ..Tokens::default() });
        let usage = Usage { tools: self.tools, scope: Some(metering::scope(&context)), ..request };
        let revision = self.output.unwrap_or(0).cast_signed() + i64::from(self.tools.count);
        let claim = Claim::new(self.key, &context, self.at.time, self.at.position, usage).in_turn(self.turn);
        Claim { rank: Rank::Reply as i32, revision, ..claim }
    }
}

impl Metrics<'_> {
    fn reading(&self, position: u64, sink: &mut Sink) -> Reading {
        Reading {
            tokens: self.usage.object::<Watched<Metered>>().unwrap_or_default().tokens(position, sink),
            requests: sink.expect(position, "requests.count", self.requests.or_default().count).get(),
            premium_thousandths: metering::premium(self.requests.or_default().cost.number()),
            cost: metering::credits(self.total_nano_aiu.number()),
        }
    }
}

impl Reading {
    fn less(self, earlier: Self) -> Self {
        let nano_usd = |reading: Self| reading.cost.map(|cost| cost.nano_usd);
        Self {
            tokens: self.tokens.zip(earlier.tokens, growth),
            requests: growth(self.requests, earlier.requests),
            premium_thousandths: self.premium_thousandths.saturating_sub(earlier.premium_thousandths),
            cost: growth(nano_usd(self), nano_usd(earlier)).map(|nano_usd| Cost { nano_usd, rough: false }),
        }
    }
}
