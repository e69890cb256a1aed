//! Token counts: as a writer stored them, and as the ledger keeps them.

use std::fmt;
use std::ops::Add;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::json::Raw;

/// No request or session comes near this. It also keeps every sum far from overflow.
const MAX_COUNT: u64 = 1_000_000_000_000;

/// Checked counts. `None` is unknown, which is never the same as zero.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tokens {
    /// All input, both cache buckets included.
    pub input: Option<u64>,
    pub input_uncached: Option<u64>,
    pub cache_read: Option<u64>,
    pub cache_write: Option<u64>,
    /// The part of `cache_write` that is kept for an hour.
    pub cache_write_1h: Option<u64>,
    /// All output, reasoning included.
    pub output: Option<u64>,
    pub reasoning: Option<u64>,
}

impl Tokens {
    pub fn total(&self) -> Option<u64> {
        Some(self.input? + self.output?)
    }

    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }

    /// Combines two sets of counts, field by field.
    pub fn zip(self, other: Self, mut combine: impl FnMut(Option<u64>, Option<u64>) -> Option<u64>) -> Self {
        Self {
            input: combine(self.input, other.input),
            input_uncached: combine(self.input_uncached, other.input_uncached),
            cache_read: combine(self.cache_read, other.cache_read),
            cache_write: combine(self.cache_write, other.cache_write),
            cache_write_1h: combine(self.cache_write_1h, other.cache_write_1h),
            output: combine(self.output, other.output),
            reasoning: combine(self.reasoning, other.reasoning),
        }
    }
}

/// What a count adds to an earlier one: never below zero, and all of it if that is unknown.
pub(crate) fn growth(own: Option<u64>, earlier: Option<u64>) -> Option<u64> {
    Some(own?.saturating_sub(earlier.unwrap_or(0)))
}

/// One count as stored. It deserializes from any JSON value, so a bad one costs only itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Count {
    #[default]
    Unknown,
    Known(u64),
    /// Negative, fractional, absurd, or no number at all.
    Invalid,
    /// Absent though the writer always stores it, so that it cannot be taken for a zero.
    Lost,
}

/// How a parser's saved state spells [`Count::Lost`].
const LOST: &str = "lost count";

impl Count {
    pub fn get(self) -> Option<u64> {
        match self {
            Self::Known(count) => Some(count),
            _ => None,
        }
    }

    /// For a writer that fills in zero when it was told nothing.
    pub fn nonzero(self) -> Self {
        if self == Self::Known(0) { Self::Unknown } else { self }
    }

    /// For a writer that leaves out a true zero.
    pub fn or_zero(self) -> Self {
        if self == Self::Unknown { Self::Known(0) } else { self }
    }

    fn from_number(number: f64) -> Self {
        let valid = number.fract() == 0.0 && (0.0..=MAX_COUNT as f64).contains(&number);
        if valid { Self::Known(number as u64) } else { Self::Invalid }
    }
}

impl From<Option<u64>> for Count {
    fn from(count: Option<u64>) -> Self {
        count.map_or(Self::Unknown, |count| Self::from_number(count as f64))
    }
}

impl Add for Count {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(left), Self::Known(right)) => left.checked_add(right).into(),
            (Self::Invalid, _) | (_, Self::Invalid) => Self::Invalid,
            (Self::Lost, _) | (_, Self::Lost) => Self::Lost,
            _ => Self::Unknown,
        }
    }
}

/// For keys and fingerprints, where an absent count and a zero are alike.
impl fmt::Display for Count {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.get().unwrap_or(0).fmt(formatter)
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Raw::deserialize(deserializer)?;
        if let Ok(count @ 0..=MAX_COUNT) = raw.json().parse() {
            return Ok(Self::Known(count));
        }
        Ok(if raw.is_absent() {
            Self::Unknown
        } else if raw.is(LOST) {
            Self::Lost
        } else {
            raw.number().map_or(Self::Invalid, Self::from_number)
        })
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Unknown => serializer.serialize_none(),
            Self::Known(count) => serializer.serialize_u64(count),
            Self::Invalid => serializer.serialize_i64(-1),
            Self::Lost => serializer.serialize_str(LOST),
        }
    }
}

impl rusqlite::types::FromSql for Count {
    fn column_result(value: rusqlite::types::ValueRef) -> rusqlite::types::FromSqlResult<Self> {
        use rusqlite::types::ValueRef;
        Ok(match value {
            ValueRef::Null => Self::Unknown,
            ValueRef::Integer(count) => Self::from_number(count as f64),
            ValueRef::Real(count) => Self::from_number(count),
            ValueRef::Text(_) | ValueRef::Blob(_) => Self::Invalid,
        })
    }
}

/// The two meanings that writers give to "input".
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum InputCount {
    WithCache(Count),
    WithoutCache(Count),
}

impl Default for InputCount {
    fn default() -> Self {
        Self::WithCache(Count::Unknown)
    }
}

/// A record's counts as stored. [`Sink::tokens`](crate::Sink) checks them and derives the rest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Counts {
    pub input: InputCount,
    pub cache_read: Count,
    pub cache_write: Count,
    pub cache_write_1h: Count,
    /// Reasoning included: add it first where the writer keeps it apart.
    pub output: Count,
    pub reasoning: Count,
}

impl Counts {
    /// For a writer that stores 0 for whatever it was not told. A zero read beside a write is a
    /// real miss, and a record of nothing but zeros says nothing.
    pub fn zeros_are_defaults(self) -> Self {
        let (InputCount::WithCache(input) | InputCount::WithoutCache(input)) = self.input;
        let is_empty = |count: Count| matches!(count.nonzero(), Count::Unknown | Count::Lost);
        if [input, self.cache_read, self.cache_write, self.output].into_iter().all(is_empty) {
            return Self::default();
        }
        let wrote = !is_empty(self.cache_write);
        Self {
            cache_read: if wrote { self.cache_read } else { self.cache_read.nonzero() },
            cache_write: self.cache_write.nonzero(),
            cache_write_1h: if wrote { self.cache_write_1h } else { self.cache_write_1h.nonzero() },
            reasoning: self.reasoning.nonzero(),
            ..self
        }
    }

    /// The checked counts, and what was wrong with them. Counts that contradict each other all
    /// become unknown, since nothing tells which of them is false.
    pub fn check(self) -> (Tokens, Option<&'static str>) {
        let cached = self.cache_read.or_zero() + self.cache_write.or_zero();
        let (input, uncached) = match self.input {
            InputCount::WithoutCache(uncached) => (uncached + cached, uncached.get()),
            InputCount::WithCache(input) => {
                let known = input.get().zip((self.cache_read + self.cache_write).get());
                (input, known.and_then(|(input, cached)| input.checked_sub(cached)))
            }
        };
        let mut tokens = Tokens {
            input: input.get(),
            input_uncached: uncached,
            cache_read: self.cache_read.get(),
            cache_write: self.cache_write.get(),
            cache_write_1h: self.cache_write_1h.get(),
            output: self.output.get(),
            reasoning: self.reasoning.get(),
        };
        let exceeds = |part: Count, whole: Count| part.get().zip(whole.get()).is_some_and(|(p, w)| p > w);
        let mut flaw = [input, cached, self.cache_write_1h, self.output, self.reasoning]
            .contains(&Count::Invalid)
            .then_some("a token count is negative, absurd or not a whole number, so it is unknown");
        if exceeds(self.cache_write_1h, self.cache_write) {
            tokens.cache_write_1h = None;
            flaw = Some("the one-hour cache write exceeds the whole write, so the split is unknown");
        }
        if exceeds(self.reasoning, self.output) {
            (tokens.output, tokens.reasoning) = (None, None);
            flaw = Some("reasoning exceeds the output that includes it, so both are unknown");
        }
        if exceeds(cached, input) {
            tokens = Tokens { output: tokens.output, reasoning: tokens.reasoning, ..Tokens::default() };
            flaw = Some("the cache counts exceed the input that includes them, so the input is unknown");
        }
        (tokens, flaw)
    }
}

#[cfg(test)]
mod tests {
    use super::Count::{Invalid, Known, Unknown};
    use super::InputCount::{WithCache, WithoutCache};
    use super::*;

    fn counts(input: InputCount, read: u64, write: u64) -> Counts {
        Counts {
            input,
            cache_read: Known(read),
            cache_write: Known(write),
            output: Known(7),
            ..Counts::default()
        }
    }

    #[test]
    fn uncached_input_is_derived_only_from_known_parts() {
        let (tokens, flaw) = counts(WithCache(Known(1000)), 800, 0).check();
        assert_eq!((tokens.input_uncached, flaw), (Some(200), None));
        let (tokens, _) = counts(WithCache(Known(1000)), 800, 0).zeros_are_defaults().check();
        assert_eq!((tokens.input, tokens.input_uncached, tokens.cache_write), (Some(1000), None, None));
    }

    #[test]
    fn disjoint_buckets_add_up_despite_default_zeros() {
        let (tokens, _) = counts(WithoutCache(Known(200)), 800, 0).zeros_are_defaults().check();
        assert_eq!((tokens.input, tokens.input_uncached, tokens.cache_write), (Some(1000), Some(200), None));
    }

    #[test]
    fn a_zero_read_beside_a_write_is_a_miss() {
        let (tokens, _) = counts(WithCache(Known(1000)), 0, 900).zeros_are_defaults().check();
        assert_eq!((tokens.cache_read, tokens.input_uncached), (Some(0), Some(100)));
    }

    #[test]
    fn cache_above_input_is_not_clamped() {
        let (tokens, flaw) = counts(WithCache(Known(100)), 800, 0).check();
        assert_eq!(tokens, Tokens { output: Some(7), ..Tokens::default() });
        assert!(flaw.is_some_and(|flaw| flaw.contains("exceed the input")));
    }

    #[test]
    fn any_json_value_is_a_count() {
        let parsed: Vec<Count> =
            serde_json::from_str(r#"[12, 12.0, 1e3, null, -1, 1.5, "12", {}, 9223372036854775807]"#).unwrap();
        let expected =
            [Known(12), Known(12), Known(1000), Unknown, Invalid, Invalid, Invalid, Invalid, Invalid];
        assert_eq!(parsed, expected);
    }
}
