//! The values of a row that no query selects by, as one blob. SQLite spends longer on each column of
//! a row than on its bytes.
//!
//! A value is a LEB128 number: 0 for NULL, and otherwise one more than its zigzag form. A text is its
//! length, then its bytes. Values missing at the end are NULL, so a later format can add some.

use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Error, Result, ffi};

#[derive(Default)]
pub struct Packer(pub Vec<u8>);

impl Packer {
    pub fn numbers(&mut self, numbers: &[Option<i64>]) {
        // Held here, its length and address stay in registers.
        let mut bytes = std::mem::take(&mut self.0);
        for number in numbers {
            let mut rest = match number {
                Some(number) => u128::from((number << 1 ^ number >> 63).cast_unsigned()) + 1,
                None => 0,
            };
            while rest >= 0x80 {
                bytes.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            bytes.push(rest as u8);
        }
        self.0 = bytes;
    }

    pub(super) fn text(&mut self, text: Option<&str>) {
        self.numbers(&[text.map(|text| text.len() as i64)]);
        self.0.extend_from_slice(text.unwrap_or_default().as_bytes());
    }
}

/// Gives the values in the order in which they were packed.
pub struct Unpacker<'a>(pub &'a [u8]);

impl<'a> Unpacker<'a> {
    #[inline(always)]
    pub(super) fn optional<N: TryFrom<i64>>(&mut self) -> Result<Option<N>, Damaged> {
        self.next()?.map(|number| N::try_from(number).map_err(|_| Damaged)).transpose()
    }

    #[inline(always)]
    pub fn number<N: TryFrom<i64>>(&mut self) -> Result<N, Damaged> {
        self.optional()?.ok_or(Damaged)
    }

    pub(super) fn flag(&mut self) -> Result<bool, Damaged> {
        Ok(self.number::<i64>()? != 0)
    }

    pub(super) fn text(&mut self) -> Result<Option<&'a str>, Damaged> {
        let Some(length) = self.optional()? else { return Ok(None) };
        let bytes = self.0.split_off(..length).ok_or(Damaged)?;
        str::from_utf8(bytes).map(Some).map_err(|_| Damaged)
    }

    /// A text that `parse` must accept.
    pub(super) fn parsed<T>(&mut self, parse: impl FnOnce(&str) -> Option<T>) -> Result<Option<T>, Damaged> {
        self.text()?.map(|text| parse(text).ok_or(Damaged)).transpose()
    }

    #[inline(always)]
    fn next(&mut self) -> Result<Option<i64>, Damaged> {
        let zigzag = match self.0.split_off_first() {
            None | Some(0) => return Ok(None),
            Some(&byte @ ..0x80) => u64::from(byte) - 1,
            Some(&byte) => self.long_zigzag(byte).ok_or(Damaged)?,
        };
        Ok(Some((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed()))
    }

    fn long_zigzag(&mut self, first: u8) -> Option<u64> {
        let (mut stored, mut shift) = (u128::from(first & 0x7f), 7);
        while shift < 70 {
            let byte = *self.0.split_off_first()?;
            stored |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return stored.checked_sub(1)?.try_into().ok();
            }
            shift += 7;
        }
        None
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("a row cannot be unpacked")]
pub struct Damaged;

impl From<Damaged> for Error {
    fn from(damaged: Damaged) -> Self {
        Self::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), Some(damaged.to_string()))
    }
}

/// Gives the migrations `packed(value, …)`, and `half(key, 0)` and `half(key, 1)`.
pub(super) fn add_functions(database: &Connection) -> Result<()> {
    let packed = |values: &mut Context| {
        let mut packer = Packer::default();
        for value in (0..values.len()).map(|index| values.get_raw(index)) {
            match value {
                ValueRef::Text(_) => packer.text(Some(value.as_str()?)),
                _ => packer.numbers(&[value.as_i64_or_null()?]),
            }
        }
        Ok(packer.0)
    };
    let half = |values: &mut Context| {
        let halves = super::rows::halves(tokledger_adapters::Key(values.get(0)?));
        Ok(halves[usize::from(values.get::<bool>(1)?)])
    };
    database.create_scalar_function("packed", -1, FunctionFlags::default(), packed)?;
    database.create_scalar_function("half", 2, FunctionFlags::default(), half)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_have_the_bytes_that_the_format_says() {
        let mut packer = Packer::default();
        packer.numbers(&[None, Some(0), Some(-1), Some(1), Some(63), Some(-64), Some(150)]);
        packer.text(Some("é"));
        packer.text(Some(""));
        packer.text(None);
        // 150 is 300 in zigzag form, and 301 is 2 × 128 + 45.
        assert_eq!(packer.0, [0, 1, 2, 3, 127, 0x80, 1, 0x80 + 45, 2, 5, 0xc3, 0xa9, 1, 0]);
    }

    #[test]
    fn every_size_of_number_comes_back() {
        let around = |power: i64| [power - 1, power, -power, -power - 1];
        let numbers = (0..63).flat_map(|bits| around(1 << bits)).chain([i64::MIN, i64::MAX]);
        let (numbers, mut packer) = (Vec::from_iter(numbers.map(Some)), Packer::default());
        packer.numbers(&numbers);
        let mut values = Unpacker(&packer.0);
        for number in numbers.into_iter().chain([None]) {
            assert_eq!(values.optional(), Ok(number));
        }
    }

    #[test]
    fn damaged_bytes_are_refused() {
        let too_large = [[0xff; 9].as_slice(), &[2]].concat();
        for bytes in [&[0x80][..], &[0x80; 30], &too_large] {
            assert_eq!(Unpacker(bytes).optional::<i64>(), Err(Damaged));
        }
        assert_eq!(Unpacker(&[2]).optional::<u64>(), Err(Damaged), "a count of -1");
        assert_eq!(Unpacker(&[]).number::<u64>(), Err(Damaged));
        for text in [&[5, b'a'][..], &[3, 0xff], &[2]] {
            assert_eq!(Unpacker(text).text(), Err(Damaged));
        }
    }
}
