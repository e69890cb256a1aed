//! `reconcile`: the ledger beside the bills.

mod steps;

use std::cmp::Reverse;

use anyhow::{Context, Result, ensure};
use chrono::NaiveDate;
use serde_json::{Map, Value, json};
use steps::Step;

use super::bills::figure_fields;
use super::options::{ReportOptions, month};
use super::question::Question;
use super::render::{Block, Cell, Column, Fields, Figure, Page, ROWS, Report, Table, fields};
use super::words::{counted, listed};
use super::{App, Status, messages, totals};
use crate::bills::{Subject, date_of};
use crate::config::Zone;
use crate::pricing::biller_named;
use crate::query::reconcile::{Cause, ProviderSummary, Reconciliation, Row, Tolerance};
use crate::query::{Dates, Period, Span, signed_dollars, tokens_at_least};
use crate::{Dimension, Sort, Totals};

const ROWS_SHOWN: usize = 10;

/// The ledger beside the providers' bills, with the cause of each difference
///
/// It exits 1 beyond the tolerance, and 2 if no bill covers the month. Days are in UTC. --provider chooses the
/// bills; other filters narrow the ledger's side, as for an account that only one team uses.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  tokledger reconcile 2026-10\n  tokledger reconcile 2026-10 --provider anthropic --tolerance 5"
)]
pub struct Args {
    /// Such as 2026-10
    #[arg(value_parser = month)]
    month: NaiveDate,
    /// How far apart they may be, for each provider: a share of the bill, or dollars
    #[arg(long, value_name = "1%|USD", default_value = "1%")]
    tolerance: Tolerance,
    #[command(flatten)]
    report: ReportOptions,
}

pub fn run(app: &App, args: &Args) -> Result<Status> {
    let (mut query, period) = (args.report.query(&[]), Period::Month.label(args.month));
    args.report.warn_of_split("reconcile");
    if query.zone.replace(Zone::default()).is_some_and(|zone| zone.name() != "UTC") {
        messages::warning("--timezone changes nothing in `reconcile`: bills go by UTC days");
    }
    let (asked, (first, last)) =
        (query.filter(&app.settings, app.settings.now())?, Period::Month.around(args.month));
    let (since, until) = (
        asked.since.map_or(first, |since| since.max(first)),
        asked.until.map_or(last, |until| until.min(last)),
    );
    ensure!(since <= until, "those dates leave out all of {period}");
    query.dates = Dates::Between(Some(Span::Of(Period::Day, since)), Some(Span::Of(Period::Day, until)));
    let filters: Map<_, _> =
        query.values.iter().map(|(dimension, values)| (dimension.name().into(), json!(values))).collect();
    let of_bills = query
        .values
        .extract_if(.., |(dimension, _)| matches!(dimension, Dimension::Provider | Dimension::Biller));
    let spelled = |name: String| if name.contains('*') { name } else { biller_named(&name) };
    let providers: Vec<String> = of_bills.flat_map(|(_, names)| names).map(spelled).collect();

    app.ask(query, &args.report, |question| {
        let whose = if providers.is_empty() { String::new() } else { format!(" from {}", providers.join(" or ")) };
        let mut found = question.selection.reconcile(&providers, args.tolerance)?.with_context(|| {
            format!("no bill{whose} covers {period}; `tokledger bills add FILE` keeps one, and `tokledger bills list` shows those that are kept")
        })?;
        let (sum, steps) = (ProviderSummary::sum(&found.providers), steps::all(question, &found)?);
        let is_ok = sum.is_within_tolerance && args.tolerance.allows(found.rows.iter());
        found.rows.sort_by_key(|row| {
            let size = (row.difference().map(i64::unsigned_abs), row.token_difference().map(i64::unsigned_abs));
            (row.cause == Cause::Match, Reverse(size), row.place.day)
        });
        let layout = &question.query.layout;
        if layout.sort == Some(Sort::Time) {
            found.rows.sort_by_key(|row| row.place.day);
        }
        let differing = found.rows.iter().filter(|row| row.cause != Cause::Match).count();
        layout.cut(&mut found.rows, layout.sort == Some(Sort::Time));
        let mut members = members(&found, &sum, &steps);
        (members["filters"], members["period"], members["ok"]) = (filters.into(), json!(period), json!(is_ok));
        question.print(Report::new("reconcile", fields(), &found.rows, members), || Page {
            title: question.title(&format!("The ledger beside the bills{whose}")),
            blocks: blocks(question, &found, (&sum, is_ok, args.tolerance), &steps, differing),
        })?;
        Ok(if is_ok { Status::Done } else { Status::CheckFailed })
    })
}

fn fields() -> Fields<Row> {
    fields![row: Row =>
        "provider": &row.place.provider,
        "day": date_of(row.place.day).to_string(),
        "model": row.model.as_ref(),
        "ledger.usd": row.ledger.nano_usd().map(signed_dollars),
        "ledger.tokens.input": row.ledger.tokens().input,
        "ledger.tokens.cache_read": row.ledger.tokens().cache_read,
        "ledger.tokens.cache_write": row.ledger.tokens().cache_write,
        "ledger.tokens.output": row.ledger.tokens().output,
        "ledger.tokens.total": tokens_at_least(&row.ledger.tokens()),
        "ledger.observations": row.ledger.totals.observations,
        "ledger.estimated": row.ledger.totals.estimated.dollars(),
    ]
    .and(figure_fields().under("bill").of(|row: &Row| &row.bill))
    .and(fields![row: Row =>
        "difference": row.difference().map(signed_dollars),
        "cause": row.cause.name(),
        "price_part": signed_dollars(row.price_part),
        "token_difference": row.token_difference(),
        "items": &row.items,
    ])
}

fn summary_json(sum: &ProviderSummary) -> Value {
    let causes: Map<_, _> = largest_first(sum)
        .map(|(cause, amount)| (cause.name().into(), json!(signed_dollars(amount))))
        .collect();
    let ledger = if sum.bill_nano_usd.is_some() { sum.ledger_nano_usd } else { sum.uncompared_nano_usd };
    json!({
        "ledger": {"usd": ledger.map(signed_dollars)},
        "bill": {"usd": sum.bill_nano_usd.map(signed_dollars)},
        "difference": sum.difference().map(signed_dollars),
        "causes": causes,
        "compared_by_tokens": {"usd": sum.uncompared_nano_usd.map(signed_dollars)},
    })
}

fn members(found: &Reconciliation, sum: &ProviderSummary, steps: &[Step]) -> Value {
    let usage = |provider: &str, totals: &Totals| json!({"provider": provider, "observations": totals.observations, "usd": totals.usd()});
    let with = |mut json: Value, key: &str, value: Value| {
        json[key] = value;
        json
    };
    let provider = |sum: &ProviderSummary| {
        with(with(summary_json(sum), "provider", json!(sum.provider)), "ok", json!(sum.is_within_tolerance))
    };
    let step = |step: &Step| {
        json!({"provider": step.provider, "cause": step.cause.name(), "usd": step.nano_usd.map(signed_dollars),
               "tokens": step.tokens, "next": step.advice})
    };
    let apart = &found.set_apart;
    let uncovered = apart.uncovered.iter().map(|(provider, (days, totals))| {
        with(usage(provider, totals), "days", json!(Vec::from_iter(days.iter().copied().map(date_of))))
    });
    json!({
        "period": null,
        "ok": null,
        "rows": ROWS,
        "totals": summary_json(sum),
        "providers": found.providers.iter().filter(|sum| sum.has_bill).map(provider).collect::<Value>(),
        "steps": steps.iter().map(step).collect::<Value>(),
        "uncovered": uncovered.collect::<Value>(),
        "paid_by_plan": apart.paid_by_plan.iter().map(|(provider, totals)| usage(provider, totals)).collect::<Value>(),
        "without_biller": {"observations": apart.without_biller.observations, "usd": apart.without_biller.usd()},
    })
}

fn largest_first(sum: &ProviderSummary) -> impl Iterator<Item = (Cause, i64)> + use<> {
    let mut causes: Vec<_> = sum.causes.clone().into_iter().collect();
    causes.sort_by_key(|(cause, amount)| (*cause == Cause::Match, Reverse(amount.unsigned_abs())));
    causes.into_iter()
}

fn cause_name(cause: Cause) -> String {
    if cause == Cause::Match { "rounding".to_owned() } else { cause.name().replace('_', " ") }
}

fn blocks(
    question: &Question,
    found: &Reconciliation,
    (sum, is_ok, tolerance): (&ProviderSummary, bool, Tolerance),
    steps: &[Step],
    differing: usize,
) -> Vec<Block> {
    let tolerance = match tolerance {
        Tolerance::Percent(percent) => format!("{percent}%"),
        Tolerance::Usd(usd) => format!("${usd}"),
    };
    let verdict = format!("{} the tolerance of {tolerance}", if is_ok { "within" } else { "beyond" });
    let billers: Vec<_> =
        found.providers.iter().filter(|sum| sum.has_bill).map(|sum| sum.provider.clone()).collect();
    let figures = match sum.bill_nano_usd {
        Some(_) => [
            ("Billed", Cell::amount(sum.bill_nano_usd), format!("by {}", listed(&billers))),
            ("Ledger", Cell::amount(sum.ledger_nano_usd), "on the days that the bills cover".to_owned()),
            ("Difference", Cell::change(sum.difference()), verdict),
        ],
        None => [
            ("Billed", Cell::amount(None), format!("the bills from {} have no dollars", listed(&billers))),
            ("Ledger", Cell::amount(sum.uncompared_nano_usd), "on the days that the bills cover".to_owned()),
            ("Difference", Cell::change(None), format!("the tokens are {verdict}")),
        ],
    };
    let mut blocks = vec![Block::Figures(
        figures.map(|(label, value, remark)| Figure::new(label, value, remark)).to_vec(),
    )];
    blocks.extend((billers.len() > 1).then(|| Block::Table(providers_table(&found.providers, false))));
    for step in steps {
        let size = match (step.nano_usd, step.tokens) {
            (None, Some(tokens)) => format!("{} tokens", Cell::count(tokens.unsigned_abs()).show(true)),
            (amount, _) => Cell::change(amount).show(true),
        };
        blocks.push(Block::Heading(format!("{size}  {}, {}", cause_name(step.cause), step.provider)));
        blocks.push(Block::List(step.advice.clone()));
    }
    let most = question.query.layout.top.unwrap_or(ROWS_SHOWN);
    let shown: Vec<_> = found.rows.iter().filter(|row| row.cause != Cause::Match).take(most).collect();
    blocks.extend((!shown.is_empty()).then(|| Block::Table(rows_table(&shown))));
    let more = (differing > shown.len()).then(|| {
        format!(
            "{} with a difference not shown; `--top N` or `--format csv` has them.",
            counted((differing - shown.len()) as u64, "more row")
        )
    });
    blocks.extend(more.into_iter().chain(notes(found, sum)).map(Block::Note));
    blocks
}

fn notes(found: &Reconciliation, sum: &ProviderSummary) -> Vec<String> {
    let apart = &found.set_apart;
    let rounding = sum.causes.get(&Cause::Match).filter(|amount| amount.unsigned_abs() >= 5_000_000);
    let mut notes = Vec::from_iter(
        rounding.map(|amount| format!("Rounding makes up {}.", Cell::change(Some(*amount)).show(true))),
    );
    if let Some(amount) = sum.uncompared_nano_usd.filter(|_| sum.bill_nano_usd.is_some()) {
        notes.push(format!(
            "{} more of the ledger is compared by tokens alone. Add the cost export of those days.",
            Cell::amount(Some(amount)).show(true)
        ));
    }
    if found.rows.iter().any(|row| row.is_bill_an_estimate) {
        notes.push("Some of the bills' side is no invoice: Claude Code's report is an estimate for that agent alone, and LiteLLM has its own prices.".into());
    }
    for (provider, (days, totals)) in &apart.uncovered {
        notes.push(format!(
            "Uncovered: no bill from {provider} covers {} on {}.",
            totals::in_words(totals),
            steps::days_listed(days.iter().copied())
        ));
    }
    for (provider, totals) in &apart.paid_by_plan {
        let less = match crate::query::reconcile::overage(&found.rows, provider).try_into() {
            Ok(overage @ 1..) => {
                format!(", less {} beyond its allowance", Cell::amount(Some(overage)).show(true))
            }
            _ => String::new(),
        };
        notes.push(format!("Set apart: a plan paid for {} at {provider}{less}.", totals::in_words(totals)));
    }
    if apart.without_biller.observations > 0 {
        notes.push(format!(
            "Set apart: {} without a biller, as a local model is. [billers] in the config maps a provider to one.",
            totals::in_words(&apart.without_biller)
        ));
    }
    notes
}

fn rows_table(rows: &[&Row]) -> Table {
    let cells = |row: &&Row| {
        let subject = match row.place.subject {
            Subject::AllModels => Some("all models".to_owned()),
            Subject::Other => {
                Some(if row.items.is_empty() { "no model".to_owned() } else { listed(&row.items) })
            }
            _ => row.model.clone(),
        };
        let tokens = |value| Cell::Count { value, is_partial: false };
        vec![
            Cell::text(&date_of(row.place.day).format("%m-%d").to_string()),
            Cell::text(&row.place.provider),
            Cell::Text(subject),
            tokens(tokens_at_least(&row.ledger.tokens())),
            tokens(row.bill.tokens()),
            totals::cost_cell(&row.ledger.totals)
                .with_amount(row.ledger.nano_usd().map(|amount| amount.max(0).unsigned_abs())),
            Cell::amount(row.bill.nano_usd),
            Cell::change(row.difference()),
            Cell::text(&cause_name(row.cause)),
        ]
    };
    let (by_tokens, by_dollars) =
        if rows.iter().any(|row| row.bill.nano_usd.is_some()) { (1, 3) } else { (3, 1) };
    let columns = vec![
        Column::new("Day").uncut(),
        Column::optional("Provider", 2),
        Column::new("Model"),
        Column::optional("Ledger tokens", by_tokens),
        Column::optional("Bill tokens", by_tokens),
        Column::optional("Ledger", by_dollars),
        Column::optional("Bill", by_dollars),
        Column::optional("Difference", 4),
        Column::new("Cause"),
    ];
    Table { columns, rows: rows.iter().map(cells).collect(), total: None }
}

fn providers_table(all: &[ProviderSummary], with_causes: bool) -> Table {
    let cells = |sum: &ProviderSummary| {
        let is_shown = |(_, amount): &(Cause, i64)| amount.unsigned_abs() >= 5_000_000;
        let cause =
            |(cause, amount)| format!("{} {}", cause_name(cause), Cell::change(Some(amount)).show(true));
        let verdict = match (sum.is_within_tolerance, sum.bill_nano_usd) {
            (true, Some(_)) => "yes",
            (true, None) => "in tokens",
            (false, _) => "no",
        };
        let mut cells = vec![
            Cell::text(&sum.provider),
            Cell::amount(if sum.bill_nano_usd.is_some() {
                sum.ledger_nano_usd
            } else {
                sum.uncompared_nano_usd
            }),
            Cell::amount(sum.bill_nano_usd),
            Cell::change(sum.difference()),
            Cell::text(verdict),
        ];
        let causes = Vec::from_iter(largest_first(sum).filter(is_shown).map(cause)).join(", ");
        cells.extend(with_causes.then(|| Cell::text(&causes)));
        cells
    };
    let columns = ["Provider", "Ledger", "Bill", "Difference", "Agrees"].map(Column::new);
    Table {
        columns: columns.into_iter().chain(with_causes.then(|| Column::optional("Causes", 1))).collect(),
        rows: all.iter().filter(|sum| sum.has_bill).map(cells).collect(),
        total: None,
    }
}

/// A month's reconciliation in brief, for its closing and its statement. Nothing if it has no bill.
pub fn summary_blocks(all: &[ProviderSummary]) -> Vec<Block> {
    if all.is_empty() {
        return Vec::new();
    }
    let apart = |sum: &ProviderSummary| {
        let amount = |nano_usd| Cell::Money { nano_usd, is_estimate: false, is_partial: false }.show(true);
        let provider = &sum.provider;
        [
            (sum.uncovered_days > 0).then(|| {
                format!(
                    "{} at {provider}, on {}, that no bill covers",
                    amount(sum.uncovered_nano_usd),
                    counted(sum.uncovered_days as u64, "day")
                )
            }),
            sum.plan_nano_usd
                .map(|paid| format!("{} at {provider} that a plan paid for", amount(Some(paid)))),
            sum.uncompared_nano_usd.filter(|_| sum.bill_nano_usd.is_some()).map(|left| {
                format!("{} at {provider} whose bill has only tokens", Cell::amount(Some(left)).show(true))
            }),
        ]
    };
    let apart: Vec<String> = all.iter().flat_map(apart).flatten().collect();
    let apart =
        if apart.is_empty() { String::new() } else { format!(" Not compared: {}.", apart.join("; ")) };
    vec![
        Block::Table(providers_table(all, true)),
        Block::Note(format!("Bills go by UTC days. To agree is to be within 1%.{apart}")),
    ]
}
