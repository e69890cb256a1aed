//! Repairs broken characters, so that a flaw in a reply's text does not cost its record.

use std::borrow::Cow;

const ESCAPE_BYTES: usize = "\\ud83d".len();

/// The line with U+FFFD for each byte that is not UTF-8 and for each escaped half of a surrogate
/// pair, which JavaScript leaves when it cuts a text short. `None` if it has neither.
pub(super) fn mended(line: &[u8]) -> Option<String> {
    let mut text = String::from_utf8_lossy(line);
    let mut at = 0;
    while let Some(distance) = text.as_bytes().get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += distance;
        at += match (escaped_unit(&text, at), escaped_unit(&text, at + ESCAPE_BYTES)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 2 * ESCAPE_BYTES,
            (Some(0xd800..=0xdfff), _) => {
                text.to_mut().replace_range(at..at + ESCAPE_BYTES, "\\ufffd");
                ESCAPE_BYTES
            }
            _ => 2,
        };
    }
    matches!(text, Cow::Owned(_)).then(|| text.into_owned())
}

fn escaped_unit(text: &str, at: usize) -> Option<u16> {
    u16::from_str_radix(text.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?, 16).ok()
}

#[test]
fn only_broken_characters_change() {
    assert_eq!(mended(br"\ud83d\ude00 \\ud83d \u00e9 \"), None);
    assert_eq!(mended(br"\ud83d\ud83d\ude00\ude00").unwrap(), r"\ufffd\ud83d\ude00\ufffd");
    assert_eq!(mended(b"a\xffb").unwrap(), "a\u{fffd}b");
}
