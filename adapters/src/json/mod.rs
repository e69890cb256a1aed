//! Borrowed JSON fields that accept any value, so that a field of the wrong type costs only itself.
//!
//! Declare a record with [`records!`], from [`Raw`], [`Object`] and `Count` fields. Its strings are
//! unescaped only when asked for.

mod cursor;
mod objects;
mod parse;
mod records;
mod strings;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

pub(crate) use objects::Objects;
pub(crate) use parse::parse;
pub(crate) use records::records;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// Any JSON value, still as written. Absent and `null` are alike.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Raw<'a>(&'a str);

impl<'de: 'a, 'a> Deserialize<'de> for Raw<'a> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(parse::RAW, AsWritten).map(Self::of)
    }
}

struct AsWritten;

impl<'de> Visitor<'de> for AsWritten {
    type Value = &'de str;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    /// From [`parse`].
    fn visit_borrowed_str<E>(self, json: &'de str) -> Result<&'de str, E> {
        Ok(json)
    }

    /// From `serde_json`.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<&'de str, D::Error> {
        <&RawValue>::deserialize(deserializer).map(RawValue::get)
    }
}

impl<'a> Raw<'a> {
    #[inline]
    fn of(json: &'a str) -> Self {
        Self(if json == "null" { "" } else { json })
    }

    /// The value's JSON, with its quotes and escapes: enough to hash it, or to find a plain phrase.
    pub fn json(self) -> &'a str {
        self.0
    }

    pub fn is_absent(self) -> bool {
        self.0.is_empty()
    }

    /// Whether this is the given string, which must need no escapes.
    pub fn is(self, text: &str) -> bool {
        self.unquoted() == Some(text)
    }

    pub fn flag(self) -> Option<bool> {
        self.0.parse().ok()
    }

    pub fn is_true(self) -> bool {
        self.flag() == Some(true)
    }

    pub fn number(self) -> Option<f64> {
        self.0.parse().ok()
    }

    /// A string that is not empty. Half a surrogate pair, which JavaScript leaves when it cuts a
    /// text short, becomes U+FFFD.
    pub fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.unquoted().filter(|inner| !inner.is_empty())?;
        // Most are so short that a search which could stop early takes longer.
        if !inner.bytes().fold(false, |has_escape, byte| has_escape | (byte == b'\\')) {
            return Some(inner.into());
        }
        serde_json::Deserializer::from_str(self.0).deserialize_bytes(LossyText).ok().map(Cow::Owned)
    }

    pub fn string(self) -> Option<String> {
        self.text().map(Cow::into_owned)
    }

    /// Epoch milliseconds, from a number of them or from an RFC 3339 string.
    pub fn millis(self) -> Option<i64> {
        match self.unquoted() {
            Some(text) => Some(chrono::DateTime::parse_from_rfc3339(text).ok()?.timestamp_millis()),
            None => self.number().map(|millis| millis as i64),
        }
    }

    /// The value as a record, if it is an object.
    pub fn object<T: Deserialize<'a>>(self) -> Option<T> {
        self.0.starts_with('{').then(|| parse(self.0))?
    }

    /// The members of the value that are objects, if it is an object whose keys are data.
    pub fn members<T: Deserialize<'a>>(self) -> impl Iterator<Item = (String, T)> {
        let members: BTreeMap<String, Object<T>> = self.object().unwrap_or_default();
        members.into_iter().filter_map(|(name, member)| Some((name, member.0?)))
    }

    /// The objects in the value, if it is an array.
    pub fn objects<T: Deserialize<'a>>(self) -> impl Iterator<Item = T> {
        self.items::<Object<T>>().into_iter().filter_map(|item| item.0)
    }

    /// The items of the value, if it is an array.
    pub fn items<T: Deserialize<'a>>(self) -> Vec<T> {
        self.0.starts_with('[').then(|| parse(self.0)).flatten().unwrap_or_default()
    }

    fn unquoted(self) -> Option<&'a str> {
        self.0.strip_prefix('"')?.strip_suffix('"')
    }
}

/// Whether JSON that may be cut short has `key`, at any depth. Inside a string its quotes are escaped.
pub(crate) fn has_key(json: &str, key: &str) -> bool {
    after_key(json, key).is_some()
}

/// The text that follows the first `"key":`.
pub(crate) fn after_key<'a>(json: &'a str, key: &str) -> Option<&'a str> {
    json.split(&format!("\"{key}\"")).skip(1).find_map(|rest| rest.trim_start().strip_prefix(':'))
}

/// Like `String::from_utf8_lossy`, which is many times slower on text that is valid.
pub(crate) fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    simdutf8::basic::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from)
}

struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(lossy(bytes).into_owned())
    }
}

/// A nested record, read in the same pass as its parent. Any other kind of value is `None`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Object<T>(pub Option<T>);

impl<T> Default for Object<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Default + Copy> Object<T> {
    pub fn or_default(&self) -> T {
        self.0.unwrap_or_default()
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Object<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ObjectVisitor(PhantomData)).map(Self)
    }
}

struct ObjectVisitor<T>(PhantomData<T>);

macro_rules! visit_as_none {
    ($($method:ident($($value:ty)?)),+) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<Self::Value, E> { Ok(None) })+
    };
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for ObjectVisitor<T> {
    type Value = Option<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(de::value::MapAccessDeserializer::new(map)).map(Some)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| None)
    }

    visit_as_none!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default, Deserialize)]
    #[serde(default, bound = "'de: 'a")]
    struct Record<'a> {
        name: Raw<'a>,
        inner: Object<Box<Record<'a>>>,
    }

    #[test]
    fn a_value_of_the_wrong_type_costs_only_itself() {
        for wrong in ["7", "\"text\"", "[1, {}]", "true", "null"] {
            let json = format!(r#"{{"inner": {wrong}, "name": "kept"}}"#);
            let record: Record = serde_json::from_str(&json).unwrap();
            assert!(record.inner.0.is_none() && record.name.is("kept"), "{wrong}");
        }
    }

    #[test]
    fn half_a_surrogate_pair_does_not_hide_the_text() {
        let record: Record = serde_json::from_str(r#"{"name": "cut \ud83d\nhere"}"#).unwrap();
        let text = record.name.text().unwrap();
        assert!(text.starts_with("cut \u{fffd}") && text.ends_with("\nhere"));
    }
}
