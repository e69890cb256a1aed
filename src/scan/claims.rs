//! Puts one reading's claims into the ledger, as additions or as corrections.

use std::collections::BTreeSet;
use std::sync::Arc;

use tokledger_adapters::{Claim, Claims, Compaction, Edit, Format, Limit, Sink, Storage, Usage};

use crate::Result;
use crate::ledger::{Intake, Reparse, Summariser, Writer};
use crate::resolve::unmade::Places;
use crate::resolve::{self, Provenance, Record, Restatement, Said};

pub(super) struct Reading<'a> {
    pub sink: Sink,
    pub format: &'a Format,
    pub machine: &'a str,
    pub source: i64,
    /// When the source was written, in epoch microseconds.
    pub written_at: i64,
    pub is_resumed: bool,
    /// The contexts in which older parsers have left claims of this source.
    pub older_contexts: &'a BTreeSet<i64>,
    /// Of a log.
    pub lines: Option<u64>,
}

struct Batch {
    usage: Vec<Record<Usage>>,
    edits: Vec<Record<Edit>>,
    compactions: Vec<Record<Compaction>>,
    limits: Vec<Record<Limit>>,
}

/// Runs `$body` on each kind's records in turn.
macro_rules! for_each_kind {
    ($batch:expr, |$records:ident| $body:expr) => {{
        let Batch { usage, edits, compactions, limits } = $batch;
        (
            {
                let $records = usage;
                $body
            },
            {
                let $records = edits;
                $body
            },
            {
                let $records = compactions;
                $body
            },
            {
                let $records = limits;
                $body
            },
        )
    }};
}

impl Reading<'_> {
    pub fn store(mut self, writer: &mut Writer, summariser: &dyn Summariser) -> Result<()> {
        let claims = self.sink.take_claims();
        let last = self.batch(claims);
        let (mut digests, mut sessions) = (Vec::new(), BTreeSet::new());
        self.each_batch(&last, |batch| {
            for_each_kind!(batch, |records| {
                digests.extend(records.iter().map(resolve::digest));
                for same in
                    records.chunk_by(|left, right| Arc::ptr_eq(&left.claim.context, &right.claim.context))
                {
                    if !sessions.contains(&same[0].claim.context.session) {
                        sessions.insert(same[0].claim.context.session.clone());
                    }
                }
            });
            Ok(())
        })?;

        // A resumed log only adds to what it said. A database's rows restate it.
        let mut intake = Intake { machine: Some(self.machine), restatement: None };
        if self.is_resumed && self.format.storage == Storage::Log {
            writer.add_said(self.source, &digests)?;
        } else {
            let (before, now) = (writer.said(self.source)?, Said::new(digests));
            intake.restatement =
                Some(Restatement::new(self.source, before, now, self.written_at, !self.is_resumed));
        }
        self.each_batch(&last, |batch| {
            writer.add_usage(&batch.usage, &mut intake, summariser)?;
            writer.edits.add(&batch.edits, &mut intake)?;
            writer.compactions.add(&batch.compactions, &mut intake)?;
            writer.limits.add(&batch.limits, &mut intake)?;
            Ok(())
        })?;
        if let Some((before, after)) = intake.restatement.map(Restatement::finish) {
            writer.replace_said(self.source, &before, &after)?;
        }
        if self.is_resumed { Ok(()) } else { self.withdraw_unmade(writer, &last, sessions) }
    }

    fn withdraw_unmade(&self, writer: &mut Writer, last: &Batch, sessions: BTreeSet<String>) -> Result<()> {
        let mut contexts = self.older_contexts.clone();
        for session in sessions.iter().filter(|_| self.format.parser > 1) {
            contexts.extend(writer.older_contexts_of(self.format, session)?);
        }
        if contexts.is_empty() {
            return Ok(());
        }
        let mut places: [Places; 4] = Default::default();
        self.each_batch(last, |batch| {
            let mut kinds = places.iter_mut();
            for_each_kind!(batch, |records| {
                kinds.next().map(|places| records.iter().for_each(|record| places.add(&record.claim)))
            });
            Ok(())
        })?;
        let [usage, edits, compactions, limits] = &places;
        let reparse =
            Reparse { source: self.source, format: self.format, contexts, sessions, lines: self.lines };
        writer.usage.withdraw_unmade(&reparse, usage)?;
        writer.edits.withdraw_unmade(&reparse, edits)?;
        writer.compactions.withdraw_unmade(&reparse, compactions)?;
        Ok(writer.limits.withdraw_unmade(&reparse, limits)?)
    }

    /// Those that the sink had to put aside, then `last`.
    fn each_batch(&self, last: &Batch, mut each: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        self.sink.spilled().try_for_each(|claims| each(&self.batch(claims?)))?;
        each(last)
    }

    fn batch(&self, Claims { usage, edits, compactions, limits }: Claims) -> Batch {
        let Format { id, parser, .. } = *self.format;
        let provenance =
            &Arc::new(Provenance { format: id.to_owned(), parser, machine: self.machine.to_owned() });
        Batch {
            usage: records(usage, provenance, self.source),
            edits: records(edits, provenance, self.source),
            compactions: records(compactions, provenance, self.source),
            limits: records(limits, provenance, self.source),
        }
    }
}

fn records<T>(claims: Vec<Claim<T>>, provenance: &Arc<Provenance>, source: i64) -> Vec<Record<T>> {
    let record = |claim| {
        let mut record = Record::new(claim, Arc::clone(provenance), source);
        if record.claim.context.machine.is_some()
            && let Some(machine) = Arc::make_mut(&mut record.claim.context).machine.take()
        {
            record.relabel(&machine);
            record.is_self_labelled = true;
        }
        record
    };
    claims.into_iter().map(record).collect()
}
