//! Turns checks into a verdict.

use std::time::Duration;

use anyhow::Result;
use tokledger_adapters::hook::{Moment, Question, Verdict};

use super::grants::{Leg, Stop};
use super::log::Event;
use super::{State, StateFile, spending, transcripts, wording};
use crate::cli::budget::name;
use crate::config::{BudgetPeriod, IN_MEMORY};
use crate::query::budget::Check;
use crate::{Ledger, Settings};

/// Only the first scan into an empty ledger blocks readers for long, and there is nothing to read yet.
const PATIENCE: Duration = Duration::from_millis(400);

/// Gives the verdict, and whether a scan should start now.
pub fn consult(settings: &Settings, question: &mut Question) -> Result<(Verdict, bool)> {
    let (file, now) = (StateFile::beside(settings.ledger_path()?), settings.now());
    if matches!(question.moment, Moment::Start | Moment::Reply) {
        return file.update(now, |state| (Verdict::Go, state.observe(question, now)));
    }
    let mut settings = settings.clone();
    settings.patience = Some(PATIENCE);
    let ledger = Ledger::open(settings.clone());
    transcripts::read(question, ledger.as_ref().ok(), &settings)?;
    let is_first = question.moment == Moment::Prompt || question.usage.is_empty();
    let recent = if is_first { file.read(now)?.recent } else { Vec::new() };
    let of_others = transcripts::of_others(recent, question, ledger.as_ref().ok(), &settings)?;
    file.update(now, |state| {
        state.hold(of_others, now);
        let is_scan_due = state.observe(question, now);
        let verdict = decide(ledger, settings, state, question, now)?;
        if let (Verdict::Stop(_), Some(call)) = (&verdict, &question.call) {
            question.is_told = !state.is_news(format!("stop {} {call}", question.context.session), now);
        }
        Ok((verdict, is_scan_due))
    })?
}

/// Decides on a question that `state` has observed, and logs the verdict.
fn decide(
    ledger: crate::Result<Ledger>,
    settings: Settings,
    state: &mut State,
    question: &Question,
    now: i64,
) -> Result<Verdict> {
    let session = question.context.session.as_str();
    let mut checks_in =
        |ledger: crate::Result<Ledger>| spending::checks(&ledger?.snapshot()?, state, &question.context);
    let (checks, fault) = match checks_in(ledger) {
        Ok(checks) => (checks, None),
        // Live usage alone can still show that a limit has been passed.
        Err(error) => {
            (checks_in(Ledger::open(settings.ledger(IN_MEMORY)))?, Some(wording::without_ledger(&error)))
        }
    };
    let mut notices = Vec::new();
    for (about, fault) in [("ledger", fault), ("doubt", question.doubt.as_deref().map(wording::doubt))] {
        let Some(fault) = fault else { continue };
        state.log.add(now, Some(session), Event::Error, &fault);
        notices.push((format!("{about} {session}"), fault));
    }

    let mut passed = Vec::new();
    for check in &checks {
        let (limit, granted) = (limit_key(check), state.granted(&limit_key(check), session));
        let (spent, ceiling) = (check.spent().unwrap_or(0), granted.unwrap_or(check.limit.amount));
        if spent > ceiling {
            passed.push((check, ceiling));
        }
        if check.has_reached_warning() && granted.is_none() {
            notices.push((format!("near {limit} {}", check.period), wording::near(check)));
        }
        if check.unknown() > 0 {
            notices.push((format!("unknown {:?} {session}", check.limit.unit), wording::unknown(check)));
        }
    }
    state.stops.retain(|stop| stop.session != session);
    Ok(if passed.is_empty() {
        go_on(state, session, notices, now)
    } else {
        stop(state, question, &passed, now)
    })
}

/// Names a limit in a way that outlasts a turn or a session, but not a day, week or month.
fn limit_key(check: &Check) -> String {
    let period = if is_shared(check) { check.period.as_str() } else { "" };
    format!("{} {:?} {} {period}", name(check), check.limit.unit, check.limit.amount)
}

fn is_shared(check: &Check) -> bool {
    !matches!(check.budget.period, BudgetPeriod::Turn | BudgetPeriod::Session)
}

/// `notices` are each given once, by their keys.
fn go_on(state: &mut State, session: &str, mut notices: Vec<(String, String)>, now: i64) -> Verdict {
    notices.retain(|(key, _)| state.is_news(key.clone(), now));
    if notices.is_empty() {
        state.log.add(now, Some(session), Event::Go, "");
        return Verdict::Go;
    }
    let words = notices.into_iter().map(|(_, words)| words).collect::<Vec<_>>().join(" ");
    state.log.add(now, Some(session), Event::Warn, &words);
    Verdict::Warn(format!("tokledger: {words}"))
}

fn stop(state: &mut State, question: &Question, passed: &[(&Check, u64)], now: i64) -> Verdict {
    let session = &question.context.session;
    let leg = |(check, _): &(&Check, u64)| {
        let ceiling = check.spent().unwrap_or(0).saturating_add(check.limit.amount);
        let description = format!("{}: up to {}", name(check), wording::amount(check, ceiling));
        Leg { limit: limit_key(check), ceiling, is_shared: is_shared(check), description }
    };
    let (reason, way_on) = (wording::reason(passed, &question.usage), wording::way_on(passed));
    state.log.add(now, Some(session), Event::Stop, &reason);
    let legs = passed.iter().map(leg).collect();
    state.stops.push(Stop { millis: now, session: session.clone(), way_on: way_on.clone(), legs });
    Verdict::Stop(format!("tokledger stopped this run. {reason} {way_on}"))
}
