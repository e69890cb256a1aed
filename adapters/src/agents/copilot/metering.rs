//! The counts and charges of the CLI, which has each request in up to four places.

use serde::de::IgnoredAny;

use super::COPILOT;
use crate::drift::Watched;
use crate::json::{Object, records};
use crate::record::{Count, Counts, InputCount, tag};
use crate::{Billing, Context, Cost, Sink, Tokens, Twin, Usage};

/// How well a place knows a request, from the worst.
#[derive(Clone, Copy)]
pub(super) enum Rank {
    /// A reply with at most its output.
    Reply,
    /// The same, once the total of its run is known.
    SettledReply,
    Row,
    Record,
}

/// A row is written within a second of its event, but for a compaction's, which waits for the summary to be saved.
const TWIN_WINDOW_MILLIS: u64 = 60_000;

/// A credit is 10^9 of the stored unit, and a cent.
const USD_PER_NANO_AIU: f64 = 1e-11;

records! {
    /// Of a request, a compaction or a model's total.
    #[serde(rename_all = "camelCase")]
    pub(super) struct Metered<'a> {
        model, api_call_id, provider_type, is_byok, total_nano_aiu, initiator, cost,
        copilot_usage: Object<Charge<'a>>,
        #[serde(alias = "input")] input_tokens: Count,
        #[serde(alias = "output")] output_tokens: Count,
        #[serde(alias = "cachedInput")] cache_read_tokens: Count,
        cache_write_tokens: Count, reasoning_tokens: Count,
        tool_token_count: IgnoredAny,
    }

    #[serde(rename_all = "camelCase")]
    pub(super) struct Charge<'a> { #[serde(alias = "total_nano_aiu")] total_nano_aiu }

    /// Of a request beside the conversation, as the API gave it.
    pub(super) struct Response<'a> {
        prompt_tokens: Count, completion_tokens: Count, prompt_tokens_details, completion_tokens_details,
    }
}

#[derive(Default, serde::Deserialize)]
#[serde(default)]
struct Details {
    cached_tokens: Count,
    cache_creation_tokens: Count,
    reasoning_tokens: Count,
}

impl Watched<Metered<'_>> {
    pub fn tokens(&self, position: u64, sink: &mut Sink) -> Tokens {
        let counts = Counts {
            input: InputCount::WithCache(sink.expect(position, "inputTokens", self.input_tokens)),
            cache_read: self.cache_read_tokens,
            cache_write: self.cache_write_tokens,
            output: sink.expect(position, "outputTokens", self.output_tokens),
            reasoning: self.reasoning_tokens,
            ..Counts::default()
        };
        sink.tokens_beside(position, counts.zeros_are_defaults(), self.stranger)
    }

    pub fn request(&self, position: u64, sink: &mut Sink) -> Usage {
        let nano_aiu =
            self.total_nano_aiu.number().or(self.copilot_usage.or_default().total_nano_aiu.number());
        Usage {
            cost: credits(nano_aiu),
            premium_thousandths: premium_of_request(self.initiator.text().as_deref(), self.cost.number()),
            ..request(self.tokens(position, sink))
        }
    }
}

impl Watched<Response<'_>> {
    pub fn tokens(&self, position: u64, sink: &mut Sink) -> Tokens {
        let [input, output]: [Watched<Details>; 2] =
            [self.prompt_tokens_details, self.completion_tokens_details]
                .map(|it| it.object().unwrap_or_default());
        let counts = Counts {
            input: InputCount::WithCache(sink.expect(position, "prompt_tokens", self.prompt_tokens)),
            cache_read: input.cached_tokens,
            cache_write: input.cache_creation_tokens,
            output: sink.expect(position, "completion_tokens", self.completion_tokens),
            reasoning: output.reasoning_tokens,
            ..Counts::default()
        };
        sink.tokens_beside(position, counts.zeros_are_defaults(), self.stranger | input.stranger)
    }
}

/// The table has no ids, and older logs have only the output, so that is what pairs a row with its event.
pub(super) fn request(tokens: Tokens) -> Usage {
    let twin = |output| Twin {
        fingerprint: tag!(COPILOT.id, output),
        within_millis: TWIN_WINDOW_MILLIS,
        witness: None,
    };
    Usage { twin: tokens.output.or(tokens.input.map(|_| 0)).map(twin), ..Usage::request(tokens) }
}

/// With the user's own key the charge is 0, which says nothing of the cost.
pub(super) fn credits(nano_aiu: Option<f64>) -> Option<Cost> {
    Cost::from_usd(nano_aiu? * USD_PER_NANO_AIU).filter(Cost::is_positive)
}

pub(super) fn premium(requests: Option<f64>) -> u32 {
    (requests.unwrap_or(0.0) * 1e3).round() as u32
}

/// Every request has its model's multiplier, but only one that the user began is a premium request.
pub(super) fn premium_of_request(initiator: Option<&str>, multiplier: Option<f64>) -> u32 {
    premium(multiplier.filter(|_| initiator == Some("user")))
}

/// What a model's totals cover.
pub(super) fn scope(context: &Context) -> i64 {
    tag!(COPILOT.id, context.session, context.model.as_deref().unwrap_or_default())
}

pub(super) fn sold_by_github(context: &mut Context) {
    (context.provider, context.billing) = (Some("github-copilot".to_owned()), Some(Billing::Subscription));
}
