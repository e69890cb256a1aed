//! The part of a snapshot that a filter admits, and the ways to read it.

use std::collections::BTreeMap;
use std::ops::Range;

use chrono::NaiveDate;
use tokledger_adapters::Usage;

use super::dimension::Part;
use super::{Dimension, Filter, Group, Snapshot, Totals, summary};
use crate::Result;
use crate::ledger::Stored;
use crate::resolve::Record;

pub(super) const ALL_TIME: Range<i64> = i64::MIN..i64::MAX;

pub struct Selection<'a> {
    pub snapshot: &'a Snapshot<'a>,
    pub filter: Filter,
    pub groups: Vec<&'a Group>,
    pub millis: Range<i64>,
}

impl<'a> Selection<'a> {
    /// Some of the same groups, or others, at the same dates.
    pub(super) fn with_groups(&self, groups: Vec<&'a Group>) -> Self {
        Self { snapshot: self.snapshot, filter: self.filter.clone(), groups, millis: self.millis.clone() }
    }

    /// The same groups at other instants.
    pub fn during(&self, millis: Range<i64>) -> Self {
        Self { millis, ..self.with_groups(self.groups.clone()) }
    }

    /// Visits the priced usage in sums of a quarter of an hour, with the start of each. These are
    /// cached, so this is the fast way to any total.
    pub fn slices(&self, mut visit: impl FnMut(&'a Group, i64, &Totals)) -> Result<()> {
        self.closed_days(&mut visit);
        let live: Vec<&Group> = self.groups.iter().copied().filter(|group| group.closed.is_none()).collect();
        if live.is_empty() {
            return Ok(());
        }
        let Snapshot { rows, pricer, .. } = self.snapshot;
        let contexts = || live.chunk_by(|one, other| one.stored.id == other.stored.id);
        let stored: Vec<_> = contexts().map(|groups| &groups[0].stored).collect();
        let mut slices = Vec::new();
        for (groups, cached) in contexts().zip(rows.summaries(&stored, *pricer)?) {
            if summary::read(&cached, &mut slices).is_err() {
                summary::read(&rows.summarise(&groups[0].stored, *pricer)?, &mut slices)
                    .map_err(std::io::Error::other)?;
            }
            for &(start, ref totals) in &slices {
                if self.millis.contains(&start)
                    && !self.snapshot.is_closed(start)
                    && let Some(group) = groups.iter().find(|group| group.millis.contains(&start))
                {
                    visit(group, start, &self.converted(start, *totals));
                }
            }
        }
        Ok(())
    }

    /// One record's, priced.
    pub fn totals_of(&self, record: &Record<Usage>) -> Totals {
        self.converted(
            record.claim.time.millis,
            Totals::of(record, self.snapshot.pricer.price(&record.claim)),
        )
    }

    pub fn totals(&self) -> Result<Totals> {
        let mut totals = Totals::default();
        self.slices(|_, _, slice| totals += *slice)?;
        Ok(totals)
    }

    /// One group's usage, edits or compactions, in no particular order.
    pub fn records_of<T: Stored>(&self, group: &Group) -> Result<Vec<Record<T>>> {
        Ok(self.snapshot.rows.records(&group.stored, &group.within(&self.millis))?)
    }

    /// Leaves out the groups that have no record of this kind in the range of dates.
    pub fn groups_with<T: Stored>(&self) -> Result<Vec<&'a Group>> {
        if self.millis == ALL_TIME || self.groups.is_empty() {
            return Ok(self.groups.clone());
        }
        let ids = self.snapshot.rows.contexts_with::<T>(&self.millis)?;
        Ok(self.groups.iter().copied().filter(|group| ids.contains(&group.stored.id)).collect())
    }

    /// Whether a record of this group at this time is selected.
    pub fn holds(&self, group: &Group, millis: i64) -> bool {
        self.millis.contains(&millis) && self.filter.admits(group)
    }

    /// Visits every record of one kind, group by group.
    pub fn records<T: Stored>(&self, mut visit: impl FnMut(&'a Group, Record<T>)) -> Result<()> {
        for group in self.groups_with::<T>()? {
            self.records_of(group)?.into_iter().for_each(|record| visit(group, record));
        }
        Ok(())
    }

    /// Every record of one kind: one session at a time, each in the order of time.
    pub fn by_session<T: Stored>(&self) -> impl Iterator<Item = Result<Vec<(&'a Group, Record<T>)>>> {
        let mut sessions: BTreeMap<_, Vec<&'a Group>> = BTreeMap::new();
        for group in &self.groups {
            sessions.entry(group.session()).or_default().push(group);
        }
        sessions.into_values().map(|groups| {
            let mut records = Vec::new();
            for group in groups {
                records.extend(self.records_of::<T>(group)?.into_iter().map(|record| (group, record)));
            }
            records.sort_by_key(|(_, Record { claim, .. })| (claim.time.millis, claim.position, claim.key));
            Ok(records)
        })
    }

    pub fn date(&self, millis: i64) -> NaiveDate {
        self.filter.zone.local_time(millis).date_naive()
    }

    pub fn today(&self) -> NaiveDate {
        self.snapshot.today(&self.filter)
    }

    /// The row that a record of this group at this time belongs to.
    pub(super) fn parts(&self, by: &[Dimension], group: &'a Group, millis: i64) -> Vec<Part<'a>> {
        let part = |dimension: &Dimension| match dimension.period() {
            Some(period) => Part::Start(period.around(self.date(millis)).0),
            None => Part::Text(dimension.of(group)),
        };
        by.iter().map(part).collect()
    }

    /// Whether the range of dates leaves out some days of a row's period. Of two, the shorter is the row's.
    pub(super) fn cuts(&self, by: &[Dimension], parts: &[Part]) -> bool {
        let days = |(dimension, part): (&Dimension, &Part)| match part {
            Part::Start(first) => Some(dimension.period()?.around(*first)),
            Part::Text(_) => None,
        };
        let shared = by
            .iter()
            .zip(parts)
            .filter_map(days)
            .reduce(|one, other| (one.0.max(other.0), one.1.min(other.1)));
        shared.is_some_and(|days| !self.filter.covers(days))
    }
}
