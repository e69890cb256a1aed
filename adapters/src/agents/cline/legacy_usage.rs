//! The counts in a legacy record, whose meaning depends on the provider.

use crate::agents::ui_messages::Figures;
use crate::record::{Count, InputCount};
use crate::{Sink, Usage};

/// Providers whose `tokensIn` includes the cache. `openai` means any OpenAI-compatible server.
const CACHE_INSIDE_INPUT: [&str; 11] = [
    "openai",
    "openai-codex",
    "litellm",
    "lmstudio",
    "xai",
    "zai",
    "qwen",
    "doubao",
    "fireworks",
    "requesty",
    "hicap",
];

/// As one request.
pub(super) fn usage(figures: &Figures, provider: Option<&str>, position: u64, sink: &mut Sink) -> Usage {
    // Older releases may differ from the list, which `counts` notices where it can.
    let mut counts = figures.counts(CACHE_INSIDE_INPUT.contains(&provider.unwrap_or_default()));
    if provider == Some("deepseek") {
        // Its cache misses, which are plain input, are filed as writes.
        counts.input = InputCount::WithoutCache(figures.tokens_in + figures.cache_writes.or_zero());
        counts.cache_write = Count::Unknown;
    }
    let mut usage = figures.usage(counts, position, sink);
    // On Gemini, thoughts are left out of the output.
    usage.lower_bound |= provider == Some("gemini") && !usage.tokens.is_unknown();
    usage
}
