//! The `Tokens: … Cost: …` report, which is all that the two logs have in common.

use serde::{Deserialize, Serialize};

use crate::Twin;
use crate::record::tag;

/// The history dates a request only by its launch, in an unknown zone, and a launch can last weeks.
const WITHIN_MILLIS: u64 = 30 * 24 * 3600 * 1000;

/// Its figures are rounded, and spelled as Aider prints them.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Report {
    sent: String,
    received: String,
    pub has_cache_write: bool,
    pub has_cache_hit: bool,
    /// The dollars of the request, and of the launch so far.
    costs: Option<(String, String)>,
}

impl Report {
    /// What Aider printed for these exact figures.
    pub fn printed_for(sent: u64, received: u64, usd: f64, usd_so_far: f64) -> Self {
        Self {
            sent: print_tokens(sent),
            received: print_tokens(received),
            costs: (usd > 0.0).then(|| (print_dollars(usd), print_dollars(usd_so_far))),
            ..Self::default()
        }
    }

    /// Parses what follows `Tokens: `.
    pub fn parse(text: &str) -> Option<Self> {
        let (counts, costs) = text.split_once(" received.")?;
        let (sent, rest) = counts.split_once(" sent, ")?;
        let (cache, received) = rest.rsplit_once(", ").unwrap_or(("", rest));
        let is_count = |count: &str| is_number(count.strip_suffix('k').unwrap_or(count));
        let mut report = (is_count(sent) && is_count(received)).then(|| Self {
            sent: sent.to_owned(),
            received: received.to_owned(),
            has_cache_write: cache.contains(" cache write"),
            has_cache_hit: cache.contains(" cache hit"),
            costs: None,
        })?;
        report.take_costs(costs.trim_start());
        Some(report)
    }

    pub fn take_costs(&mut self, text: &str) {
        let parse = || text.strip_prefix("Cost: $")?.strip_suffix(" session.")?.split_once(" message, $");
        let costs = parse().filter(|(usd, so_far)| is_number(usd) && is_number(so_far) && *usd != "0.00");
        self.costs = costs.map(|(usd, so_far)| (usd.to_owned(), so_far.to_owned()));
    }

    pub fn usd(&self) -> Option<f64> {
        self.costs.as_ref()?.0.parse().ok()
    }

    pub fn twin(&self) -> Twin {
        let (usd, so_far) = self.costs.clone().unwrap_or_default();
        let fingerprint = tag!("aider", self.sent, self.received, usd, so_far);
        Twin { fingerprint, within_millis: WITHIN_MILLIS, witness: None }
    }
}

fn is_number(text: &str) -> bool {
    (1..20).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

fn print_tokens(count: u64) -> String {
    let thousands = count as f64 / 1000.0;
    match count {
        0..1000 => count.to_string(),
        1000..10_000 => format!("{thousands:.1}k"),
        _ => format!("{}k", thousands.round_ties_even()),
    }
}

/// Cents, or two significant digits of less than a cent.
fn print_dollars(usd: f64) -> String {
    let decimals = if usd > 0.0 && usd < 0.01 { 2 + (-usd.log10()) as usize } else { 2 };
    format!("{usd:.decimals$}")
}

#[test]
fn figures_are_rounded_as_python_rounds_them() {
    let counts = [999, 1000, 1250, 1350, 9999, 10_500, 11_500].map(print_tokens);
    assert_eq!(counts, ["999", "1.0k", "1.2k", "1.4k", "10.0k", "10k", "12k"]);
    let dollars = [0.125, 0.01, 0.00999, 0.00465, 0.001, 0.000_123].map(print_dollars);
    assert_eq!(dollars, ["0.12", "0.01", "0.0100", "0.0046", "0.00100", "0.00012"]);
}
