//! Identities made from content. The ledger stores them, so the way they are made never changes.

use std::fmt::{self, Display, Write};

use serde::{Deserialize, Serialize};

use crate::xxh3::xxh3_128;

/// The identity of a record: the 128-bit XXH3 of its parts, each ended by a NUL.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key(pub [u8; 16]);

impl Key {
    pub fn of(parts: &[&dyn Display]) -> Self {
        let mut text = String::with_capacity(128);
        for part in parts {
            // A string accepts every write.
            let _ = write!(text, "{part}");
            text.push('\0');
        }
        Self(xxh3_128(text.as_bytes()).to_be_bytes())
    }

    /// A shorter form, for scopes and fingerprints.
    pub fn tag(self) -> i64 {
        i64::from_be_bytes(std::array::from_fn(|index| self.0[index]))
    }
}

impl Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", u128::from_be_bytes(self.0))
    }
}

/// Whether an id has a random part, which is a long run of letters and digits.
pub(crate) fn is_unique(id: &str) -> bool {
    id.split(|character: char| !character.is_ascii_alphanumeric()).any(|run| run.len() >= 8)
}

/// Like [`is_unique`], for a provider's response id. Local servers only put a small number after `chatcmpl`.
pub(crate) fn is_unique_response(id: &str) -> bool {
    is_unique(id.trim_start_matches("chatcmpl"))
}

/// `key!("cline", id, ts)`. The first part names the product, to keep products apart.
macro_rules! key {
    ($($part:expr),+ $(,)?) => { $crate::record::Key::of(&[$(&$part),+]) };
}
pub(crate) use key;

/// Like [`key!`], for a scope or a fingerprint.
macro_rules! tag {
    ($($part:expr),+ $(,)?) => { $crate::record::key!($($part),+).tag() };
}
pub(crate) use tag;

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_is_an_xxh128() {
        // printf 'cline\0msg_1\00042\0' | xxh128sum
        assert_eq!(key!("cline", "msg_1", 42).to_string(), "94fbc11fe0580d770fd5ffd5c30ca600");
    }

    #[test]
    fn parts_do_not_run_together() {
        assert_ne!(key!("ab", "c"), key!("a", "bc"));
    }
}
