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
fn reasoning_is_not_charged_beyond_the_output_that_includes_it() {
    let mut remainder = request("openai", "gpt-5", OCTOBER_20, [100_000, 0, 0, 0]);
    remainder.fact.tokens.reasoning = Some(1000);
    assert_eq!(priced(&remainder), Some((0.125, Computed)));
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

fn with_context(mut claim: Claim<Usage>, change: impl FnOnce(&mut Context)) -> Claim<Usage> {
    change(Arc::make_mut(&mut claim.context));
    claim
}

#[test]
fn a_service_tier_has_its_own_rate_or_is_an_estimate() {
    for (provider, model, tier, expected) in [
        ("openai", "gpt-5", "priority", (0.25, Computed)),
        ("azure", "gpt-5.4", "priority", (0.5, Computed)),
        ("", "claude-opus-4-6", "fast", (3.0, Computed)),
        ("", "claude-opus-4-7", "fast", (3.0, Computed)),
        ("", "claude-opus-4-8", "fast", (1.0, Computed)),
        ("", "claude-opus-5-5[1m]", "fast", (0.8, Computed)),
        ("", "claude-haiku-4-5", "batch", (0.05, Computed)),
        ("", "claude-haiku-4-5", "fast", (0.1, Estimated)),
        ("openai", "gpt-5", "imaginary", (0.125, Estimated)),
    ] {
        let claim = request(provider, model, OCTOBER_20, [100_000, 0, 0, 0]);
        let claim = with_context(claim, |context| context.service_tier = Some(tier.into()));
        assert_eq!(priced(&claim), Some(expected), "{model} {tier}");
    }
}

#[test]
fn a_region_raises_the_token_rates_but_not_the_search_fee() {
    let in_region = |model, region: &str, tier: Option<&str>| {
        let mut claim = request("", model, OCTOBER_20, [100_000, 0, 0, 10_000]);
        claim.fact.searches = 2;
        priced(&with_context(claim, |context| {
            (context.region, context.service_tier) = (Some(region.into()), tier.map(Into::into));
        }))
    };
    assert_eq!(in_region("claude-sonnet-4-6", "us", None), Some((0.515, Computed)));
    assert_eq!(in_region("claude-opus-4-8", "us", Some("fast")), Some((1.67, Computed)));
    assert_eq!(in_region("claude-sonnet-4-6", "moon", None), Some((0.47, Estimated)));
}

#[test]
fn a_search_costs_its_fee_or_makes_an_estimate() {
    let searching = |config, model| {
        let mut claim = request("", model, OCTOBER_20, [100_000, 0, 0, 0]);
        claim.fact.searches = 8;
        priced_with(config, None, &claim)
    };
    assert_eq!(searching("", "claude-sonnet-4-6"), Some((0.38, Computed)));
    assert_eq!(searching("", "glm-4.7"), Some((0.06, Estimated)));
    let own = "prices = [{ model = 'claude-sonnet-4-6', input = 1, output = 1 }]";
    assert_eq!(searching(own, "claude-sonnet-4-6"), Some((0.18, Computed)));
}

#[test]
fn peak_hours_apply_from_their_date_and_on_their_days() {
    let at = |model, time| priced(&request("deepseek", model, time, [100_000, 0, 0, 0]));
    assert_eq!(at("deepseek-v4-pro", "2026-06-16T08:00:00Z"), Some((0.0435, Computed)));
    assert_eq!(at("deepseek-v4-pro", "2026-10-20T09:59:59Z"), Some((0.132, Computed)));
    assert_eq!(at("deepseek-v4-pro", "2026-10-20T10:00:00Z"), Some((0.066, Computed)));
    // A Saturday, which only one catalogue can tell from other days.
    assert_eq!(at("deepseek-v4-pro", "2026-10-24T08:00:00Z"), Some((0.066, Estimated)));
    // Peak hours had begun, at a rate that no catalogue keeps.
    assert_eq!(at("deepseek-v4-flash", "2026-08-25T08:00:00Z"), Some((0.022, Estimated)));
}

#[test]
fn catalogues_that_disagree_give_an_estimate_but_todays_rate_says_nothing_of_an_earlier_one() {
    let government = "us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0";
    assert_eq!(priced(&request("", government, OCTOBER_20, [100_000, 0, 0, 0])), Some((0.36, Estimated)));
    let at = |model, time| priced(&request("", model, time, [100_000, 0, 0, 0]));
    assert_eq!(at("gpt-5.6-sol", OCTOBER_20), Some((0.4, Computed)));
    assert_eq!(at("grok-code-fast-1", "2025-10-01T00:00:00Z"), Some((0.02, Computed)));
}

#[test]
fn one_catalogue_fills_the_gaps_of_another() {
    let long = |provider, model| priced(&request(provider, model, OCTOBER_20, [300_000, 0, 0, 0]));
    assert_eq!(long("", "qwen3-coder-plus"), Some((1.8, Computed)));
    assert_eq!(long("", "claude-sonnet-4-5"), Some((1.8, Computed)));
    assert_eq!(long("", "global.anthropic.claude-sonnet-4-5-20250929-v1:0"), Some((1.8, Estimated)));
    assert_eq!(long("opencode", "gpt-5.4"), Some((1.5, Estimated)));

    let mut hour = request("openrouter", "anthropic/claude-sonnet-4.5", OCTOBER_20, [0, 0, 100_000, 0]);
    hour.fact.tokens.cache_write_1h = Some(100_000);
    assert_eq!(priced(&hour), Some((0.6, Computed)));
}

#[test]
fn a_like_name_or_another_sellers_price_is_an_estimate() {
    for (provider, model, usd) in [
        ("", "claude-haiku-4-5-experimental", 0.1),
        ("google", "antigravity-claude-opus-4-6-thinking", 0.5),
        ("github-copilot", "claude-opus-4.5", 0.5),
        ("github-copilot", "gpt-5.1", 0.125),
        ("my-proxy", "team-a/gpt-5", 0.125),
        ("huggingface", "moonshotai/Kimi-K3", 0.3),
    ] {
        let claim = request(provider, model, OCTOBER_20, [100_000, 0, 0, 0]);
        assert_eq!(priced(&claim), Some((usd, Estimated)), "{provider} {model}");
    }
}

#[test]
fn a_model_that_is_given_away_costs_nothing() {
    for (provider, model) in [
        ("opencode", "kimi-k2.5-free"),
        ("opencode", "big-pickle"),
        ("openrouter", "deepseek/deepseek-r1:free"),
        ("", "openrouter/moonshotai/kimi-k2.5:free"),
        ("cline", "cline-free/glm-4.7"),
    ] {
        assert_eq!(input_price(provider, model), Some(0.0), "{provider} {model}");
    }
}

#[test]
fn a_flat_recorded_cost_gives_way_to_the_long_context_tier() {
    let recorded = |usd: f64, only| {
        let mut claim = request("openai", "gpt-5.4", OCTOBER_20, [300_000, 0, 0, 0]);
        claim.fact.cost = Some(Cost { nano_usd: (usd * 1e9) as u64, rough: false });
        priced_with("", only, &claim)
    };
    assert_eq!(recorded(0.75, None), Some((1.5, Estimated)));
    assert_eq!(recorded(0.75, Some(CostSource::Recorded)), Some((0.75, Recorded)));
    assert_eq!(recorded(1.5, None), Some((1.5, Recorded)));
    assert_eq!(recorded(0.5, None), Some((0.5, Recorded)));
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
        ("", "arn:aws:bedrock:us-east-1:1:inference-profile/eu.anthropic.claude-sonnet-4-6", 0.33),
        ("", "gpt-5.4-20260305", 0.25),
        ("", "claude-3-5-haiku-latest", 0.08),
        ("", "GLM-4.7", 0.06),
        ("openai", "text-embedding-3-small", 0.002),
    ] {
        let claim = request(provider, model, OCTOBER_20, [100_000, 0, 0, 0]);
        assert_eq!(priced(&claim), Some((usd, Computed)), "{provider} {model}");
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
        ("my-proxy", "deepseek-r1:14b"),
        ("openai", "deepseek-r1:cloud"),
        ("my-proxy", "kimi-k2.5-free"),
        ("my-proxy", "kimi-k2.5-mlx"),
        ("", "é-2025-0é-01"),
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
fn threads_can_share_a_pricer() {
    let pricer = Pricer::new(&Config::default(), None);
    let claim = request("openai", "gpt-5", OCTOBER_20, [100_000, 0, 0, 0]);
    let price = std::thread::scope(|scope| scope.spawn(|| pricer.price(&claim)).join().unwrap());
    assert_eq!(price.map(|price| price.nano_usd), Some(125_000_000));
}

/// Each row is one request, with its published price and where that was published.
#[test]
fn requests_cost_what_was_published() {
    let pricer = Pricer::new(&Config::default(), None);
    let mut checked = 0;
    for row in include_str!("published.tsv").lines().skip(1) {
        let cells: Vec<&str> = row.split('\t').collect();
        let [input, output, read, write] = [4, 5, 6, 7].map(|index| cells[index].parse::<u64>().unwrap());
        let more: serde_json::Value = serde_json::from_str(cells[8]).unwrap_or_default();
        // Whether a recorded zero is real is for the agent's adapter to say.
        if more["cost"] == 0 {
            continue;
        }
        let claim = request(cells[1], cells[2], cells[3], [input - read - write, read, write, output]);
        let tier = more["speed"].as_str().or(more["tier"].as_str());
        let mut claim = with_context(claim, |context| context.service_tier = tier.map(Into::into));
        claim.fact.tokens.cache_write_1h = more["cache_write_1h"].as_u64();
        claim.fact.searches = more["server_tool_use"]["web_search_requests"].as_u64().unwrap_or(0) as u32;
        claim.fact.cost =
            more["cost"].as_f64().map(|usd| Cost { nano_usd: (usd * 1e9) as u64, rough: false });
        let usd = pricer.price(&claim).map(|price| price.nano_usd as f64 / 1e9);
        let is_right = match (usd, cells[9].parse::<f64>().ok()) {
            (Some(usd), Some(published)) => (usd - published).abs() < 1e-6,
            (usd, published) => usd == published,
        };
        assert!(is_right, "{usd:?} for {row}");
        checked += 1;
    }
    assert!(checked > 80);
}

#[test]
fn the_known_parts_of_an_unknown_input_are_charged() {
    let mut claim = request("anthropic", "claude-sonnet-4-5", OCTOBER_20, [100_000, 0, 0, 10_000]);
    let tokens = &mut claim.fact.tokens;
    (tokens.input, tokens.input_uncached, tokens.cache_read) = (None, Some(100_000), None);
    assert_eq!(priced(&claim), Some((0.45, Estimated)));
}

#[test]
fn a_context_window_after_a_colon_is_no_local_tag() {
    for provider in ["anthropic", "openai-compatible", ""] {
        let claim = request(provider, "claude-sonnet-4-5-20250929:1m", OCTOBER_20, [100_000, 0, 0, 0]);
        assert_eq!(priced(&claim), Some((0.3, Computed)), "{provider}");
    }
}

#[test]
fn a_mode_in_a_gateways_name_leads_to_the_model_and_its_tier() {
    for (provider, model, usd) in [
        ("anthropic", "claude-opus-4-6:fast", Some(3.0)),
        ("anthropic", "claude-opus-4-6:1m:fast", Some(3.0)),
        ("github-copilot", "claude-opus-4.6-fast", Some(3.0)),
        ("openai", "gpt-5-fast", Some(0.25)),
        ("openai", "gpt-5.1-codex-max-xhigh", Some(0.125)),
        ("google", "antigravity-gemini-3-pro-high", Some(0.2)),
        ("opencode", "gemini-3-pro", Some(0.2)),
        ("sapaicore", "anthropic--claude-4.5-sonnet", Some(0.3)),
        ("", "claude-4.5-sonnet-thinking", Some(0.3)),
        ("alibaba-coding-plan", "kimi-k2.5", Some(0.06)),
        ("", "gpt-5-imaginary-high", None),
        ("", "glm-4.7-high", None),
        ("my-proxy", "gpt-5-high:free", None),
        ("groq", "gpt-5-high", None),
    ] {
        let claim = request(provider, model, OCTOBER_20, [100_000, 0, 0, 0]);
        assert_eq!(priced(&claim), usd.map(|usd| (usd, Estimated)), "{provider} {model}");
    }
}

/// GPT-4 Turbo is older than the cache, and has $10 for input.
#[test]
fn cache_reads_without_a_rate_of_their_own_make_an_estimate() {
    let reading = |read| priced(&request("openai", "gpt-4-turbo", OCTOBER_20, [100_000 - read, read, 0, 0]));
    assert_eq!([0, 90_000].map(reading), [Some((1.0, Computed)), Some((1.0, Estimated))]);
}

#[test]
fn a_quote_does_not_depend_on_the_request_before() {
    let (pricer, mut random) = (Pricer::new(&Config::default(), None), fastrand::Rng::with_seed(1));
    // Between them: dated changes, long-context tiers, service tiers, regions and peak hours.
    let models = [
        ("anthropic", "claude-opus-4-6"),
        ("openai", "o3"),
        ("openai", "gpt-5.4"),
        ("deepseek", "deepseek-v4-pro"),
    ];
    for (provider, model) in models {
        let claim = request(provider, model, OCTOBER_20, [0; 4]);
        let (mut context, mut millis, mut input) = (Context::clone(&claim.context), claim.time.millis, 0);
        let listing = pricer.listing(&context).unwrap();
        for _ in 0..2000 {
            match random.u8(..4) {
                0 => millis = claim.time.millis - random.i64(0..14_000) * 3_600_000,
                1 => input = random.choice([0, 200_000, 200_001, 272_000, 272_001]).unwrap(),
                2 => {
                    context.service_tier =
                        random.choice([None, Some("flex".into()), Some("fast".into())]).unwrap()
                }
                _ => context.region = random.bool().then(|| "us".into()),
            }
            let afresh = listing.quote(&context, millis, input).map(|(quote, _)| quote);
            assert_eq!(listing.next_quote(&context, millis, input), afresh, "{context:?} {millis} {input}");
        }
    }
}
