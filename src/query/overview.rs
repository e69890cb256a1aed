//! Where a month, or any range of days, stands.

use std::collections::HashSet;

use chrono::{Datelike, NaiveDate};
use tokledger_adapters::Edit;

use super::breakdown::Breakdown;
use super::budget::Check;
use super::limits::Window;
use super::previous::days_before;
use super::waste::Cause;
use super::{
    ByBilling, Dimension, EditTally, Filter, Period, Query, Selection, Snapshot, Sort, SpendRow, Timeline,
    Totals,
};
use crate::Result;
use crate::resolve::Record;

pub const BY_FAMILY: [Dimension; 2] = [Dimension::Agent, Dimension::Family];

type Days = (NaiveDate, NaiveDate);

pub struct Overview {
    /// The range, if it is one month.
    pub month: Option<Days>,
    /// Today's number and the last day's, while that month runs.
    pub progress: Option<(u32, u32)>,
    pub activity: Activity,
    pub rows: Vec<SpendRow>,
    pub rows_cut: usize,
    /// The same usage by agent and family, uncut.
    pub families: Vec<SpendRow>,
    /// The month's cost so far, scaled to its length.
    pub projected_nano_usd: Option<u64>,
    pub previous: Option<Previous>,
    pub edits: EditTally,
    /// The config's, as they stand today, nearest to its limit first.
    pub budgets: Vec<Check>,
    /// As they stand today, too.
    pub limits: Vec<Window>,
    /// The dearest cause.
    pub waste: Option<Cause>,
}

/// When a selection was used, and in how many sessions.
pub struct Activity {
    pub days: Timeline,
    pub totals: Totals,
    pub sessions: usize,
    pub billing: ByBilling,
}

/// The month before a month, or as many days before any other range.
pub struct Previous {
    pub days: Days,
    pub totals: Totals,
    /// Up to today's day of the month, while this month runs.
    pub by_this_day: Option<(u32, Totals)>,
}

impl Snapshot<'_> {
    pub(crate) fn overview(&self, query: &Query) -> Result<Overview> {
        let (selection, layout) = (self.select(query)?, &query.layout);
        let (filter, today) = (&selection.filter, selection.today());
        let range = filter.since.zip(filter.until);
        let this_month = Period::Month.around(today);
        let is_running = range
            .is_some_and(|(since, until)| since == this_month.0 && (today..=this_month.1).contains(&until));
        let month = if is_running {
            Some(this_month)
        } else {
            range.filter(|days| *days == Period::Month.around(days.0))
        };
        let progress = is_running.then(|| (today.day(), this_month.1.day()));

        let (activity, [mut rows, families]) =
            selection.activity([&layout.by, &BY_FAMILY], layout.sort.unwrap_or(Sort::Cost))?;
        let rows_cut = layout.cut(&mut rows, layout.sort == Some(Sort::Time));
        let mut edits = EditTally::default();
        selection.records(|_, record: Record<Edit>| edits.add(&record.claim.fact))?;
        let project = |(so_far, (elapsed, length)): (u64, (u32, u32))| {
            let at_pace = (so_far as f64 * f64::from(length) / f64::from(elapsed)).round() as u64;
            at_pace.max(activity.totals.cost.get().unwrap_or(0))
        };
        let before = month.or(range).and_then(days_before);
        // A budget or a limit says nothing of a range that is over.
        let is_over = filter.until.is_some_and(|until| until < today);
        Ok(Overview {
            month,
            progress,
            rows,
            rows_cut,
            families,
            projected_nano_usd: activity.days.sum(..=today).cost.get().zip(progress).map(project),
            activity,
            previous: before.map(|days| self.previous(filter, days, progress)).transpose()?,
            edits,
            budgets: if is_over { Vec::new() } else { self.standing_checks(filter, today)? },
            limits: if is_over { Vec::new() } else { self.select_by(filter.of_account())?.limits()? },
            waste: selection.waste()?.rows.into_iter().next(),
        })
    }

    fn previous(&self, filter: &Filter, days: Days, progress: Option<(u32, u32)>) -> Result<Previous> {
        let selection =
            self.select_by(Filter { since: Some(days.0), until: Some(days.1), ..filter.clone() })?;
        let (Activity { days: timeline, totals, .. }, []) = selection.activity([], Sort::Cost)?;
        let this_day = progress.and_then(|(elapsed, _)| days.0.with_day(elapsed)).filter(|day| *day < days.1);
        Ok(Previous { days, totals, by_this_day: this_day.map(|day| (day.day(), timeline.sum(..=day))) })
    }
}

impl Selection<'_> {
    /// With the rows of each of `splits`, all from one pass.
    pub fn activity<const N: usize>(
        &self,
        splits: [&[Dimension]; N],
        sort: Sort,
    ) -> Result<(Activity, [Vec<SpendRow>; N])> {
        let mut splits = splits.map(|by| Breakdown::new(self, by));
        let (mut days, mut sessions, mut billing) =
            (Timeline::default(), HashSet::new(), ByBilling::default());
        self.slices(|group, millis, slice| {
            days.add(self.date(millis), slice);
            sessions.insert(group.session());
            billing.add(group, slice);
            splits.iter_mut().for_each(|split| split.add(group, millis, slice));
        })?;
        let activity = Activity { totals: days.sum(..), days, sessions: sessions.len(), billing };
        Ok((activity, splits.map(|split| split.rows(sort))))
    }
}
