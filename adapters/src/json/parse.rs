//! Deserializes records through a [`Cursor`]. It handles objects and arrays itself, and leaves the
//! few strings and numbers that are really decoded to `serde_json`.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Error;

use super::cursor::Cursor;

/// A newtype of this name is given its value's text as written.
pub(super) const RAW: &str = "Raw";
/// Likewise, unless the value is an array.
pub(super) const ARRAY_OR_RAW: &str = "ArrayOrRaw";

/// `None` if `text` is not JSON, or not of the shape of `T`.
pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    let mut parser = Parser(Cursor::new(text));
    T::deserialize(&mut parser).ok().filter(|_| parser.0.peek().is_none())
}

struct Parser<'a>(Cursor<'a>);

#[inline]
fn valid<T>(step: Option<T>) -> Result<T, Error> {
    step.ok_or_else(|| de::Error::custom("invalid JSON"))
}

impl<'de> Parser<'de> {
    fn scalar(&mut self) -> Result<serde_json::Deserializer<serde_json::de::StrRead<'de>>, Error> {
        valid(self.0.value()).map(serde_json::Deserializer::from_str)
    }
}

impl<'de> Deserializer<'de> for &mut Parser<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let close = match valid(self.0.peek())? {
            b'{' => b'}',
            b'[' => b']',
            _ => return self.scalar()?.deserialize_any(visitor),
        };
        valid(self.0.enter())?;
        let items = Items { parser: self, is_first: true };
        let value = if close == b'}' { visitor.visit_map(items) } else { visitor.visit_seq(items) }?;
        valid(self.0.leave(close)).map(|()| value)
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Error> {
        match name {
            ARRAY_OR_RAW if self.0.peek() == Some(b'[') => self.deserialize_any(visitor),
            RAW | ARRAY_OR_RAW => visitor.visit_borrowed_str(valid(self.0.value())?),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    #[inline]
    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        valid(self.0.skip())?;
        visitor.visit_unit()
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.peek() != Some(b'n') {
            return visitor.visit_some(self);
        }
        valid(self.0.skip())?;
        visitor.visit_none()
    }

    /// Serde would also fill a record from an array, field by field.
    #[inline]
    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        valid(self.0.peek().filter(|byte| *byte == b'{').and_then(|_| self.0.enter()))?;
        let record = visitor.visit_map(Items { parser: self, is_first: true })?;
        valid(self.0.leave(b'}')).map(|()| record)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct seq
        tuple tuple_struct map enum identifier
    }
}

/// The inside of an array or an object.
struct Items<'p, 'de> {
    parser: &'p mut Parser<'de>,
    is_first: bool,
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>, Error> {
        let has_item = valid(self.parser.0.has_item(b']', std::mem::take(&mut self.is_first)))?;
        if has_item { seed.deserialize(&mut *self.parser).map(Some) } else { Ok(None) }
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, Error> {
        match valid(self.parser.0.next_key(std::mem::take(&mut self.is_first)))? {
            None => return Ok(None),
            Some((key, false)) => seed.deserialize(BorrowedStrDeserializer::new(key)),
            Some((key, true)) => seed.deserialize(unescaped(key)?.into_deserializer()),
        }
        .map(Some)
    }

    #[inline]
    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, Error> {
        seed.deserialize(&mut *self.parser)
    }
}

#[cold]
fn unescaped(key: &str) -> Result<String, Error> {
    serde_json::from_str(&format!("\"{key}\""))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde::de::IgnoredAny;
    use serde_json::Value;

    use super::parse;

    const LONG_TEXT: &str =
        "text that goes on for longer than one block of the scanner without an escape in it";

    /// JSON text that is dense with escapes, in runs that cross the scanner's blocks and windows.
    fn json() -> impl Strategy<Value = String> {
        let piece = prop::sample::select(
            &[r"\\", r"\\\\\\", r#"\""#, r"\n", r"\/", r"\u00e9", "n", "é", "plain text", LONG_TEXT][..],
        );
        let string =
            prop::collection::vec(piece, 0..60).prop_map(|pieces| format!("\"{}\"", pieces.concat())).boxed();
        let scalar = prop::sample::select(&["0", "-12", "1.5e-3", "2E+4", "true", "false", "null"][..]);
        prop_oneof![string.clone(), scalar.prop_map(String::from)].prop_recursive(3, 12, 4, move |value| {
            let member = (string.clone(), value.clone()).prop_map(|(key, value)| format!("{key} :{value}"));
            prop_oneof![
                prop::collection::vec(value, 0..4).prop_map(|items| format!("[{}]", items.join(",\n"))),
                prop::collection::vec(member, 0..4).prop_map(|members| format!("{{ {}}}", members.join(","))),
            ]
        })
    }

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_reads_and_refuses_what_serde_json_does(
            text in json(),
            place in any::<prop::sample::Index>(),
            damage in prop::sample::select(&["", "\\", "\"", "\0", "\t", ",", "]", "}", "0", "u", "-", "."][..]),
        ) {
            prop_assert_eq!(parse::<Value>(&text), Some(serde_json::from_str::<Value>(&text).unwrap()));
            let (before, after) = text.split_at(text.floor_char_boundary(place.index(text.len())));
            let shortened: String = after.chars().skip(1).collect();
            for damaged in [format!("{before}{damage}{after}"), format!("{before}{damage}{shortened}"), before.to_owned()] {
                let is_valid = serde_json::from_str::<IgnoredAny>(&damaged).is_ok();
                prop_assert_eq!(parse::<IgnoredAny>(&damaged).is_some(), is_valid, "{}", damaged);
            }
        }
    }

    #[test]
    fn endless_nesting_is_refused() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse::<IgnoredAny>(&nested(500)).is_some());
        assert!(parse::<IgnoredAny>(&nested(1_000_000)).is_none());
    }
}
