//! Rows as CSV that a spreadsheet opens as data.

use std::borrow::Cow;
use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::printable;

pub(super) fn write(
    blank: &impl Serialize,
    rows: impl Iterator<Item = io::Result<impl Serialize>>,
    out: &mut impl Write,
) -> io::Result<()> {
    let blank = serde_json::to_value(blank)?;
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(headings("", &blank)).map_err(cause)?;
    for row in rows {
        write_fields(&blank, Some(&serde_json::to_string(&row?)?), &mut writer)?;
        writer.write_record(None::<&str>).map_err(cause)?;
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

/// `{"cost": {"usd": 1}}` has the heading `cost_usd`.
fn headings(key: &str, blank: &Value) -> Vec<String> {
    let Value::Object(fields) = blank else { return vec![key.to_owned()] };
    let joint = if key.is_empty() { "" } else { "_" };
    fields.iter().flat_map(|(name, blank)| headings(&format!("{key}{joint}{name}"), blank)).collect()
}

/// Takes the row as JSON text, since a tree of values for each would take most of an export's time.
fn write_fields(blank: &Value, json: Option<&str>, writer: &mut csv::Writer<impl Write>) -> io::Result<()> {
    let Value::Object(fields) = blank else {
        let written = match json {
            Some(json) => writer.write_field(field(json)?.as_ref()),
            None => writer.write_field(field(&blank.to_string())?.as_ref()),
        };
        return written.map_err(cause);
    };
    let own: Option<FxHashMap<&str, &RawValue>> = serde_json::from_str(json.unwrap_or("null"))?;
    let json_of = |name: &str| Some(own.as_ref()?.get(name)?.get());
    fields.iter().try_for_each(|(name, blank)| write_fields(blank, json_of(name), writer))
}

fn field(json: &str) -> io::Result<Cow<'_, str>> {
    Ok(match json {
        "null" => "".into(),
        _ if json.starts_with('"') => inert(&serde_json::from_str::<String>(json)?).into(),
        _ if json.starts_with('[') => match serde_json::from_str::<Vec<String>>(json) {
            Ok(texts) => inert(&texts.join(" | ")).into(),
            Err(_) => printable(json).into(),
        },
        // Rust's own formatting has no exponents, which some spreadsheets' locales would misread.
        _ if json.contains(['.', 'e']) => {
            json.parse().map_or(json.into(), |number: f64| number.to_string().into())
        }
        _ => json.into(),
    })
}

/// An apostrophe makes a spreadsheet take as text what it would otherwise run as a formula.
fn inert(text: &str) -> String {
    let text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_row_takes_the_blank_rows_columns_and_what_it_omits() {
        let blank = json!({"name": "", "cost": {"usd": null, "whole": 0}, "list": [], "ok": false});
        let rows = [
            json!({"list": ["a", "b,c"], "name": "-1", "cost": {"usd": 1e-7, "whole": 2.0}, "ok": true}),
            json!({"name": null, "cost": null, "list": [{"a": 1}]}),
        ];
        let mut out = Vec::new();
        super::write(&blank, rows.iter().map(Ok), &mut out).unwrap();
        let expected = "name,cost_usd,cost_whole,list,ok\n'-1,0.0000001,2,\"a | b,c\",true\n,,0,\"[{\"\"a\"\":1}]\",false\n";
        assert_eq!(String::from_utf8(out).unwrap(), expected);
    }
}
