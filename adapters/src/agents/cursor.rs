//! Cursor. Its own files hold no usage, so the source is the CSV that its user exports.
//!
//! Its database holds the sign-in token, and is never opened.

use std::sync::Arc;

use crate::Rule::{Either, Id, Json, Name, Number, Object, OneOf, Time as Date};
use crate::bills::cursor::{Event, Kind, Repeats, UNIFIED, USAGE_EVENTS};
use crate::input::Input;
use crate::record::{Counts, InputCount};
use crate::sheet::{Layout, Names, SheetError, Table, Text};
use crate::{
    Adapter, Agent, Allowlist, Billing, Candidate, Claim, Content, Context, Cost, Format, Home, Keep,
    ReadError, Root, Rule, Sink, Source, Storage, Time, Tokens, Usage,
};

pub(super) static ADAPTERS: &[&dyn Adapter] = &[&Export];

static CURSOR: Agent = Agent {
    id: "cursor",
    name: "Cursor",
    never_stored: "usage on your computer; in its export, sessions, turns, projects, edits, reasoning apart from output, \
                   or the cost of most included usage",
};

struct Export;

impl Adapter for Export {
    fn format(&self) -> &'static Format {
        static FORMAT: Format =
            Format { agent: &CURSOR, id: "cursor", parser: 1, storage: Storage::Document, unit: "row" };
        &FORMAT
    }

    /// They show that it is installed, and are not searched.
    fn roots(&self, home: &Home) -> Vec<Root> {
        let folders = home.config_dirs().map(|folder| folder.join("Cursor"));
        [home.join(".cursor")].into_iter().chain(folders).map(|path| Root { path, depth: 0 }).collect()
    }

    fn advice(&self) -> Option<&'static str> {
        Some(
            "Open cursor.com/dashboard, choose Usage and then Export CSV, and run `tokledger scan FILE.csv`.",
        )
    }

    fn recognise(&self, file: &Candidate) -> Option<Source> {
        let is_worth_opening = file.is_named() || file.name().to_lowercase().ends_with(".csv");
        (is_worth_opening && file.opens_like(|head| Layout::find(head, is_header).is_some()))
            .then(|| Source::of(file))
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), ReadError> {
        let torn = |error: SheetError| ReadError::Torn(error.to_string());
        let text = Text::of(input.text().as_bytes()).map_err(torn)?;
        let layout = Layout::find(&text.head, is_header);
        let layout = layout.ok_or_else(|| ReadError::UnknownSchema("it lacks Cursor's header".into()))?;
        let (mut table, mut repeats, mut context) =
            (Table::new(text, layout), Repeats::default(), Arc::<Context>::default());
        while let Some((position, event)) = table.next(Event::of).map_err(torn)? {
            match event {
                Ok(event) if !event.has_counts() && event.nano_usd <= Some(0) => {}
                Ok(event) => {
                    let own = context_of(&event);
                    if *context != own {
                        context = Arc::new(own);
                    }
                    let usage = usage_of(&event, position, sink);
                    sink.add_usage(Claim::new(
                        repeats.key(&event),
                        &context,
                        Time::exact(event.millis),
                        position,
                        usage,
                    ));
                }
                Err(fault) => sink.diagnose(position, "bad_line", fault.unquoted().to_string()),
            }
        }
        Ok(())
    }

    fn allowlist(&self) -> &'static Allowlist {
        &ALLOWLIST
    }
}

fn is_header(names: &Names) -> bool {
    [USAGE_EVENTS, UNIFIED].iter().any(|marks| marks.iter().all(|mark| names.has(mark)))
}

/// A UTC day stands in for the session. In a team's export, the user stands in for the machine.
fn context_of(event: &Event) -> Context {
    let day = chrono::DateTime::from_timestamp_millis(event.millis).unwrap_or_default().date_naive();
    Context {
        machine: event.user.clone(),
        provider: (event.kind != Kind::OwnKey).then(|| CURSOR.id.to_owned()),
        model: event.model.clone(),
        billing: match event.kind {
            Kind::Included => Some(Billing::Subscription),
            Kind::Charged | Kind::OwnKey | Kind::Waived => Some(Billing::Metered),
            Kind::Unknown => None,
        },
        ..Context::new(CURSOR.id, format!("cursor-{day}"))
    }
}

fn usage_of(event: &Event, position: u64, sink: &mut Sink) -> Usage {
    let [uncached, cache_read, cache_write, output] = event.counts.map(Into::into);
    let counts = Counts {
        input: InputCount::WithoutCache(uncached),
        cache_read,
        cache_write,
        output,
        ..Counts::default()
    };
    let tokens = if event.misses_total {
        sink.diagnose(
            position,
            "bad_count",
            "the counts do not add up to `Total Tokens`, so they are unknown",
        );
        Tokens::default()
    } else {
        sink.tokens(position, counts)
    };
    let nano_usd = match event.kind {
        Kind::Waived => Some(0),
        Kind::Charged | Kind::Unknown => event.nano_usd,
        Kind::Included | Kind::OwnKey => event.nano_usd.filter(|worth| *worth > 0),
    };
    if nano_usd.is_some_and(i64::is_negative) {
        sink.diagnose(position, "bad_cost", "the cost is negative, so it is unknown");
    }
    let cost =
        nano_usd.and_then(|amount| amount.try_into().ok()).map(|nano_usd| Cost { nano_usd, rough: false });
    Usage { tokens, cost, summed: true, ..Usage::default() }
}

const KIND: Rule =
    Rule::Text(&[Keep::Pattern(r"(?i)included|free|on.demand|usage.based|api.key|errored|aborted")]);
const COST: Rule =
    Either(&[Number, OneOf("Included Free NaN -"), Rule::Text(&[Keep::Pattern(r"^\$[0-9,.]+$")])]);
const COUNTS: Rule = Object(&[(
    "prompt-text-tokens cached-prompt-text-tokens cache-write-text-tokens completion-text-tokens",
    Number,
)]);

static ALLOWLIST: Allowlist = Allowlist {
    files: &[(
        "",
        Content::Table(&[
            ("Date", Date),
            ("Event Time", Date),
            ("Billing Item ID", Id),
            ("User", Id),
            ("User Email", Id),
            ("Kind", KIND),
            ("Usage Type", KIND),
            ("Model", Name),
            ("Input (w/ Cache Write)", Number),
            ("Input (w/o Cache Write)", Number),
            ("Cache Read", Number),
            ("Output Tokens", Number),
            ("Total Tokens", Number),
            ("Usage", Json(&COUNTS)),
            ("Cost", COST),
            ("Cost ($)", COST),
            ("Cost to you", COST),
            ("Pricing Contracted", Number),
            ("Pricing Currency", OneOf("USD")),
        ]),
    )],
    extras: &[],
    words: "usage events csv",
};
