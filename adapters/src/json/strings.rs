//! Finds where JSON strings end, 64 bytes at a time.
//!
//! Nearly all of an agent's files is text that no adapter reads, and much of that is code, with an
//! escape every few bytes. A scanner that stops at each escape spends most of a scan here.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

const BLOCK: usize = 64;
const WINDOW_BLOCKS: usize = 16;
const EVEN_BITS: u64 = 0x5555_5555_5555_5555;

/// Marks for a stretch of one text, which serve all the strings in it. Those are asked for in order.
#[derive(Default)]
pub(super) struct Window {
    start: usize,
    end: usize,
    blocks: [Marks; WINDOW_BLOCKS],
    /// Whether the byte at `end` follows an escaping backslash.
    end_is_escaped: bool,
}

/// One bit for each byte of a block.
#[derive(Clone, Copy, Default)]
struct Marks {
    /// What no string goes past: a quote that is not escaped, a control character, a wrong escape.
    stops: u64,
    backslashes: u64,
}

impl Window {
    /// The index of the quote that closes the string whose content begins at `at`, and whether the
    /// content has escapes. `None` if the string is invalid or never ends.
    #[inline(always)]
    pub fn closing_quote(&mut self, bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
        let mut has_escapes = false;
        loop {
            if at >= self.end {
                self.move_to(bytes, at);
            }
            let (block, bit) = ((at - self.start) / BLOCK % WINDOW_BLOCKS, (at - self.start) % BLOCK);
            let (stops, backslashes) =
                (self.blocks[block].stops >> bit, self.blocks[block].backslashes >> bit);
            has_escapes |= backslashes.trailing_zeros() < stops.trailing_zeros();
            if stops != 0 {
                let stop = at + stops.trailing_zeros() as usize;
                return (*bytes.get(stop)? == b'"').then_some((stop, has_escapes));
            }
            at += BLOCK - bit;
        }
    }

    #[inline(never)]
    fn move_to(&mut self, bytes: &[u8], start: usize) {
        self.end_is_escaped &= start == self.end;
        (self.start, self.end) = (start, start + WINDOW_BLOCKS * BLOCK);
        dispatch!(Level::new(), simd => self.mark(simd, bytes.get(start..).unwrap_or_default()));
    }

    #[inline(always)]
    fn mark<S: Simd>(&mut self, simd: S, mut rest: &[u8]) {
        for marks in &mut self.blocks {
            let Some((block, after)) = rest.split_first_chunk() else {
                // The padding counts as control characters, which stop a string that is cut short.
                let mut block = [0; BLOCK];
                block[..rest.len()].copy_from_slice(rest);
                *marks = Marks::of(simd, &block, rest, &mut self.end_is_escaped);
                return;
            };
            *marks = Marks::of(simd, block, rest, &mut self.end_is_escaped);
            rest = after;
        }
    }
}

impl Marks {
    /// `rest` is the text from the block's start on. `is_escaped` is carried from block to block.
    #[inline(always)]
    fn of<S: Simd>(simd: S, block: &[u8; BLOCK], rest: &[u8], is_escaped: &mut bool) -> Self {
        let lanes = u8x64::load_array_ref(simd, block);
        let (quotes, backslashes) = (lanes.simd_eq(b'"').to_bitmask(), lanes.simd_eq(b'\\').to_bitmask());
        let escaped;
        (escaped, *is_escaped) = escaped_bytes(backslashes, *is_escaped);
        let mut stops = quotes & !escaped | lanes.simd_le(0x1f).to_bitmask();

        let usual_letters = (lanes.simd_eq(b'n') | lanes.simd_eq(b't')).to_bitmask();
        let mut unusual = escaped & !(quotes | backslashes | usual_letters);
        while unusual != 0 {
            let bit = unusual.trailing_zeros();
            stops |= u64::from(!rest.get(bit as usize..).is_some_and(is_escape)) << bit;
            unusual &= unusual - 1;
        }
        Self { stops, backslashes }
    }
}

/// The bytes that a backslash escapes, and whether the next block's first is one of them.
///
/// In a run of backslashes every second byte is escaped: the odd ones if the run starts on an even
/// bit, and otherwise the even ones. Adding a run's first bit to it clears the run, which tells the
/// two kinds apart. The method is Langdale and Lemire's.
#[inline(always)]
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
