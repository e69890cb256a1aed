//! An array of records that is read in the same pass as its parent, where a second pass would cost too much.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Object, Raw, parse};

pub(crate) struct Objects<'a, T> {
    /// The objects in the value, if it is an array.
    pub items: Vec<T>,
    /// The value, if it is not.
    pub other: Raw<'a>,
}

impl<T> Default for Objects<'_, T> {
    fn default() -> Self {
        Self { items: Vec::new(), other: Raw::default() }
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Objects<'a, T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(parse::ARRAY_OR_RAW, ObjectsVisitor(PhantomData))
    }
}

struct ObjectsVisitor<'a, T>(PhantomData<Objects<'a, T>>);

impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for ObjectsVisitor<'a, T> {
    type Value = Objects<'a, T>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        // Most have one or two, and a vector would start with room for four.
        let mut items = Vec::with_capacity(2);
        while let Some(Object(item)) = array.next_element()? {
            items.extend(item);
        }
        Ok(Objects { items, other: Raw::default() })
    }

    fn visit_borrowed_str<E>(self, json: &'de str) -> Result<Self::Value, E> {
        Ok(Objects { items: Vec::new(), other: Raw::of(json) })
    }

    /// From `serde_json`.
    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        let raw = <Raw<'de>>::deserialize(deserializer)?;
        let other = if raw.json().starts_with('[') { Raw::default() } else { raw };
        Ok(Objects { items: raw.objects().collect(), other })
    }
}

#[test]
fn either_parser_gives_an_arrays_objects_or_the_value_as_written() {
    super::records! { struct Block<'a> { name } }

    for (json, names, other) in [
        (r#"[{"name": 1}, 7, {"name": 2}]"#, "12", ""),
        (r#""a\n""#, "", r#""a\n""#),
        ("null", "", ""),
        ("{}", "", "{}"),
    ] {
        let both: [Objects<Block>; 2] = [parse(json).unwrap(), serde_json::from_str(json).unwrap()];
        for value in both {
            assert_eq!(String::from_iter(value.items.iter().map(|block| block.name.json())), names);
            assert_eq!(value.other.json(), other);
        }
    }
}
