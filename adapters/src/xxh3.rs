//! XXH3, with the widest vectors that the processor has. Its code is large, so it is compiled once, here.

use twox_hash::{XxHash3_64, XxHash3_128};

pub fn xxh3_64(bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, 0)
}

#[inline(never)]
pub fn xxh3_64_with_seed(bytes: &[u8], seed: u64) -> u64 {
    XxHash3_64::oneshot_with_seed(seed, bytes)
}

#[inline(never)]
pub fn xxh3_128(bytes: &[u8]) -> u128 {
    XxHash3_128::oneshot(bytes)
}
