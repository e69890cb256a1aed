//! Rows as Parquet, written one group at a time. Its columns are CSV's, each with a type.

use std::io::{self, Write};
use std::sync::Arc;

use chrono::DateTime;
use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;

use super::{Fields, Value};

/// Bounds the memory, and is enough for a reader to be quick.
const GROUP_ROWS: usize = 32_768;

/// A column has its type before its first value, and even if all are unknown, so its name decides.
fn values_for(name: &str) -> Values {
    let ends_with = |ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    match name {
        "paths" => Values::Lists(Vec::new()),
        "turn" | "requests" | "tool_calls" | "searches" => Values::Integers(Vec::new()),
        "lower_bound" | "conflict" | "biller_assumed" | "partial" | "after_truncated_read" => {
            Values::Flags(Vec::new())
        }
        _ if name == "time" || ends_with(&["PeriodStart", "PeriodEnd"]) => Values::Instants(Vec::new()),
        _ if name.starts_with("tokens_") || ends_with(&["nano_usd"]) => Values::Integers(Vec::new()),
        _ if name == "premium_requests" || ends_with(&["Cost", "Quantity", "UnitPrice"]) => {
            Values::Numbers(Vec::new())
        }
        _ => Values::Texts(Vec::new()),
    }
}

enum Values {
    Flags(Vec<bool>),
    Integers(Vec<i64>),
    Instants(Vec<i64>),
    Numbers(Vec<f64>),
    Texts(Vec<ByteArray>),
    Lists(Vec<ByteArray>),
}

struct Column {
    name: String,
    values: Values,
    /// Parquet's levels: 1 where there is a value, and in a list 1 for each value after the first.
    defined: Vec<i16>,
    repeated: Vec<i16>,
}

pub(super) fn write<R>(
    fields: &Fields<R>,
    mut rows: impl Iterator<Item = R>,
    out: &mut impl Write,
) -> io::Result<()> {
    let column =
        |name: String| Column { values: values_for(&name), name, defined: Vec::new(), repeated: Vec::new() };
    let mut columns: Vec<Column> = fields.headings().map(column).collect();
    let schema =
        format!("message tokledger {{ {} }}", columns.iter().map(Column::declaration).collect::<String>());
    let properties =
        WriterProperties::builder().set_compression(Compression::ZSTD(ZstdLevel::default())).build();
    // The library must own what it writes to, so its bytes are passed on after each group.
    let mut file =
        SerializedFileWriter::new(Vec::new(), Arc::new(parse_message_type(&schema)?), Arc::new(properties))?;
    loop {
        let mut is_empty = true;
        for row in rows.by_ref().take(GROUP_ROWS) {
            columns
                .iter_mut()
                .enumerate()
                .try_for_each(|(index, column)| column.push(fields.value(index, &row)))?;
            is_empty = false;
        }
        if is_empty {
            return out.write_all(&file.into_inner()?);
        }
        let mut group = file.next_row_group()?;
        for column in &mut columns {
            group.next_column()?.map_or(Ok(()), |writer| column.drain_into(writer))?;
        }
        group.close()?;
        out.write_all(&std::mem::take(file.inner_mut()))?;
    }
}

impl Column {
    fn declaration(&self) -> String {
        let name = &self.name;
        match self.values {
            Values::Flags(_) => format!("OPTIONAL BOOLEAN {name};"),
            Values::Integers(_) => format!("OPTIONAL INT64 {name};"),
            Values::Instants(_) => format!("OPTIONAL INT64 {name} (TIMESTAMP(MILLIS, true));"),
            Values::Numbers(_) => format!("OPTIONAL DOUBLE {name};"),
            Values::Texts(_) => format!("OPTIONAL BINARY {name} (STRING);"),
            Values::Lists(_) => {
                format!(
                    "REQUIRED GROUP {name} (LIST) {{ REPEATED GROUP list {{ REQUIRED BINARY element (STRING); }} }}"
                )
            }
        }
    }

    fn push(&mut self, value: Value) -> Result<()> {
        let text = match (&mut self.values, value) {
            (Values::Lists(values), Value::List(texts)) => {
                values.extend(texts.iter().map(|text| ByteArray::from(text.as_str())));
                for index in 0..texts.len().max(1) {
                    self.defined.push((!texts.is_empty()).into());
                    self.repeated.push((index > 0).into());
                }
                return Ok(());
            }
            (_, Value::Unknown) => {
                self.defined.push(0);
                return Ok(());
            }
            (_, Value::Text(text)) => text.into_owned(),
            (_, Value::Shown(value)) => value.to_string(),
            (_, Value::Unseen) => 0.to_string(),
            (_, value) => {
                serde_json::to_string(&value).map_err(|error| ParquetError::External(error.into()))?
            }
        };
        self.defined.push(1);
        let pushed = match &mut self.values {
            Values::Flags(values) => text.parse().ok().map(|flag| values.push(flag)),
            Values::Integers(values) => text.parse().ok().map(|integer| values.push(integer)),
            Values::Instants(values) => {
                DateTime::parse_from_rfc3339(&text).ok().map(|time| values.push(time.timestamp_millis()))
            }
            Values::Numbers(values) => text.parse().ok().map(|number| values.push(number)),
            Values::Texts(values) | Values::Lists(values) => {
                values.push(text.into_bytes().into());
                return Ok(());
            }
        };
        pushed.ok_or_else(|| ParquetError::General(format!("the column {} cannot hold {text}", self.name)))
    }

    fn drain_into(&mut self, writer: SerializedColumnWriter) -> Result<()> {
        let levels = (&self.defined[..], Some(&self.repeated[..]).filter(|levels| !levels.is_empty()));
        match &mut self.values {
            Values::Flags(values) => drain::<BoolType>(values, levels, writer),
            Values::Integers(values) | Values::Instants(values) => drain::<Int64Type>(values, levels, writer),
            Values::Numbers(values) => drain::<DoubleType>(values, levels, writer),
            Values::Texts(values) | Values::Lists(values) => drain::<ByteArrayType>(values, levels, writer),
        }?;
        self.defined.clear();
        self.repeated.clear();
        Ok(())
    }
}

fn drain<T: DataType>(
    values: &mut Vec<T::T>,
    (defined, repeated): (&[i16], Option<&[i16]>),
    mut writer: SerializedColumnWriter,
) -> Result<()> {
    writer.typed::<T>().write_batch(values, Some(defined), repeated)?;
    values.clear();
    writer.close()
}
