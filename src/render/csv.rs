//! Rows as CSV that a spreadsheet opens as data.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::{Map, Value};

use super::printable;

pub(super) fn write(
    blank: &impl Serialize,
    rows: impl Iterator<Item = io::Result<impl Serialize>>,
    out: &mut impl Write,
) -> io::Result<()> {
    let blank = flattened(blank)?;
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(blank.keys()).map_err(cause)?;
    for row in rows {
        let row = flattened(&row?)?;
        writer
            .write_record(blank.iter().map(|(key, default)| field(row.get(key).unwrap_or(default))))
            .map_err(cause)?;
    }
    writer.flush()
}

/// Keeps the kind of an I/O error, so that a closed pipe is still seen as one.
fn cause(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error.to_string()),
        _ => error.into(),
    }
}

/// `{"cost": {"usd": 1}}` becomes `{"cost_usd": 1}`.
fn flattened(row: &impl Serialize) -> io::Result<Map<String, Value>> {
    fn add(flat: &mut Map<String, Value>, key: String, value: Value) {
        let Value::Object(fields) = value else { return drop(flat.insert(key, value)) };
        for (name, value) in fields {
            add(flat, if key.is_empty() { name } else { format!("{key}_{name}") }, value);
        }
    }
    let mut flat = Map::new();
    add(&mut flat, String::new(), serde_json::to_value(row)?);
    Ok(flat)
}

fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        // Rust's own formatting has no exponents, which some spreadsheets' locales would misread.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::String(text) => inert(text),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            inert(&items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" | "))
        }
        other => printable(&other.to_string()),
    }
}

/// An apostrophe makes a spreadsheet take as text what it would otherwise run as a formula.
fn inert(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}
