//! Each cause of a difference, with what to do about it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use tokledger_adapters::bills::DAY_MILLIS;

use crate::bills::{Subject, date_of};
use crate::cli::question::Question;
use crate::cli::words::{counted, listed};
use crate::query::machines::Machine;
use crate::query::reconcile::{Cause, PriceGap, Reconciliation, Row};

/// Models whose shares of the list price are this close have one discount.
const SAME_SHARE: f64 = 0.01;

const ALLOWANCE: &str = "This bill charges only for what the plan's allowance did not cover, so no one rate gives it. \
    Book the bill's amount. With the plan under [[plans]] in the config, its usage is set apart.";

pub struct Step {
    pub provider: String,
    pub cause: Cause,
    /// `None` where the bills have only tokens.
    pub nano_usd: Option<i64>,
    pub tokens: Option<i64>,
    pub advice: Vec<String>,
}

/// Largest first.
pub fn all(question: &Question, found: &Reconciliation) -> Result<Vec<Step>> {
    let mut groups: BTreeMap<(&str, Cause), Vec<&Row>> = BTreeMap::new();
    for row in found.rows.iter().filter(|row| row.cause != Cause::Match) {
        groups.entry((&row.place.provider, row.cause)).or_default().push(row);
        if row.price_part != 0 {
            groups.entry((&row.place.provider, Cause::Price)).or_default();
        }
    }
    let machines = question.selection.machines()?;
    let step = |((provider, cause), rows): ((&str, Cause), Vec<&Row>)| {
        let summary = found.providers.iter().find(|summary| summary.provider == provider);
        let advice = match cause {
            Cause::MissingUsage => missing_usage(&rows, &machines),
            Cause::Price | Cause::Unexplained if rows.iter().any(|row| row.has_allowance) => {
                vec![ALLOWANCE.to_owned()]
            }
            Cause::Price => price(provider, &found.price_gaps(provider)),
            _ => vec![plain(cause, &rows)],
        };
        Step {
            provider: provider.to_owned(),
            cause,
            nano_usd: summary.and_then(|summary| summary.causes.get(&cause)).copied(),
            tokens: rows.iter().filter_map(|row| row.token_difference()).reduce(i64::saturating_add),
            advice,
        }
    };
    let mut steps: Vec<Step> = groups.into_iter().map(step).collect();
    steps.sort_by_key(|step| {
        Reverse((step.nano_usd.map(i64::unsigned_abs), step.tokens.map(i64::unsigned_abs)))
    });
    Ok(steps)
}

/// "2026-10-06, 2026-10-12 to 2026-10-15".
pub fn days_listed(days: impl Iterator<Item = i64>) -> String {
    let days = Vec::from_iter(BTreeSet::from_iter(days));
    let run = |run: &[i64]| match run {
        [first, .., last] => format!("{} to {}", date_of(*first), date_of(*last)),
        _ => date_of(run[0]).to_string(),
    };
    listed(&days.chunk_by(|day, next| day + 1 == *next).map(run).collect::<Vec<_>>())
}

fn days_of(rows: &[&Row]) -> String {
    counted(BTreeSet::from_iter(rows.iter().map(|row| row.place.day)).len() as u64, "day")
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> String {
    listed(&Vec::from_iter(BTreeSet::from_iter(names.cloned())))
}

fn missing_usage(rows: &[&Row], machines: &[Machine]) -> Vec<String> {
    let silent = |machine: &Machine| {
        let heard_at = machine.heard_at()?;
        let later: Vec<&Row> =
            rows.iter().copied().filter(|row| heard_at < (row.place.day + 1) * DAY_MILLIS).collect();
        let owner = machine.person.as_ref().map(|person| format!(" ({person})")).unwrap_or_default();
        let last = date_of(heard_at.div_euclid(DAY_MILLIS));
        (!later.is_empty()).then(|| format!("{}{owner} since {last}", machine.label))
    };
    let silent: Vec<String> = machines.iter().filter_map(silent).collect();
    let mut advice = vec![format!("The bill has usage that the ledger lacks, on {}.", days_of(rows))];
    if !silent.is_empty() {
        advice.push(format!(
            "Not heard from on some of those days: {}. Merge a new backup of each.",
            listed(&silent)
        ));
    }
    let used: BTreeSet<&str> = rows.iter().flat_map(|row| &row.ledger.agents).map(String::as_str).collect();
    let agents = tokledger_adapters::agents().into_iter().filter(|agent| used.contains(agent.id));
    advice.extend(agents.map(|agent| format!("{} never stores {}.", agent.name, agent.never_stored)));
    advice.push("The account may also serve other machines or programs.".to_owned());
    advice
}

fn price(provider: &str, gaps: &[PriceGap]) -> Vec<String> {
    let mut advice = Vec::new();
    if let Some(share) = discounted_share(gaps) {
        let percent = ((1.0 - share) * 1e3).round() / 10.0;
        let since = gaps.iter().filter(|gap| has_share(gap, share)).map(|gap| gap.first.place.day).min();
        advice.push(format!(
            "From {}, tokens are billed at {percent}% below list. If that is your discount, put it under [[discounts]] in \
             the config: `provider = \"{provider}\"`, `percent = {percent}`.",
            date_of(since.unwrap_or_default())
        ));
        let others = gaps.iter().filter(|gap| !has_share(gap, share));
        advice.extend(others.map(|gap| {
            format!("{} Set the discount first, and reconcile again for its rates.", described(gap))
        }));
        if let [only] = gaps {
            advice.push(with_rates(only));
        }
    } else {
        advice.extend(gaps.iter().map(with_rates));
    }
    if gaps.is_empty() {
        advice.push("The bill charges another amount for the same tokens than the ledger does.".to_owned());
    }
    if gaps.iter().any(|gap| gap.is_estimate) {
        advice.push("Some of the ledger's amounts are estimates, for want of a count or a rate, so the price may be right.".to_owned());
    }
    advice
}

fn has_share(gap: &PriceGap, share: f64) -> bool {
    (gap.share_of_list - share).abs() <= SAME_SHARE
}

/// A share of the list price that several gaps have, or the only one.
fn discounted_share(gaps: &[PriceGap]) -> Option<f64> {
    let is_discount = |gap: &&PriceGap| {
        let alike = gaps.iter().filter(|other| has_share(other, gap.share_of_list)).count();
        gap.share_of_list < 1.0 - SAME_SHARE / 2.0 && alike >= gaps.len().min(2)
    };
    let largest = gaps.iter().filter(is_discount).max_by(|one, other| one.billed.total_cmp(&other.billed));
    largest.map(|gap| gap.share_of_list)
}

fn described(PriceGap { first, until, factor, is_mean, .. }: &PriceGap) -> String {
    format!(
        "{} is billed at {factor:.3} times the ledger's price from {}{}{}.",
        first.model.as_deref().unwrap_or("Usage"),
        date_of(first.place.day),
        until.map(|day| format!(" to {}", date_of(day))).unwrap_or_default(),
        if *is_mean { ", on average" } else { "" }
    )
}

fn with_rates(gap: &PriceGap) -> String {
    let Some(rates) = gap.rates else { return described(gap) };
    let [input, output, read, write, write_1h] =
        [rates.input, rates.output, rates.cache_read, rates.cache_write, rates.cache_write_1h]
            .map(|rate| (rate * 1e4).round() / 1e4);
    let is_plain = |model: &&String| {
        model.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./:@".contains(letter))
    };
    let model = gap.first.ledger.written.as_ref().filter(is_plain).map_or("MODEL", String::as_str);
    let for_an_hour = if write_1h == write { String::new() } else { format!(" --cache-write-1h {write_1h}") };
    let effect = match (gap.is_mean, gap.until) {
        (true, _) => "close the month's gap, though not each day's",
        (false, Some(_)) => "close the gap on those days, and stand until you set later ones",
        (false, None) => "close the gap",
    };
    format!(
        "{} These rates {effect}: `tokledger prices set {model} --input {input} --output {output} --cache-read {read} \
         --cache-write {write}{for_an_hour} --since {}`",
        described(gap),
        date_of(gap.first.place.day)
    )
}

fn plain(cause: Cause, rows: &[&Row]) -> String {
    let (days, models) = (days_of(rows), distinct(rows.iter().filter_map(|row| row.ledger.written.as_ref())));
    match cause {
        Cause::NotBilled => format!(
            "The ledger has usage that the bill lacks, on {days}. A plan, another account or another provider may have paid: \
             see [[plans]] and [billers] in the config, and `bills add --account`. Or the export was made too early."
        ),
        Cause::Unpriced => format!(
            "The ledger has no cost for some usage of {}. `tokledger prices` says why, and what to do.",
            if models.is_empty() { "an unknown model" } else { &models }
        ),
        Cause::Timing => format!(
            "Usage near midnight is on neighbouring days: {}. It cancels, here or across the month's edge.",
            days_listed(rows.iter().map(|row| row.place.day))
        ),
        Cause::OtherCharge => {
            let items = distinct(rows.iter().flat_map(|row| &row.items));
            format!(
                "Charges that are for no model, such as searches, seats or tax{}{items}. Book them from the bill.",
                if items.is_empty() { "" } else { ": " }
            )
        }
        _ if rows.iter().all(|row| row.place.subject == Subject::UnnamedModel) => {
            "The agent stored no model for this usage, so it is a part of some other row's difference."
                .to_owned()
        }
        _ if rows.iter().any(|row| row.bill.tokens().is_none()) => {
            format!(
                "On {days} the bill has no tokens, so price cannot be told from usage. Add the provider's usage export."
            )
        }
        _ if rows.iter().all(|row| row.token_gaps() == Some([0, 0]) && row.has_other_cache_counts()) => {
            format!(
                "On {days} the tokens agree in sum, but the agent stored other cache counts than the bill has, or none. The rates may be right."
            )
        }
        _ => format!(
            "On {days} the ledger lacks token counts, or they point the other way than its dollars, so price cannot be told from usage."
        ),
    }
}
