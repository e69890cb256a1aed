//! A session as one JSON document, which Gemini CLI and Qwen Code both began with.

use super::chat::{Chat, Record};
use super::{GEMINI, allowlist, location};
use crate::input::Input;
use crate::json::Object;
use crate::{Adapter, Allowlist, Candidate, Format, Home, ReadError, Root, Sink, Source};

pub(in crate::agents) struct Document {
    pub format: &'static Format,
    pub roots: fn(&Home) -> Vec<Root>,
}

impl Adapter for Document {
    fn format(&self) -> &'static Format {
        self.format
    }

    fn roots(&self, home: &Home) -> Vec<Root> {
        (self.roots)(home)
    }

    fn recognise(&self, file: &Candidate) -> Option<Source> {
        let name = file.name();
        let is_in_chats = (1..=2).any(|level| file.ancestor(level) == "chats");
        let is_likely =
            name.ends_with(".json") && (name.starts_with("session-") || is_in_chats || file.is_named());
        let is_for_gemini = self.format.agent.id == GEMINI.id;
        let is_own = |head: &str| location::has_header(head) && is_geminis(file, head) == is_for_gemini;
        (is_likely && file.opens_like(is_own)).then(|| location::source(file))
    }

    fn read(&self, input: &mut Input, sink: &mut Sink) -> Result<(), ReadError> {
        let document: Record = input.document()?;
        if !document.messages.json().starts_with('[') {
            return Err(ReadError::UnknownSchema("it has no `messages`".into()));
        }
        let mut chat = Chat::new(location::context(self.format.agent.id, input));
        chat.header(&document);
        let revision = document.last_updated.millis().unwrap_or(0);
        for (position, message) in (1..).zip(document.messages.items::<Object<Record>>()) {
            chat.record(&message.0.unwrap_or_default(), position, revision, sink);
        }
        chat.finish(sink);
        Ok(())
    }

    fn allowlist(&self) -> &'static Allowlist {
        &allowlist::CHAT
    }
}

/// The store's name tells. In a renamed store, the type that Qwen Code gives its replies does.
fn is_geminis(file: &Candidate, head: &str) -> bool {
    match file.path().iter().rfind(|folder| *folder == ".gemini" || *folder == ".qwen") {
        Some(store) => store == ".gemini",
        None => !head.contains(r#""type": "qwen""#) && !head.contains(r#""type":"qwen""#),
    }
}
