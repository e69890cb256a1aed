//! GitHub's usage report, in premium requests or in AI credits.

use crate::bills::line::Entry;
use crate::bills::{Figures, Line};
use crate::sheet::{Fault, Row};

pub(super) fn usage(row: &Row) -> Result<Entry, Fault> {
    let (millis, unit) = (row.need("date", Row::time)?, row.word("unit_type"));
    let model = row.name("model").map(|name| name.trim_start_matches("Auto:").trim_start().to_owned());
    // Credits were `ai-units` at first, and other products than Copilot spend them too.
    let is_for_a_model = model.is_some() || unit.contains("request") || unit.starts_with("ai");
    // The report of a whole account has Actions and storage too.
    if !is_for_a_model && !(row.word("product") + &row.word("sku")).contains("copilot") {
        return Ok(Entry::Idle(millis));
    }
    let count = |names| row.count(row.column(names));
    let tokens = Figures::of_parts([
        count(&["input", "total_input_tokens"])?,
        count(&["cache_read", "total_cache_read_tokens"])?,
        count(&["cache_write", "total_cache_creation_tokens"])?,
        count(&["output", "total_output_tokens"])?,
    ]);
    let figures = Figures {
        nano_usd: Some(row.need("net_amount", Row::dollars)?),
        list_nano_usd: row.dollars("gross_amount")?,
        premium_thousandths: unit
            .contains("request")
            .then(|| row.count_in("quantity", 1000).ok().flatten().unwrap_or(0)),
        ..tokens
    };
    let item = (!is_for_a_model).then(|| row.name("sku").unwrap_or(unit));
    Ok(Entry::Line(Line { model, item, figures, ..Line::at(millis) }))
}
