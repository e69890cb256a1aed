//! Finds the end of a JSON string, 64 bytes at a time.
//!
//! Nearly all of an agent's files is text that no adapter reads, and much of that is code, with an
//! escape every few bytes. A scanner that stops at each escape spends most of a scan here.

use wide::u8x16;

const LANES: usize = 16;
const BLOCK: usize = 64;
const EVEN_BITS: u64 = 0x5555_5555_5555_5555;

/// The index of the quote that closes the string whose content begins at `start`, and whether the
/// content may have escapes. `None` if the string is invalid or never ends.
#[inline]
pub(super) fn closing_quote(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    // Keys and names are short and plain.
    if let Some(lanes) = bytes.get(start..).and_then(<[u8]>::first_chunk::<LANES>) {
        let lanes = u8x16::from_array(*lanes);
        let special = (equal(lanes, b'"') | equal(lanes, b'\\') | control(lanes)).to_bitmask();
        let first = start + special.trailing_zeros() as usize;
        if special != 0 && bytes[first] == b'"' {
            return Some((first, false));
        }
    }
    closing_quote_by_blocks(bytes, start)
}

fn closing_quote_by_blocks(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    let (mut first_is_escaped, mut has_escapes) = (false, false);
    loop {
        let rest = bytes.get(at..)?;
        let masks = match rest.first_chunk() {
            Some(block) => Masks::of(block),
            // The padding counts as control characters, which ends a string that is cut short.
            None => {
                let mut block = [0; BLOCK];
                block[..rest.len()].copy_from_slice(rest);
                Masks::of(&block)
            }
        };
        let escaped;
        (escaped, first_is_escaped) = escaped_bytes(masks.backslashes, first_is_escaped);
        let ends = masks.quotes & !escaped;
        let content = ends.wrapping_sub(1) & !ends;
        has_escapes |= escaped & content != 0;
        if masks.controls & content != 0 {
            return None;
        }
        let mut unusual = escaped & content & !(masks.quotes | masks.backslashes | masks.usual_escapes);
        while unusual != 0 {
            is_escape(&rest[unusual.trailing_zeros() as usize..]).then_some(())?;
            unusual &= unusual - 1;
        }
        if ends != 0 {
            return Some((at + ends.trailing_zeros() as usize, has_escapes));
        }
        at += BLOCK;
    }
}

/// One bit for each byte of a block.
#[derive(Default)]
struct Masks {
    quotes: u64,
    backslashes: u64,
    controls: u64,
    /// `n` and `t`.
    usual_escapes: u64,
}

impl Masks {
    #[inline]
    fn of(block: &[u8; BLOCK]) -> Self {
        let mut masks = Self::default();
        for (index, lanes) in block.as_chunks::<LANES>().0.iter().enumerate() {
            let lanes = u8x16::from_array(*lanes);
            let bits = |matches: u8x16| u64::from(matches.to_bitmask()) << (index * LANES);
            masks.quotes |= bits(equal(lanes, b'"'));
            masks.backslashes |= bits(equal(lanes, b'\\'));
            masks.controls |= bits(control(lanes));
            masks.usual_escapes |= bits(equal(lanes, b'n') | equal(lanes, b't'));
        }
        masks
    }
}

#[inline]
fn equal(lanes: u8x16, byte: u8) -> u8x16 {
    lanes.simd_eq(u8x16::splat(byte))
}

#[inline]
fn control(lanes: u8x16) -> u8x16 {
    lanes.min(u8x16::splat(0x1f)).simd_eq(lanes)
}

/// The bytes that a backslash escapes, and whether the next block's first is one of them.
///
/// In a run of backslashes every second byte is escaped: the odd ones if the run starts on an even
/// bit, and otherwise the even ones. Adding a run's first bit to it clears the run, which tells the
/// two kinds apart. The method is Langdale and Lemire's.
#[inline]
fn escaped_bytes(backslashes: u64, first_is_escaped: bool) -> (u64, bool) {
    let backslashes = backslashes & !u64::from(first_is_escaped);
    let after_backslash = backslashes << 1 | u64::from(first_is_escaped);
    let odd_starts = backslashes & !after_backslash & !EVEN_BITS;
    let (even_runs, reaches_next) = backslashes.overflowing_add(odd_starts);
    ((EVEN_BITS ^ (even_runs << 1)) & after_backslash, reaches_next)
}

fn is_escape(after_backslash: &[u8]) -> bool {
    match after_backslash {
        [b'/' | b'b' | b'f' | b'r', ..] => true,
        [b'u', digits @ ..] => {
            digits.first_chunk::<4>().is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit))
        }
        _ => false,
    }
}
