//! Expected amounts are worked out from the providers' published rates.

use tokledger_adapters::{Cost, Time, Tokens};

use super::Basis::{Computed, Estimated, Recorded};
use super::*;

const OCTOBER_20: &str = "2026-10-20T12:00:00Z";

/// A request with every bucket known.
fn request(
    provider: &str,
    model: &str,
    time: &str,
    [uncached, read, write, output]: [u64; 4],
) -> Claim<Usage> {
    let context = Context {
        provider: (!provider.is_empty()).then(|| provider.into()),
        model: Some(model.into()),
        ..Context::new("agent", "session")
    };
    let tokens = Tokens {
        input: Some(uncached + read + write),
        cache_read: Some(read),
        cache_write: Some(write),
        output: Some(output),
        ..Tokens::default()
    };
    let millis = chrono::DateTime::parse_from_rfc3339(time).unwrap().timestamp_millis();
    Claim::new(Key::of(&[]), &Arc::new(context), Time::exact(millis), 1, Usage::request(tokens))
}

fn priced_with(config: &str, only: Option<CostSource>, claim: &Claim<Usage>) -> Option<(f64, Basis)> {
    let price = Pricer::new(&Config::parse(config).unwrap(), only).price(claim)?;
    Some((price.nano_usd as f64 / 1e9, price.basis))
}

fn priced(claim: &Claim<Usage>) -> Option<(f64, Basis)> {
    priced_with("", None, claim)
}

/// The price of 100,000 tokens of plain input: a tenth of the rate.
fn input_price(provider: &str, model: &str) -> Option<f64> {
    priced(&request(provider, model, OCTOBER_20, [100_000, 0, 0, 0])).map(|(usd, _)| usd)
}

#[test]
fn one_hour_writes_cost_double() {
    let mut claim = request("anthropic", "claude-sonnet-4-5", OCTOBER_20, [0, 0, 100_000, 0]);
    assert_eq!(priced(&claim), Some((0.375, Computed)));
    claim.fact.tokens.cache_write_1h = Some(60_000);
    assert_eq!(priced(&claim), Some((0.51, Computed)));
}

#[test]
fn a_long_request_takes_the_upper_tier_whole_but_a_sum_does_not() {
    let at_limit = request("openai", "gpt-5.4", OCTOBER_20, [267_000, 5_000, 0, 1_000]);
    assert_eq!(priced(&at_limit), Some((0.68375, Computed)));
    let mut over = request("openai", "gpt-5.4", OCTOBER_20, [270_000, 5_000, 0, 1_000]);
    assert_eq!(priced(&over), Some((1.375, Computed)));
    over.fact.summed = true;
    assert_eq!(priced(&over), Some((0.69125, Computed)));
    assert_eq!(priced(&request("openai", "gpt-5", OCTOBER_20, [300_000, 0, 0, 0])), Some((0.375, Computed)));
}

#[test]
fn a_service_tier_has_its_own_rate_or_is_an_estimate() {
    let on_tier = |provider, model, time, tier: &str| {
        let mut claim = request(provider, model, time, [100_000, 0, 0, 0]);
        Arc::make_mut(&mut claim.context).service_tier = Some(tier.into());
        priced(&claim)
    };
    assert_eq!(on_tier("openai", "gpt-5", OCTOBER_20, "priority"), Some((0.25, Computed)));
    assert_eq!(on_tier("openai", "gpt-5", "2026-10-01T00:00:00Z", "priority"), Some((0.125, Estimated)));
    assert_eq!(on_tier("anthropic", "claude-opus-4-6", OCTOBER_20, "fast"), Some((0.5, Estimated)));
}

#[test]
fn spellings_follow_explicit_rules() {
    for (provider, model, usd) in [
        ("", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.33),
        ("bedrock", "global.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.3),
        ("vertex", "claude-sonnet-4-5@20250929", 0.3),
        ("", "claude-sonnet-4-5@20250929", 0.3),
        ("cline", "anthropic/claude-sonnet-4.5", 0.3),
        ("openrouter", "anthropic/claude-sonnet-4.5:thinking", 0.3),
        ("", "openrouter/anthropic/claude-sonnet-4.5", 0.3),
        ("my-proxy", "gpt-5", 0.125),
        ("openai-compatible", "claude-haiku-4-5", 0.1),
    ] {
        assert_eq!(input_price(provider, model), Some(usd), "{provider} {model}");
    }
}

#[test]
fn a_near_miss_is_unpriced() {
    for (provider, model) in [
        ("openai", "gpt-5-imaginary"),
        ("", "my-gpt-5"),
        ("groq", "gpt-5"),
        ("ollama", "gpt-oss-120b"),
        ("LM Studio", "gpt-5"),
        ("", "ollama/gpt-5"),
        ("", "anthropic/claude-sonnet-4.5:free"),
        ("bedrock", "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"),
    ] {
        assert_eq!(input_price(provider, model), None, "{provider} {model}");
    }
}

#[test]
fn an_alias_prices_a_private_name() {
    let claim = request("bedrock", "arn:profile/abc", OCTOBER_20, [100_000, 0, 0, 0]);
    assert_eq!(
        priced_with("aliases.'arn:profile/abc' = 'claude-haiku-4-5'", None, &claim),
        Some((0.1, Computed))
    );
}

#[test]
fn each_request_takes_the_rate_of_its_own_date() {
    let o3 = |time| priced(&request("openai", "o3", time, [100_000, 0, 0, 0]));
    assert_eq!(
        [o3("2025-06-09T23:59:00Z"), o3("2025-06-10T00:01:00Z")],
        [Some((1.0, Computed)), Some((0.2, Computed))]
    );

    let config = "prices = [{ model = 'm', input = 1, output = 1 }, { model = 'm', since = 2026-10-20, input = 4, output = 4 }]";
    let own = |time| priced_with(config, None, &request("", "m", time, [1_000_000, 0, 0, 0]));
    assert_eq!(
        [own("2026-10-19T23:59:00Z"), own("2026-10-20T00:01:00Z")],
        [Some((1.0, Computed)), Some((4.0, Computed))]
    );
}

#[test]
fn an_unknown_bucket_makes_an_estimate_only_if_it_is_charged_differently() {
    let without_writes = |provider, model| {
        let mut claim = request(provider, model, OCTOBER_20, [100_000, 0, 0, 0]);
        claim.fact.tokens.cache_write = None;
        priced(&claim)
    };
    assert_eq!(without_writes("openai", "gpt-5"), Some((0.125, Computed)));
    assert_eq!(without_writes("anthropic", "claude-haiku-4-5"), Some((0.1, Estimated)));
}

#[test]
fn no_tokens_is_no_price_and_a_zero_rate_is_one() {
    let mut claim = request("openai", "gpt-5", OCTOBER_20, [100, 0, 0, 1]);
    assert_eq!(
        priced_with("prices = [{ model = 'gpt-5', input = 0, output = 0 }]", None, &claim),
        Some((0.0, Computed))
    );
    claim.fact.tokens = Tokens::default();
    assert_eq!(priced(&claim), None);
}

#[test]
fn the_users_price_comes_first_then_a_trusted_cost_then_the_catalogue() {
    let mut claim = request("openai", "gpt-5", OCTOBER_20, [100_000, 0, 0, 0]);
    claim.fact.cost = Some(Cost { nano_usd: 7_000_000_000, rough: false });
    let own = "prices = [{ model = 'gpt-5', input = 10, output = 10 }]";
    assert_eq!(priced_with(own, None, &claim), Some((1.0, Computed)));
    assert_eq!(priced_with(own, Some(CostSource::Recorded), &claim), Some((7.0, Recorded)));
    assert_eq!(priced(&claim), Some((7.0, Recorded)));
    assert_eq!(priced_with("", Some(CostSource::Computed), &claim), Some((0.125, Computed)));

    claim.fact.cost = Some(Cost { nano_usd: 7_000_000_000, rough: true });
    assert_eq!(priced(&claim), Some((0.125, Computed)));
    claim.fact.tokens = Tokens::default();
    assert_eq!(priced(&claim), Some((7.0, Estimated)));
}

#[test]
fn the_stamp_names_the_catalogue_that_is_linked() {
    let pin = format!("genai-prices = \"={}\"", editions::BUNDLED_VERSION);
    assert!(include_str!("../../Cargo.toml").contains(&pin));
}
