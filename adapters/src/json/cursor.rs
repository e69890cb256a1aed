//! Walks JSON text, checking it and building nothing.

use std::ops::Range;

use super::strings::Window;

/// Far deeper than any tool's arguments, and shallow enough for a thread's stack.
const MAX_DEPTH: u32 = 512;

/// Each method gives `None` for text that is not valid JSON.
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
    depth: u32,
    window: Window,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, at: 0, depth: 0, window: Window::default() }
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                byte @ b'!'.. => return Some(byte),
                b' ' | b'\n' | b'\r' | b'\t' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline]
    fn expect(&mut self, byte: u8) -> Option<()> {
        (self.peek()? == byte).then(|| self.at += 1)
    }

    /// Steps into the array or object that `peek` has just shown.
    #[inline]
    pub fn enter(&mut self) -> Option<()> {
        self.at += 1;
        self.depth += 1;
        (self.depth <= MAX_DEPTH).then_some(())
    }

    /// Whether another item follows, rather than the bracket `close`.
    #[inline]
    pub fn has_item(&mut self, close: u8, is_first: bool) -> Option<bool> {
        if self.peek()? == close {
            return Some(false);
        }
        if is_first { Some(true) } else { self.expect(b',').map(|()| true) }
    }

    #[inline]
    pub fn leave(&mut self, close: u8) -> Option<()> {
        self.depth -= 1;
        self.expect(close)
    }

    /// The object's next key as written, without its quotes, and whether it has escapes.
    #[inline(always)]
    pub fn next_key(&mut self, is_first: bool) -> Option<Option<(&'a str, bool)>> {
        if !is_first && self.text.as_bytes().get(self.at..self.at + 2) == Some(b",\"") {
            self.at += 1;
        } else if !self.has_item(b'}', is_first)? {
            return Some(None);
        } else if self.peek()? != b'"' {
            return None;
        }
        let (content, has_escapes) = self.string()?;
        self.expect(b':')?;
        Some(Some((self.text.get(content)?, has_escapes)))
    }

    /// Passes over a value, and gives it as written.
    #[inline]
    pub fn value(&mut self) -> Option<&'a str> {
        let (first, start) = (self.peek()?, self.at);
        self.skip_from(first)?;
        self.text.get(start..self.at)
    }

    #[inline]
    pub fn skip(&mut self) -> Option<()> {
        let first = self.peek()?;
        self.skip_from(first)
    }

    #[inline]
    fn skip_from(&mut self, first: u8) -> Option<()> {
        match first {
            b'"' => self.string().map(drop),
            b'{' => self.skip_object(),
            b'[' => self.skip_array(),
            b'n' => self.word("null"),
            b't' => self.word("true"),
            b'f' => self.word("false"),
            _ => self.number(),
        }
    }

    #[inline(never)]
    fn skip_object(&mut self) -> Option<()> {
        self.enter()?;
        let mut is_first = true;
        while self.next_key(std::mem::take(&mut is_first))?.is_some() {
            self.skip()?;
        }
        self.leave(b'}')
    }

    #[inline(never)]
    fn skip_array(&mut self) -> Option<()> {
        self.enter()?;
        let mut is_first = true;
        while self.has_item(b']', std::mem::take(&mut is_first))? {
            self.skip()?;
        }
        self.leave(b']')
    }

    /// From its opening quote.
    #[inline(always)]
    fn string(&mut self) -> Option<(Range<usize>, bool)> {
        let start = self.at + 1;
        let (end, has_escapes) = self.window.closing_quote(self.text.as_bytes(), start)?;
        self.at = end + 1;
        Some((start..end, has_escapes))
    }

    fn word(&mut self, word: &str) -> Option<()> {
        self.text.as_bytes().get(self.at..)?.starts_with(word.as_bytes()).then(|| self.at += word.len())
    }

    fn number(&mut self) -> Option<()> {
        self.take(b"-");
        if !self.take(b"0") {
            self.digits()?;
        }
        if self.take(b".") {
            self.digits()?;
        }
        if self.take(b"eE") {
            self.take(b"+-");
            self.digits()?;
        }
        Some(())
    }

    /// Takes one byte, if it is among these.
    #[inline]
    fn take(&mut self, any_of: &[u8]) -> bool {
        let is_there =
            self.text.as_bytes().get(self.at).is_some_and(|next| any_of.iter().any(|byte| byte == next));
        self.at += usize::from(is_there);
        is_there
    }

    fn digits(&mut self) -> Option<()> {
        let count =
            self.text.as_bytes().get(self.at..)?.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| self.at += count)
    }
}
