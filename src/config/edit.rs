//! Changes the config's text, keeping its comments and its layout.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::{Config, Instant, read_text};

pub struct PriceEntry<'a> {
    pub model: &'a str,
    pub provider: Option<&'a str>,
    /// As the user wrote it.
    pub since: Option<&'a str>,
    /// By their keys. `None` takes a rate out.
    pub rates: [(&'static str, Option<f64>); 5],
}

/// Replaces the entry with this model, provider and date, or else adds one.
pub fn set_price(path: &Path, entry: &PriceEntry) -> Result<()> {
    let is_read_only = path.metadata().is_ok_and(|file| file.permissions().readonly());
    ensure!(!is_read_only, "it is read-only; make it writable, or name another with --config");
    let before = if path.exists() { read_text(path)? } else { String::new() };
    let since = entry.since.map(str::parse::<Instant>).transpose().map_err(anyhow::Error::msg)?;
    let same =
        |own: Option<&str>, other: Option<&str>| own.map(str::to_lowercase) == other.map(str::to_lowercase);
    let existing = Config::parse(&before)?.prices.iter().rposition(|price| {
        same(Some(&price.model), Some(entry.model))
            && same(price.provider.as_deref(), entry.provider)
            && price.since == since
    });

    let mut document: DocumentMut = before.parse()?;
    // Comments at the end of the file would otherwise end up below the new entry.
    let closing = if existing.is_none() {
        document.trailing().as_str().unwrap_or_default().to_owned()
    } else {
        String::new()
    };
    let prices = document.entry("prices").or_insert_with(|| ArrayOfTables::new().into());
    let mut is_last = false;
    match (&mut *prices, existing) {
        (_, Some(_)) => {}
        (Item::ArrayOfTables(tables), None) => {
            let mut table = Table::new();
            is_last = tables.is_empty() && !closing.is_empty();
            if is_last {
                table.decor_mut().set_prefix(format!("{}\n\n", closing.trim_end()));
            }
            tables.push(table);
        }
        (Item::Value(Value::Array(list)), None) => list.push(InlineTable::new()),
        _ => bail!("`prices` is not a list"),
    }
    let count =
        prices.as_array_of_tables().map(ArrayOfTables::len).or(prices.as_array().map(|list| list.len()));
    let index = existing.or(count.and_then(|count| count.checked_sub(1)));
    let table = index
        .and_then(|index| prices.get_mut(index)?.as_table_like_mut())
        .context("`prices` is not a list")?;
    if existing.is_none() {
        let names = [("model", Some(entry.model)), ("provider", entry.provider), ("since", entry.since)];
        names.into_iter().for_each(|(key, name)| put(table, key, name.map(Value::from)));
    }
    entry.rates.into_iter().for_each(|(key, rate)| put(table, key, rate.map(Value::from)));
    if is_last {
        document.set_trailing("");
    }

    let mut after = document.to_string();
    if before.contains("\r\n") {
        after = after.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Config::parse(&after)?;
    crate::atomic::replace(path, |draft| Ok(fs::write(draft, after)?))
}

fn put(table: &mut dyn TableLike, key: &str, value: Option<Value>) {
    match (table.get_mut(key).and_then(Item::as_value_mut), value) {
        (Some(old), Some(mut new)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (None, Some(new)) => drop(table.insert(key, new.into())),
        (_, None) => drop(table.remove(key)),
    }
}
