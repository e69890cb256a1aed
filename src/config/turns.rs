//! The `[turns]` table: when a turn gets a flag.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// `heavy` is over this many tokens, not counting cache reads.
    pub heavy_tokens: u64,
    /// `cold_cache` is under this share of input from the cache.
    #[serde(deserialize_with = "share")]
    pub cold_cache_share: f64,
    /// `loop` is this many replies in a row with the same tool calls.
    #[serde(deserialize_with = "repeats")]
    pub loop_repeats: u32,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { heavy_tokens: 150_000, cold_cache_share: 0.3, loop_repeats: 3 }
    }
}

fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let share = f64::deserialize(deserializer)?;
    (0.0..=1.0).contains(&share).then_some(share).ok_or_else(|| Error::custom("expected a share from 0 to 1"))
}

fn repeats<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    let repeats = u32::deserialize(deserializer)?;
    (repeats >= 2).then_some(repeats).ok_or_else(|| Error::custom("expected 2 or more"))
}
