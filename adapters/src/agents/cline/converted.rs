//! The part of an SDK session that was copied from a legacy task when that task was resumed.
//!
//! The copy has no times, and one of its messages holds the whole task's totals. Both that lump and
//! the copied edits count only as far as the task's own folder has not been read.

use std::sync::Arc;

use super::metrics::{self, Cache, Metrics};
use super::session::{Message, USER_INPUT};
use super::{legacy_edits, legacy_usage};
use crate::agents::ui_messages::millis_in_id;
use crate::drift::Watched;
use crate::json::{Object, Raw};
use crate::record::key;
use crate::{Claim, Context, Cost, Cover, Edit, Sink, Time, Usage};

pub(super) const WARNING: &str = "Warning: this is a legacy conversation";

/// How many messages at the start are copies, the warning that ends them included.
pub(super) fn copied_length(messages: &[Object<Message>], is_marked: bool) -> usize {
    let messages = || messages.iter().map(|message| message.0.as_ref());
    let undated =
        messages().take_while(|message| message.is_some_and(|message| message.ts.is_absent())).count();
    if undated == 0 && !is_marked {
        return 0;
    }
    let is_warning = |message: &Message| {
        let opens_it = |text: &str| {
            text.starts_with(WARNING) || (!text.starts_with(USER_INPUT) && text.contains(WARNING))
        };
        let mentions = message.texts().filter(|text| text.json().contains(WARNING));
        message.role.is("user") && mentions.filter_map(Raw::text).any(|text| opens_it(&text))
    };
    let warning = messages().position(|message| message.is_some_and(is_warning));
    warning.map_or(if is_marked { undated } else { 0 }, |index| index + 1)
}

pub(super) fn read(
    copied: &[Object<Message>],
    session: &Arc<Context>,
    forked_from: Option<&str>,
    fallback_time: Time,
    sink: &mut Sink,
) {
    let copied = || (1..).zip(copied).filter_map(|(position, message)| Some((position, message.0.as_ref()?)));
    let lump = copied()
        .filter_map(|(position, message)| {
            Some((position, message, message.metrics.object::<Watched<Metrics>>()?))
        })
        .last();
    // The session took the task's id. A fork or a restore of it has another id and the same lump, so
    // the lump's key comes from its counts, and the oldest session that has it names the task.
    let task = forked_from.unwrap_or(&session.session);
    let identity = match &lump {
        Some((_, _, metrics)) => key!("cline", "converted", metrics.twin().fingerprint),
        None => key!("cline", "converted", task),
    };
    let scope = legacy_usage::scope(task);
    let time = millis_in_id(task).map_or(fallback_time, Time::approximate);
    let mut context = Arc::clone(session);
    let model = lump.as_ref().and_then(|(_, message, _)| message.model_info.or_default().id.text());
    Context::set_model(&mut context, None, model.as_deref());

    if let Some((position, _, metrics)) = lump {
        let tokens = metrics::tokens(&metrics, Cache::Optional, position, sink);
        // The lump adds the cache to `tokensIn` even for providers whose `tokensIn` includes it.
        let cover = Cover { judged_by_output: true, ..Cover::all_of(scope) };
        let cost = sink.cost(position, metrics.cost).filter(Cost::is_positive);
        let usage = Usage { cost, ..Usage::total(tokens, cover) };
        sink.add_usage(Claim::new(identity, &context, time, position, usage));
    }
    for (position, message) in copied().filter(|(_, message)| message.role.is("user")) {
        let texts: Vec<_> = message.texts().filter_map(Raw::text).collect();
        for (index, (edit, verdict)) in texts.iter().flat_map(|text| legacy_edits::results(text)).enumerate()
        {
            let edit = Edit { stands_in_for: Some(scope), ..edit.with(verdict) };
            sink.add_edit(Claim::new(key!(identity, position, index), &context, time, position, edit));
        }
    }
}
