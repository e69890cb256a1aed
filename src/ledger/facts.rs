//! What is particular to each kind of record. The order of the packed values is part of the format.

use rusqlite::{Result, Row};
use tokledger_adapters::{
    Compaction, Cost, Cover, Edit, Limit, Outcome, Reason, Tokens, ToolCalls, Trust, Twin, Usage,
};

use super::packed::{Damaged, Packer, Unpacker};
use super::rows::SHARED_COLUMNS;
use crate::resolve::Fact;

/// What makes one claim bear on another, besides a shared key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Link {
    Twin(i64),
    /// Being in a scope, which matters only if a total covers it.
    Scope(i64),
    Covers(i64),
}

/// A kind of record that has a table.
pub trait Stored: Fact {
    const TABLE: &str;
    const OWN_COLUMNS: usize = 0;
    /// A further condition on the rows that count, as SQL.
    const COUNTS_IF: &str = "TRUE";

    /// The values of its own columns, by which other records find it.
    fn columns(&self) -> impl AsRef<[Option<i64>]> {
        []
    }

    /// All its other values.
    fn write(&self, packer: &mut Packer);

    fn read(values: &mut Unpacker, row: &Row) -> Result<Self>;

    fn links(&self) -> impl Iterator<Item = Link> {
        std::iter::empty()
    }

    /// Whether it counts as it stands, where no other claim bears on it.
    fn is_final(&self) -> bool {
        true
    }

    /// Whether a report would show the same figures for both.
    fn has_figures_of(&self, other: &Self) -> bool {
        self == other
    }
}

const ROUGH_COST: u8 = 1;
const SUMMED: u8 = 2;
const LOWER_BOUND: u8 = 4;
const JUDGED_BY_OUTPUT: u8 = 8;
const COST_IN_TOTAL: u8 = 16;
/// Two bits, which hold an index into [`TRUSTS`].
const TRUST_SHIFT: u8 = 5;
const TRUSTS: [Trust; 4] = [Trust::Sound, Trust::Doubtful, Trust::Vouches, Trust::VouchesForOutput];

impl Stored for Usage {
    const TABLE: &str = "usage";
    const OWN_COLUMNS: usize = 3;

    fn columns(&self) -> impl AsRef<[Option<i64>]> {
        [self.twin.map(|twin| twin.fingerprint), self.scope, self.covers.map(|cover| cover.scope)]
    }

    fn write(&self, packer: &mut Packer) {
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
            scope: _,
            covers,
        } = self;
        let flags = (u8::from(cost.is_some_and(|cost| cost.rough)) * ROUGH_COST)
            | (u8::from(*cost_in_total) * COST_IN_TOTAL)
            | (u8::from(*summed) * SUMMED)
            | (u8::from(*lower_bound) * LOWER_BOUND)
            | (u8::from(covers.is_some_and(|cover| cover.judged_by_output)) * JUDGED_BY_OUTPUT)
            | ((*trust as u8) << TRUST_SHIFT);
        let signed = |count: u64| i64::try_from(count).unwrap_or(i64::MAX);
        packer.numbers(&[
            tokens.input.map(signed),
            tokens.input_uncached.map(signed),
            tokens.cache_read.map(signed),
            tokens.cache_write.map(signed),
            tokens.cache_write_1h.map(signed),
            tokens.output.map(signed),
            tokens.reasoning.map(signed),
            requests.map(signed),
            Some((*searches).into()),
            cost.map(|cost| signed(cost.nano_usd)),
            Some(flags.into()),
            Some(tools.count.into()),
            Some(tools.digest),
            twin.map(|twin| signed(twin.within_millis)),
            twin.and_then(|twin| twin.witness),
            covers.and_then(|cover| cover.after),
            covers.and_then(|cover| cover.until),
        ]);
        if *premium_thousandths > 0 {
            packer.numbers(&[Some((*premium_thousandths).into())]);
        }
    }

    fn read(values: &mut Unpacker, row: &Row) -> Result<Self> {
        let column = |index| row.get::<_, Option<i64>>(SHARED_COLUMNS + index);
        let tokens = Tokens {
            input: values.optional()?,
            input_uncached: values.optional()?,
            cache_read: values.optional()?,
            cache_write: values.optional()?,
            cache_write_1h: values.optional()?,
            output: values.optional()?,
            reasoning: values.optional()?,
        };
        let (requests, searches, nano_usd) = (values.optional()?, values.number()?, values.optional()?);
        let flags: u8 = values.number()?;
        let tools = ToolCalls { count: values.number()?, digest: values.number()? };
        let (within_millis, witness) = (values.optional()?.unwrap_or(0), values.optional()?);
        let (after, until) = (values.optional()?, values.optional()?);
        let judged_by_output = flags & JUDGED_BY_OUTPUT != 0;
        Ok(Self {
            tokens,
            requests,
            searches,
            premium_thousandths: values.optional()?.unwrap_or(0),
            cost: nano_usd.map(|nano_usd| Cost { nano_usd, rough: flags & ROUGH_COST != 0 }),
            cost_in_total: flags & COST_IN_TOTAL != 0,
            summed: flags & SUMMED != 0,
            lower_bound: flags & LOWER_BOUND != 0,
            tools,
            twin: column(0)?.map(|fingerprint| Twin { fingerprint, within_millis, witness }),
            trust: TRUSTS[usize::from(flags >> TRUST_SHIFT) % TRUSTS.len()],
            scope: column(1)?,
            covers: column(2)?.map(|scope| Cover { scope, after, until, judged_by_output }),
        })
    }

    fn links(&self) -> impl Iterator<Item = Link> {
        let twin = self.twin.map(|twin| Link::Twin(twin.fingerprint));
        [twin, self.scope.map(Link::Scope), self.covers.map(|cover| Link::Covers(cover.scope))]
            .into_iter()
            .flatten()
    }

    fn is_final(&self) -> bool {
        self.trust != Trust::Doubtful
    }

    fn has_figures_of(&self, other: &Self) -> bool {
        (self.tokens, self.requests, self.cost) == (other.tokens, other.requests, other.cost)
    }
}

impl Stored for Edit {
    const TABLE: &str = "edits";
    const OWN_COLUMNS: usize = 1;
    const COUNTS_IF: &str =
        "(stands_in_for IS NULL OR NOT EXISTS (SELECT 1 FROM usage WHERE scope = stands_in_for))";

    fn columns(&self) -> impl AsRef<[Option<i64>]> {
        [self.stands_in_for]
    }

    fn write(&self, packer: &mut Packer) {
        let Self {
            outcome,
            reason,
            tool,
            paths,
            partial,
            after_truncated_read,
            failures_hidden,
            stands_in_for: _,
        } = self;
        packer.text(Some(outcome.name()));
        packer.text(reason.map(Reason::name));
        packer.text(Some(tool));
        packer.text(serde_json::to_string(paths).ok().as_deref());
        packer.numbers(
            &[Some(*partial), *after_truncated_read, Some(*failures_hidden)].map(|flag| flag.map(i64::from)),
        );
    }

    fn read(values: &mut Unpacker, row: &Row) -> Result<Self> {
        Ok(Self {
            outcome: values.parsed(Outcome::from_name)?.unwrap_or_default(),
            reason: values.parsed(Reason::from_name)?,
            tool: values.text()?.ok_or(Damaged)?.to_owned(),
            paths: values.parsed(|json| serde_json::from_str(json).ok())?.unwrap_or_default(),
            partial: values.flag()?,
            after_truncated_read: values.optional::<i64>()?.map(|flag| flag != 0),
            failures_hidden: values.flag()?,
            stands_in_for: row.get(SHARED_COLUMNS)?,
        })
    }
}

impl Stored for Limit {
    const TABLE: &str = "limits";

    fn write(&self, packer: &mut Packer) {
        let Self { name, plan, window_minutes, used_basis_points, resets_at, reached } = self;
        packer.text(name.as_deref());
        packer.text(plan.as_deref());
        packer.numbers(&[
            window_minutes.map(i64::from),
            used_basis_points.map(i64::from),
            *resets_at,
            Some((*reached).into()),
        ]);
    }

    fn read(values: &mut Unpacker, _: &Row) -> Result<Self> {
        Ok(Self {
            name: values.text()?.map(str::to_owned),
            plan: values.text()?.map(str::to_owned),
            window_minutes: values.optional()?,
            used_basis_points: values.optional()?,
            resets_at: values.optional()?,
            reached: values.flag()?,
        })
    }
}

impl Stored for Compaction {
    const TABLE: &str = "compactions";

    fn write(&self, _: &mut Packer) {}

    fn read(_: &mut Unpacker, _: &Row) -> Result<Self> {
        Ok(Self)
    }
}
