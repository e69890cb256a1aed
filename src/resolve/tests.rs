use tokledger_adapters::{Cost, Cover, Key, Precision, Reason, Tokens, Trust, Twin};

use super::*;

fn usage(key: &str, session: &str, millis: i64, input: u64) -> Record<Usage> {
    let tokens = Tokens { input: Some(input), output: Some(input / 10), ..Tokens::default() };
    let context = Arc::new(Context::new("agent", session));
    let claim = Claim::new(Key::of(&[&key]), &context, Time::exact(millis), 1, Usage::request(tokens));
    Record::new(claim, Arc::new(Provenance { format: "store".into(), parser: 1, machine: "here".into() }), 1)
}

fn with(mut record: Record<Usage>, change: impl FnOnce(&mut Record<Usage>)) -> Record<Usage> {
    change(&mut record);
    record
}

fn within(scope: i64, record: Record<Usage>) -> Record<Usage> {
    with(record, |record| record.claim.fact.scope = Some(scope))
}

fn total(scope: i64, millis: i64, input: u64) -> Record<Usage> {
    with(usage(&format!("total {scope} {input}"), "s", millis, input), |record| {
        record.claim.fact =
            Usage::total(record.claim.fact.tokens, Cover { until: Some(millis), ..Cover::all_of(scope) });
    })
}

fn twin(format: &str, millis: i64, witness: Option<i64>) -> Record<Usage> {
    with(usage(&format!("{format} {millis}"), format, millis, 100), |record| {
        Arc::make_mut(&mut record.provenance).format = format.into();
        record.claim.fact.twin = Some(Twin { fingerprint: 7, within_millis: 50, witness });
    })
}

/// The time and input of each record that counts, which must not depend on the claims' order.
fn counted(claims: &[Record<Usage>]) -> Vec<(i64, u64)> {
    let resolve = |claims: Vec<_>| {
        let records = Usage::resolve(claims).into_iter();
        let mut found: Vec<_> = records
            .map(|record| (record.claim.time.millis, record.claim.fact.tokens.input.unwrap()))
            .collect();
        found.sort_unstable();
        found
    };
    let forwards = resolve(claims.to_vec());
    assert_eq!(forwards, resolve(claims.iter().rev().cloned().collect()));
    forwards
}

#[test]
fn rank_gives_the_counts_and_the_oldest_session_the_context() {
    let started = |millis, record| {
        with(record, |record| Arc::make_mut(&mut record.claim.context).session_started = Some(millis))
    };
    let zeroed_original = started(1, usage("k", "old", 10, 0));
    let copy = with(started(2, usage("k", "a fork", 20, 500)), |record| record.claim.rank = 1);
    let [record] = &Usage::resolve(vec![copy, zeroed_original])[..] else { panic!() };
    assert_eq!((record.claim.context.session.as_str(), record.claim.time.millis), ("old", 10));
    assert_eq!((record.claim.fact.tokens.input, record.conflict), (Some(500), false));
}

#[test]
fn a_newer_parser_can_lower_a_count_or_void_a_key() {
    let old = with(usage("k", "s", 10, 900), |record| record.claim.revision = 5);
    let new = with(usage("k", "s", 10, 300), |record| Arc::make_mut(&mut record.provenance).parser = 2);
    assert_eq!(counted(&worth_keeping(vec![old.clone(), new.clone()])), [(10, 300)]);
    assert_eq!(counted(&[old, with(new, |record| record.claim.void = true)]), []);
}

#[test]
fn a_file_corrects_itself_but_another_file_conflicts() {
    let (before, after) = (usage("k", "s", 10, 900), usage("k", "s", 10, 300));
    assert_eq!(counted(&restated(&before, &after)), [(10, 300)]);
    let both = worth_keeping(vec![before, after]);
    assert_eq!(counted(&both), [(10, 900)]);
    assert!(Usage::resolve(both)[0].conflict);
}

#[test]
fn a_claim_without_a_project_takes_the_one_that_was_named_last_in_any_order() {
    let claim = |revision, input, project: Option<&str>| {
        with(usage("k", "s", 10, input), |record| {
            record.claim.revision = revision;
            Arc::make_mut(&mut record.claim.context).project = project.map(Into::into);
        })
    };
    for inputs in [[300, 500, 900], [900; 3]] {
        let claims =
            [claim(1, inputs[0], Some("p")), claim(2, inputs[1], Some("q")), claim(3, inputs[2], None)];
        for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            let [record] = &Usage::resolve(one_by_one(&order.map(|index| claims[index].clone())))[..] else {
                panic!()
            };
            assert_eq!(
                (record.claim.context.project.as_deref(), record.claim.fact.tokens.input),
                (Some("q"), Some(900))
            );
        }
    }
}

#[test]
fn a_corrected_project_outlasts_a_parser_that_finds_none() {
    let named = |input, project: &str| {
        with(usage("k", "s", 10, input), |record| {
            Arc::make_mut(&mut record.claim.context).project = Some(project.into())
        })
    };
    let mut claims = restated(&named(300, "p"), &named(900, "q"));
    claims.push(with(usage("k", "s", 10, 900), |record| Arc::make_mut(&mut record.provenance).parser = 2));
    assert_eq!(Usage::resolve(worth_keeping(claims))[0].claim.context.project.as_deref(), Some("q"));
}

#[test]
fn a_correction_that_was_taken_back_outlasts_its_parser_in_any_order() {
    let claim = |input, parser, mark| {
        with(usage("k", "s", 10, input), |record| {
            (Arc::make_mut(&mut record.provenance).parser, record.mark) = (parser, Mark(mark));
        })
    };
    let mut claims = [claim(900, 1, -5), claim(900, 1, 7), claim(500, 2, 0), claim(900, 2, 0)];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        random.shuffle(&mut claims);
        assert_eq!(counted(&one_by_one(&claims)), [(10, 900)]);
    }
}

fn one_by_one(claims: &[Record<Usage>]) -> Vec<Record<Usage>> {
    claims.iter().fold(Vec::new(), |kept, claim| worth_keeping([kept, vec![claim.clone()]].concat()))
}

#[test]
fn what_is_kept_along_the_way_resolves_as_all_the_claims_do() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..3000 {
        // Only one of the two varies: random marks could take away all that the newest parser has said.
        let (is_guessed, has_marks) = (random.bool(), random.bool());
        let mut claim = || {
            with(usage("k", "s", random.i64(1..=2), 100 * random.u64(1..=2)), |record| {
                (record.claim.revision, record.first_revision) = (random.i64(0..3), 0);
                record.rewording = random.u32(0..2);
                match has_marks {
                    true => record.mark = Mark(random.i64(-2..=2)),
                    false => Arc::make_mut(&mut record.provenance).parser = random.u32(1..=3),
                }
                record.claim.time.precision =
                    if is_guessed { Precision::Approximate } else { Precision::Exact };
                record.relabel(random.choice(["here", "there"]).unwrap());
                let context = Arc::make_mut(&mut record.claim.context);
                context.project = random.choice([Some("p"), Some("q"), None]).unwrap().map(Into::into);
                context.model = random.choice([Some("small"), Some("large"), None]).unwrap().map(Into::into);
            })
        };
        let claims = [claim(), claim(), claim(), claim(), claim()];
        let said = |claims| -> Vec<_> {
            let said = |record: Record<Usage>| {
                (record.claim.context, record.claim.time, record.claim.fact, record.conflict)
            };
            Usage::resolve(claims).into_iter().map(said).collect()
        };
        assert_eq!(said(one_by_one(&claims)), said(claims.to_vec()), "{claims:#?}");
    }
}

/// The claims that are left once a file that said `before` says `after`.
fn restated(before: &Record<Usage>, after: &Record<Usage>) -> Vec<Record<Usage>> {
    let [said, now] = [before, after].map(|record| Said::new(vec![digest(record)]));
    let (mut stored, mut incoming) = ([before.clone()], [after.clone()]);
    Restatement::new(1, said, now, 5, true).compare(&mut stored, &mut incoming);
    worth_keeping([incoming, stored].concat())
}

#[test]
fn a_lower_revision_corrects_only_if_it_knows_as_much() {
    let finished = with(usage("k", "s", 10, 900), |record| record.claim.revision = 5);
    let streaming = with(usage("k", "s", 10, 300), |record| record.claim.fact.tokens.output = None);
    assert_eq!(counted(&restated(&finished, &streaming)), [(10, 900)]);
    assert_eq!(counted(&restated(&finished, &usage("k", "s", 10, 300))), [(10, 300)]);
}

#[test]
fn a_stale_copy_stays_stale_under_a_newer_parser() {
    let reparsed =
        |input| with(usage("k", "s", 10, input), |record| Arc::make_mut(&mut record.provenance).parser = 2);
    let corrected = restated(&usage("k", "s", 10, 900), &usage("k", "s", 10, 300));
    let claims =
        corrected.iter().flat_map(|old| restated(old, &reparsed(old.claim.fact.tokens.input.unwrap() + 1)));
    assert_eq!(counted(&claims.collect::<Vec<_>>()), [(10, 301)]);
}

#[test]
fn twins_pair_one_to_one_and_only_across_views() {
    let claims = [
        twin("store", 0, None),
        twin("store", 30, None),
        twin("stream", 28, None),
        twin("stream", 500, None),
    ];
    assert_eq!(counted(&claims), [(0, 100), (28, 100), (500, 100)]);
}

#[test]
fn doubtful_counts_stand_only_as_far_as_a_twin_vouches() {
    let trusted = |trust, rank, record| {
        with(record, |record| (record.claim.fact.trust, record.claim.rank) = (trust, rank))
    };
    let counts = |voucher: Option<Trust>| {
        let mut claims = vec![trusted(Trust::Doubtful, 1, twin("log", 0, None))];
        claims.extend(voucher.map(|trust| trusted(trust, 0, twin("chat", 1, None))));
        let [record] = &Usage::resolve(claims)[..] else { panic!() };
        (record.claim.fact.tokens.input, record.claim.fact.tokens.output)
    };
    assert_eq!([counts(None), counts(Some(Trust::Sound))], [(None, None); 2]);
    assert_eq!(counts(Some(Trust::VouchesForOutput)), (None, Some(10)));
    assert_eq!(counts(Some(Trust::Vouches)), (Some(100), Some(10)));
}

#[test]
fn a_witness_decides_instead_of_time() {
    assert_eq!(counted(&[twin("store", 0, Some(1)), twin("stream", 9000, Some(1))]).len(), 1);
    assert_eq!(counted(&[twin("store", 0, Some(1)), twin("stream", 1, Some(2))]).len(), 2);
}

#[test]
fn each_reading_adds_its_excess() {
    let claims =
        [within(1, usage("a", "s", 5, 100)), total(1, 10, 300), total(1, 20, 700), total(1, 30, 600)];
    assert_eq!(counted(&claims), [(5, 100), (10, 200), (20, 400)]);
    let remainder = Usage::resolve(vec![total(1, 10, 300)]).remove(0);
    assert_eq!(remainder.claim.time.precision, Precision::Approximate);
}

#[test]
fn details_that_arrive_after_their_total_are_not_added_to_it() {
    let claims = [total(1, 10, 300), within(1, usage("late", "s", 15, 300)), total(1, 20, 400)];
    assert_eq!(counted(&claims), [(10, 100), (15, 300)]);
}

#[test]
fn a_wider_total_covers_all_of_a_narrower_one() {
    let claims = [within(1, usage("a", "s", 5, 100)), within(2, total(1, 10, 300)), total(2, 20, 1000)];
    assert_eq!(counted(&claims), [(5, 100), (10, 200), (20, 700)]);
}

#[test]
fn totals_that_contain_each_other_do_not_hang() {
    assert_eq!(
        counted(&[within(2, total(1, 10, 300)), within(1, total(2, 20, 500))]),
        [(10, 300), (20, 200)]
    );
}

#[test]
fn a_remainder_has_no_cost_when_a_covered_request_is_priced_otherwise() {
    let costing = |nano_usd, record| {
        with(record, |record| record.claim.fact.cost = Some(Cost { nano_usd, rough: false }))
    };
    let remainder_cost = |request| {
        let resolved = Usage::resolve(vec![within(1, request), costing(900, total(1, 10, 300))]);
        resolved.last().unwrap().claim.fact.cost.map(|cost| cost.nano_usd)
    };
    assert_eq!(remainder_cost(costing(200, usage("a", "s", 5, 100))), Some(700));
    assert_eq!(remainder_cost(usage("a", "s", 5, 100)), None);
}

#[test]
fn requests_with_one_fingerprint_pair_up_in_linear_work() {
    let pair = |second: i64| [twin("store", second * 1000, None), twin("stream", second * 1000 + 5, None)];
    work::assert_linear(100, |size| {
        assert_eq!(Usage::resolve((0..size as i64).flat_map(pair).collect()).len(), size)
    });
}

#[test]
fn readings_of_one_total_add_their_excess_in_linear_work() {
    let request = |n: u64| within(1, usage(&n.to_string(), "s", n.cast_signed(), 10));
    work::assert_linear(100, |size| {
        let claims = (1..=size as u64).flat_map(|n| [request(n), total(1, n.cast_signed(), n * 30)]);
        let inputs =
            Usage::resolve(claims.collect()).into_iter().filter_map(|record| record.claim.fact.tokens.input);
        assert_eq!(inputs.sum::<u64>(), size as u64 * 30);
    });
}

/// The expected values are from Python's `xxhash`.
#[test]
fn the_stored_digests_of_values_never_change() {
    fn of_value<T: Fact>(fact: T) -> u64 {
        let Record { claim, provenance, .. } = usage("k", "s", 10, 0);
        digest(&Record::new(Claim::new(claim.key, &claim.context, claim.time, 1, fact), provenance, 1)) >> 20
    }
    let [input, input_uncached, cache_read, cache_write, cache_write_1h, output, reasoning] =
        [60, 10, 20, 30, 5, 40, 7].map(Some);
    let tokens = Tokens { input, input_uncached, cache_read, cache_write, cache_write_1h, output, reasoning };
    let cost = Some(Cost { nano_usd: 99, rough: false });
    assert_eq!(of_value(Usage { cost, searches: 2, ..Usage::request(tokens) }), 0xef9_0b1e_d1ac);
    let failed = Edit { outcome: Outcome::Failed, reason: Some(Reason::Other), ..Edit::default() };
    assert_eq!(of_value(failed), 0x9cc_eaf5_b7cd);
    let limit = Limit { used_basis_points: Some(1250), resets_at: Some(8), ..Limit::default() };
    assert_eq!(of_value(limit), 0xc86_7890_17a4);
}
