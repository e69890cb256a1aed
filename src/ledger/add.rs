//! Adds claims to those that are stored.

use std::collections::BTreeMap;

use rusqlite::Result;

use super::Stored;
use super::facts::Link;
use super::rows::{self, Role, StoredRow};
use super::table::Table;
use crate::resolve::{self, Record, Restatement, origin};

/// How claims come to the ledger. The default is from another ledger.
#[derive(Default)]
pub struct Intake<'a> {
    /// The label of a scan.
    pub machine: Option<&'a str>,
    pub restatement: Option<Restatement>,
}

type NewContexts<'r, T> = BTreeMap<i64, Vec<&'r Record<T>>>;

impl<T: Stored> Table<'_, T> {
    /// Returns the contexts that had no rows, each with those of `claims` that now count in it.
    pub fn add<'r>(&mut self, claims: &'r [Record<T>], intake: &mut Intake) -> Result<NewContexts<'r, T>> {
        self.contexts.borrow_mut().trim();
        let mut sorted: Vec<&Record<T>> = claims.iter().collect();
        let key = |record: &Record<T>| u128::from_be_bytes(record.claim.key.0);
        sorted
            .sort_by(|left, right| key(left).cmp(&key(right)).then_with(|| origin(left).cmp(&origin(right))));
        let mut new_contexts = NewContexts::new();
        for same_key in sorted.chunk_by(|left, right| left.claim.key == right.claim.key) {
            if let [only] = same_key
                && self.add_lone(only, &mut new_contexts)?
            {
                continue;
            }
            for incoming in same_key.chunk_by(|left, right| origin(left) == origin(right)) {
                self.absorb(incoming.iter().copied().cloned().collect(), intake)?;
            }
        }
        Ok(new_contexts)
    }

    /// The common case: one claim about a new key, which nothing bears on, counts as it stands.
    fn add_lone<'r>(&mut self, record: &'r Record<T>, new_contexts: &mut NewContexts<'r, T>) -> Result<bool> {
        if record.claim.void || !record.mark.stands() || !self.stands_alone(&record.claim.fact)? {
            return Ok(false);
        }
        let context = self.context_id(record)?;
        let is_new = new_contexts.contains_key(&context) || self.inserter.is_empty(context)?;
        if !self.insert(record, Role { is_claim: true, counted: true }, true)? {
            return Ok(false);
        }
        self.tally.added += 1;
        if is_new {
            new_contexts.entry(context).or_default().push(record);
        }
        Ok(true)
    }

    fn stands_alone(&self, fact: &T) -> Result<bool> {
        for link in fact.links() {
            let (sql, value) = match link {
                Link::Twin(twin) => ("SELECT 1 FROM usage WHERE twin = ?", twin),
                Link::Scope(scope) => ("SELECT 1 FROM usage WHERE covers = ?", scope),
                Link::Covers(_) => return Ok(false),
            };
            if self.database.prepare_cached(sql)?.exists([value])? {
                return Ok(false);
            }
        }
        Ok(fact.is_final())
    }

    /// `incoming` is of one origin and one key.
    pub(super) fn absorb(&mut self, mut incoming: Vec<Record<T>>, intake: &mut Intake) -> Result<()> {
        let Some(first) = incoming.first() else { return Ok(()) };
        let rows = self.claims_beside(first)?;
        let mut stored: Vec<_> = rows.iter().map(|row| row.record.clone()).collect();
        if let Some(restatement) = &mut intake.restatement {
            let lenders = resolve::take_lenders(&mut stored);
            restatement.compare(&mut stored, &mut incoming);
            stored.extend(lenders);
        }
        if let Some(label) = intake.machine
            && let Some(earlier) = self.earlier_label(&stored, label, intake.restatement.as_ref())?
        {
            let labelled = incoming.iter_mut().filter(|record| record.provenance.machine == label);
            labelled.for_each(|record| record.relabel(earlier));
        }
        // Of two equal claims the first is kept, and a file that was just read has the true position.
        let claims = if intake.restatement.is_some() { [incoming, stored] } else { [stored, incoming] };
        self.replace(&rows, &resolve::worth_keeping(claims.into_iter().flatten().collect()))
    }

    /// A record keeps the label under which this ledger first read it.
    fn earlier_label<'r>(
        &self,
        stored: &'r [Record<T>],
        label: &str,
        restatement: Option<&Restatement>,
    ) -> Result<Option<&'r str>> {
        if stored.iter().any(|record| record.provenance.machine == label) {
            return Ok(None);
        }
        let mut is_own =
            self.database.prepare_cached("SELECT 1 FROM sources WHERE id = ? AND merged_from = ''")?;
        for record in stored {
            // A merged copy may have taken the place of this file's own claim.
            if restatement.is_some_and(|file| file.has_said(record)) || is_own.exists([record.source])? {
                return Ok(Some(&record.provenance.machine));
            }
        }
        Ok(None)
    }

    fn replace(&mut self, rows: &[StoredRow<T>], kept: &[Record<T>]) -> Result<()> {
        let mut outdated: BTreeMap<_, _> = rows.iter().map(|row| (row.record.statement(), row)).collect();
        for record in kept {
            let Some(StoredRow { id, record: old, .. }) = outdated.remove(&record.statement()) else {
                let role = Role { is_claim: true, counted: false };
                if !self.insert(record, role, rows.is_empty())? {
                    self.insert(record, role, false)?;
                }
                self.unsettled.push(record.claim.key);
                continue;
            };
            let place = |record: &Record<T>| (record.source, record.claim.position, record.claim.revision);
            let standing = |record: &Record<T>| (record.mark.0, record.rewording, record.first_revision);
            // A revision only ranks a claim among its origin's others.
            let is_reranked = old.claim.revision != record.claim.revision && rows.len() > 1;
            let values = || (record.source, rows::packed(record), id);
            if is_reranked || standing(old) != standing(record) {
                self.update(*id, "source = ?, packed = ?", values())?;
                self.unsettled.push(record.claim.key);
            } else if place(old) != place(record) {
                let sql = format!("UPDATE {} SET source = ?, packed = ? WHERE id = ?", T::TABLE);
                self.database.prepare_cached(&sql)?.execute(values())?;
            }
        }
        outdated.into_values().try_for_each(|row| self.withdraw(row))
    }
}
