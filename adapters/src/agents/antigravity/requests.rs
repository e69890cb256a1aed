//! A conversation's requests. Each is stored in up to four places, which share one of its three ids.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use rusqlite::Connection;

use super::ANTIGRAVITY;
use crate::input::has_table;
use crate::record::{Count, Counts, InputCount, is_unique_response, key};
use crate::{Claim, Context, Cover, Protobuf, ReadError, Sink, Tokens, Usage, Wire};

/// The fields of a usage message.
const MODEL_NUMBER: u64 = 1;
/// Input without the cache, cache read, cache write, output, and the output's two parts: thinking and the rest.
const COUNTS: [u64; 6] = [2, 5, 4, 3, 9, 10];
/// The response's, the provider's for the message, and Antigravity's own.
const IDS: [u64; 3] = [11, 12, 7];

#[derive(Default)]
struct Request {
    position: u64,
    /// Each with its place in [`IDS`].
    ids: BTreeSet<(usize, String)>,
    counts: [Count; 6],
    model_number: Option<u64>,
    model: Option<String>,
    millis: Option<i64>,
}

pub(super) fn read(database: &Connection, mut context: Context, sink: &mut Sink) -> Result<(), ReadError> {
    let (mut steps, mut records, mut generations) = (Vec::new(), Vec::new(), 0);
    let mut step_times = HashMap::new();
    if has_table(database, "steps")? {
        for_each(database, "idx, metadata FROM steps", sink, |index, step| {
            let millis = instant(step.message(8)).or_else(|| instant(step.message(1)));
            step_times.extend(millis.map(|millis| (index, millis)));
            steps
                .extend(attempts(&step, 9, 28).map(|usage| Request { millis, ..Request::of(&usage, index) }));
        })?;
    }
    for_each(database, "idx, data FROM gen_metadata", sink, |index, generation| {
        generations += 1;
        let call = generation.message(1).unwrap_or_default();
        let of_steps = || generation.numbers(2).find_map(|step| step_times.get(&step).copied());
        let millis = instant(call.message(9).and_then(|start| start.message(4))).or_else(of_steps);
        for usage in attempts(&call, 4, 17) {
            records.push(Request { millis, model: model(&call), ..Request::of(&usage, index) });
        }
    })?;
    records.append(&mut steps);
    if has_table(database, "trajectory_metadata_blob")? {
        for_each(database, "rowid, data FROM trajectory_metadata_blob", sink, |_, about| {
            context.session_started = instant(about.message(2)).or(context.session_started);
        })?;
    }
    // One generation may still be under way.
    if generations > 1 && records.is_empty() {
        sink.no_usage();
    }
    report(&join(records), Arc::new(context), sink);
    Ok(())
}

/// `columns` selects a number and a protobuf.
fn for_each(
    database: &Connection,
    columns: &str,
    sink: &mut Sink,
    mut each: impl FnMut(u64, Protobuf),
) -> rusqlite::Result<()> {
    let mut query = database.prepare(&format!("SELECT {columns} ORDER BY 1"))?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        let index = row.get(0).unwrap_or(0_u64);
        match Protobuf::parse(row.get_ref(1)?.as_bytes().unwrap_or_default()) {
            Some(message) => each(index, message),
            None => {
                sink.diagnose(index + 1, "bad_record", "the row is no whole protobuf, so it was passed over")
            }
        }
    }
    Ok(())
}

/// The usage in the field `last`, and that of each attempt in `retries`, which repeats it. One without counts was refused.
fn attempts<'a>(message: &Protobuf<'a>, last: u64, retries: u64) -> impl Iterator<Item = Protobuf<'a>> {
    let all = message
        .message(last)
        .into_iter()
        .chain(message.messages(retries).filter_map(|retry| retry.message(2)));
    all.filter(|usage| COUNTS.iter().any(|field| usage.last(*field).is_some()))
}

fn instant(timestamp: Option<Protobuf>) -> Option<i64> {
    let timestamp = timestamp?;
    let (seconds, nanos) = (timestamp.numbers(1).last()?, timestamp.numbers(2).last().unwrap_or(0));
    seconds.checked_mul(1000)?.checked_add(nanos / 1_000_000)?.try_into().ok()
}

/// An alias such as `gemini-pro-default` names no version, and the label `Gemini 3.1 Pro (High)` does.
fn model(call: &Protobuf) -> Option<String> {
    let from_label = |label: &str| {
        let name = label.split('(').next().unwrap_or(label);
        name.split_whitespace().collect::<Vec<_>>().join("-").to_lowercase()
    };
    let versioned = call.text(19).filter(|name| name.contains(|letter: char| letter.is_ascii_digit()));
    versioned.map(str::to_owned).or(call.text(21).map(from_label)).or(call.text(19).map(str::to_owned))
}

impl Request {
    fn of(usage: &Protobuf, index: u64) -> Self {
        let count = |field| match usage.last(field) {
            Some(Wire::Number(count)) => Some(count).into(),
            Some(Wire::Bytes(_)) => Count::Invalid,
            None => Count::Unknown,
        };
        Self {
            position: index + 1,
            ids: (0..)
                .zip(IDS)
                .filter_map(|(place, field)| Some((place, usage.text(field)?.to_owned())))
                .collect(),
            counts: COUNTS.map(count),
            model_number: usage.numbers(MODEL_NUMBER).last(),
            ..Self::default()
        }
    }

    /// Counts stand in where there is no id.
    fn names(&self) -> Vec<String> {
        let ids: Vec<_> = self.ids.iter().map(|(place, id)| format!("{place}:{id}")).collect();
        if ids.is_empty() { vec![self.counts.map(|count| count.to_string()).join(" ")] } else { ids }
    }

    fn absorb(&mut self, other: Self) {
        for (own, other) in
            self.counts.iter_mut().zip(other.counts).filter(|(own, other)| other.get() > own.get())
        {
            *own = other;
        }
        self.ids.extend(other.ids);
        self.millis = self.millis.or(other.millis);
    }

    fn usage(&self, sink: &mut Sink) -> Usage {
        let [input, cache_read, cache_write, output, reasoning, visible] = self.counts;
        // A zero is left out, but no request is without input, nor has parts of an output without the whole.
        let input = if cache_read == Count::Unknown {
            sink.expect(self.position, "input (2)", input)
        } else {
            input.or_zero()
        };
        let has_parts = [reasoning, visible] != [Count::Unknown; 2];
        let output =
            if has_parts { sink.expect(self.position, "output (3)", output) } else { output.or_zero() };
        let counts = Counts {
            input: InputCount::WithoutCache(input),
            cache_read,
            cache_write,
            output,
            reasoning,
            ..Counts::default()
        };
        Usage::request(sink.tokens(self.position, counts))
    }
}

/// Records that share an id are one request, and so are those that a third one links.
fn join(records: Vec<Request>) -> Vec<Request> {
    let (mut leaders, mut firsts) = (Vec::from_iter(0..records.len()), HashMap::new());
    for (index, record) in records.iter().enumerate() {
        for name in record.names() {
            let [own, other] =
                [index, *firsts.entry(name).or_insert(index)].map(|it| leader(&mut leaders, it));
            leaders[own.max(other)] = own.min(other);
        }
    }
    let mut requests = BTreeMap::new();
    for (index, record) in records.into_iter().enumerate() {
        match requests.entry(leader(&mut leaders, index)) {
            Entry::Vacant(slot) => drop(slot.insert(record)),
            Entry::Occupied(mut first) => first.get_mut().absorb(record),
        }
    }
    requests.into_values().collect()
}

fn leader(leaders: &mut [usize], mut index: usize) -> usize {
    while leaders[index] != index {
        leaders[index] = leaders[leaders[index]];
        index = leaders[index];
    }
    index
}

fn report(requests: &[Request], mut context: Arc<Context>, sink: &mut Sink) {
    let named = requests.iter().filter_map(|request| request.model_number.zip(request.model.as_deref()));
    let models: HashMap<_, _> = named.collect();
    for request in requests {
        let by_number = || models.get(&request.model_number?).copied();
        Context::set_model(&mut context, None, request.model.as_deref().or_else(by_number));
        let [input, cache_read, _, output, ..] = request.counts;
        let mut keys = request.ids.iter().map(|(_, id)| match is_unique_response(id) {
            true => key!(ANTIGRAVITY.id, id),
            false => key!(ANTIGRAVITY.id, id, input, cache_read),
        });
        let key =
            keys.next().unwrap_or_else(|| key!(ANTIGRAVITY.id, context.session, input, cache_read, output));
        let at = sink.at_or_near(request.position, request.millis, context.session_started);
        let claim = |key, usage| Claim::new(key, &context, at.time, at.position, usage);
        let usage = request.usage(sink);
        sink.add_usage(Claim { revision: output.get().unwrap_or(0).cast_signed(), ..claim(key, usage) });
        // Another file, or an earlier scan, may know only a lesser id. An empty total outranks what it says there.
        for lesser in keys.filter(|lesser| *lesser != key) {
            let nothing = Usage::total(Tokens::default(), Cover::all_of(lesser.tag()));
            sink.add_usage(Claim { revision: i64::MAX, rank: 1, ..claim(lesser, nothing) });
        }
    }
}
