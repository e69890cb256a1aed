//! A key's claims as the server holds them: JSON, with each value known by its place.
//!
//! Rows outlive the program that wrote them, so any change here needs a new [`SCHEMA`](super::SCHEMA).

use std::borrow::Cow;
use std::sync::Arc;

use anyhow::{Result, ensure};
use chrono::DateTime;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokledger_adapters::{
    Billing, Claim, Compaction, Context, Cost, Cover, Edit, Key, Limit, Outcome, Precision, Purpose, Reason,
    Time, Tokens, ToolCalls, Trust, Twin, Usage,
};

use crate::ledger::Pulled;
use crate::resolve::{Mark, Provenance, Record};

/// Far above any real figure, and low enough that no sum of a few overflows.
const MAX_FIGURE: u64 = 1 << 60;

/// A kind of record that can be sent.
pub(super) trait Packed: Pulled {
    type Wire: Serialize + DeserializeOwned;

    fn pack(&self) -> Self::Wire;

    fn unpack(wire: Self::Wire) -> Self;

    fn is_plausible(&self) -> bool {
        true
    }
}

type Text<'a> = Cow<'a, str>;
type Reader<'a> = (Text<'a>, u32, Text<'a>);
type Session<'a> = (Text<'a>, Text<'a>, Option<i64>, Purpose, Option<Billing>, [Option<Text<'a>>; 9]);
type Place = (i64, Precision, Option<i64>, u64);
type Standing = (i64, i32, bool, i64, u32, i64);
type Wire<'a, T> = (Reader<'a>, Session<'a>, Place, Standing, <T as Packed>::Wire);

pub(super) fn pack<T: Packed>(claims: &[Record<T>]) -> Result<String> {
    Ok(serde_json::to_string(&claims.iter().map(pack_one).collect::<Vec<_>>())?)
}

pub(super) fn unpack<T: Packed>(key: Key, json: &str) -> Result<Vec<Record<T>>> {
    let wires: Vec<Wire<T>> = serde_json::from_str(json)?;
    let claims: Vec<_> = wires.into_iter().map(|wire| unpack_one::<T>(key, wire)).collect();
    let is_plausible = |record: &Record<T>| {
        let Claim { time, fact, .. } = &record.claim;
        fact.is_plausible() && DateTime::from_timestamp_millis(time.millis).is_some()
    };
    ensure!(claims.iter().all(is_plausible), "a count or a time is out of range");
    Ok(claims)
}

fn pack_one<T: Packed>(record: &Record<T>) -> Wire<'_, T> {
    let Record {
        claim,
        provenance,
        mark,
        rewording,
        first_revision,
        source: _,
        conflict: _,
        is_self_labelled: _,
    } = record;
    let Claim { context, time, turn, position, revision, rank, void, fact, key: _ } = claim;
    let Provenance { format, parser, machine } = &**provenance;
    let Context {
        agent,
        session,
        session_started,
        purpose,
        billing,
        parent_session,
        client,
        writer_version,
        project,
        branch,
        provider,
        model,
        service_tier,
        region,
        machine: _,
    } = &**context;
    let texts =
        [parent_session, client, writer_version, project, branch, provider, model, service_tier, region];
    let texts = texts.map(|text| text.as_deref().map(Cow::from));
    (
        (format.into(), *parser, machine.into()),
        (agent.into(), session.into(), *session_started, *purpose, *billing, texts),
        (time.millis, time.precision, *turn, *position),
        (*revision, *rank, *void, mark.0, *rewording, *first_revision),
        fact.pack(),
    )
}

fn unpack_one<T: Packed>(key: Key, wire: Wire<T>) -> Record<T> {
    let (
        (format, parser, machine),
        (agent, session, session_started, purpose, billing, texts),
        (millis, precision, turn, position),
        (revision, rank, void, mark, rewording, first_revision),
        fact,
    ) = wire;
    let [parent_session, client, writer_version, project, branch, provider, model, service_tier, region] =
        texts.map(|text| text.map(Cow::into_owned));
    let context = Arc::new(Context {
        agent: agent.into(),
        session: session.into(),
        session_started,
        purpose,
        billing,
        parent_session,
        client,
        writer_version,
        project,
        branch,
        provider,
        model,
        service_tier,
        region,
        machine: None,
    });
    let (time, fact) = (Time { precision, millis }, T::unpack(fact));
    let claim = Claim { key, context, time, turn, position, revision, rank, void, fact };
    let provenance = Arc::new(Provenance { format: format.into(), parser, machine: machine.into() });
    Record { mark: Mark(mark), rewording, first_revision, ..Record::new(claim, provenance, 0) }
}

impl Packed for Usage {
    type Wire = (
        [Option<u64>; 8],
        [u32; 2],
        Option<(u64, bool)>,
        [bool; 3],
        (u32, i64),
        Option<(i64, u64, Option<i64>)>,
        Trust,
        Option<i64>,
        Option<(i64, Option<i64>, Option<i64>, bool)>,
    );

    fn pack(&self) -> Self::Wire {
        let Self {
            tokens,
            requests,
            searches,
            premium_thousandths,
            cost,
            cost_in_total,
            summed,
            lower_bound,
            tools,
            twin,
            trust,
            scope,
            covers,
        } = *self;
        let Tokens { input, input_uncached, cache_read, cache_write, cache_write_1h, output, reasoning } =
            tokens;
        (
            [input, input_uncached, cache_read, cache_write, cache_write_1h, output, reasoning, requests],
            [searches, premium_thousandths],
            cost.map(|Cost { nano_usd, rough }| (nano_usd, rough)),
            [cost_in_total, summed, lower_bound],
            (tools.count, tools.digest),
            twin.map(|Twin { fingerprint, within_millis, witness }| (fingerprint, within_millis, witness)),
            trust,
            scope,
            covers.map(|Cover { scope, after, until, judged_by_output }| {
                (scope, after, until, judged_by_output)
            }),
        )
    }

    fn unpack(
        (counts, [searches, premium_thousandths], cost, flags, (count, digest), twin, trust, scope, covers): Self::Wire,
    ) -> Self {
        let [input, input_uncached, cache_read, cache_write, cache_write_1h, output, reasoning, requests] =
            counts;
        let [cost_in_total, summed, lower_bound] = flags;
        Self {
            tokens: Tokens {
                input,
                input_uncached,
                cache_read,
                cache_write,
                cache_write_1h,
                output,
                reasoning,
            },
            requests,
            searches,
            premium_thousandths,
            cost: cost.map(|(nano_usd, rough)| Cost { nano_usd, rough }),
            cost_in_total,
            summed,
            lower_bound,
            tools: ToolCalls { count, digest },
            twin: twin.map(|(fingerprint, within_millis, witness)| Twin {
                fingerprint,
                within_millis,
                witness,
            }),
            trust,
            scope,
            covers: covers.map(|(scope, after, until, judged_by_output)| Cover {
                scope,
                after,
                until,
                judged_by_output,
            }),
        }
    }

    fn is_plausible(&self) -> bool {
        let (counts, _, cost, ..) = self.pack();
        counts
            .into_iter()
            .flatten()
            .chain(cost.map(|(nano_usd, _)| nano_usd))
            .all(|figure| figure <= MAX_FIGURE)
    }
}

impl Packed for Edit {
    type Wire = (Outcome, Option<Reason>, bool, String, Vec<String>, Option<bool>, bool, Option<i64>);

    fn pack(&self) -> Self::Wire {
        let Self {
            outcome,
            reason,
            partial,
            tool,
            paths,
            after_truncated_read,
            failures_hidden,
            stands_in_for,
        } = self.clone();
        (outcome, reason, partial, tool, paths, after_truncated_read, failures_hidden, stands_in_for)
    }

    fn unpack(wire: Self::Wire) -> Self {
        let (outcome, reason, partial, tool, paths, after_truncated_read, failures_hidden, stands_in_for) =
            wire;
        Self { outcome, reason, partial, tool, paths, after_truncated_read, failures_hidden, stands_in_for }
    }
}

impl Packed for Compaction {
    type Wire = ();

    fn pack(&self) {}

    fn unpack((): ()) -> Self {
        Self
    }
}

impl Packed for Limit {
    type Wire = (Option<String>, Option<String>, Option<u32>, Option<u32>, Option<i64>, bool);

    fn pack(&self) -> Self::Wire {
        let Self { name, plan, window_minutes, used_basis_points, resets_at, reached } = self.clone();
        (name, plan, window_minutes, used_basis_points, resets_at, reached)
    }

    fn unpack((name, plan, window_minutes, used_basis_points, resets_at, reached): Self::Wire) -> Self {
        Self { name, plan, window_minutes, used_basis_points, resets_at, reached }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: Key = Key([7; 16]);

    fn claim(fact: &str) -> String {
        let session = r#"["cline","s",5,"subagent","metered",["up","cli","3.0","/shop","main","openai","gpt-5","flex","us"]]"#;
        format!(r#"[[["store",2,"laptop"],{session},[1000,"exact",9,4],[3,1,false,-77,6,2],{fact}]]"#)
    }

    fn read_and_written_alike<T: Packed>(fact: &str) -> Record<T> {
        let mut claims = unpack::<T>(KEY, &claim(fact)).unwrap();
        assert_eq!(pack(&claims).unwrap(), claim(fact));
        claims.remove(0)
    }

    const USAGE: &str = r#"[[60,10,20,30,5,40,7,1],[2,330],[99,true],[false,true,false],[3,-8],[11,500,12],"Doubtful",13,[14,15,16,true]]"#;

    #[test]
    fn the_first_schemas_claims_keep_their_meaning() {
        let Record { claim, provenance, mark, .. } = read_and_written_alike::<Usage>(USAGE);
        let (context, usage) = (&claim.context, claim.fact);
        assert_eq!(
            (provenance.machine.as_str(), mark, claim.revision, claim.rank),
            ("laptop", Mark(-77), 3, 1)
        );
        assert_eq!((context.project.as_deref(), context.model.as_deref()), (Some("/shop"), Some("gpt-5")));
        assert_eq!((usage.tokens.cache_read, usage.tokens.output, usage.summed), (Some(20), Some(40), true));
        assert_eq!((usage.searches, usage.premium_thousandths), (2, 330));

        let edit =
            read_and_written_alike::<Edit>(r#"["failed","no_match",false,"editor",["a"],true,false,4]"#);
        assert_eq!((edit.claim.fact.after_truncated_read, edit.claim.fact.partial), (Some(true), false));
        let limit = read_and_written_alike::<Limit>(r#"["codex","plus",300,1250,8,false]"#);
        assert_eq!(limit.claim.fact.used_basis_points, Some(1250));
        read_and_written_alike::<Compaction>("null");
    }

    #[test]
    fn a_figure_that_would_overflow_is_refused() {
        let huge = u64::MAX.to_string();
        assert!(unpack::<Usage>(KEY, &claim(&USAGE.replace("60", &huge))).is_err());
        assert!(unpack::<Usage>(KEY, &claim(USAGE).replace("1000", &i64::MAX.to_string())).is_err());
    }
}
