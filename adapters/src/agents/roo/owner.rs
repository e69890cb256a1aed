//! Which of three products wrote a task, and where each keeps its tasks.

use std::path::{Path, PathBuf};

use super::uuid_in;
use crate::agents::cline::millis_in_id;
use crate::agents::editors;
use crate::{Candidate, Home};

const ROO_EXTENSION: &str = "rooveterinaryinc.roo-cline";
const KILO_EXTENSION: &str = "kilocode.kilo-code";
const CUSTOM_STORES: [&str; 2] = ["roo-cline.customStoragePath", "kilo-code.customStoragePath"];

/// Keys that only Kilo puts in a request's record.
const KILO_KEYS: [&str; 2] = ["usageMissing\\\"", "inferenceProvider\\\""];
const DESCENDANTS_KEY: &str = "apiProtocol\\\"";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Owner {
    Cline,
    Roo,
    Kilo,
}

impl Owner {
    pub fn stores(self, home: &Home) -> Vec<PathBuf> {
        let (extension, cli) = match self {
            Self::Kilo => (KILO_EXTENSION, ".kilocode/cli/global"),
            _ => (ROO_EXTENSION, ".vscode-mock/global-storage"),
        };
        // A custom store's tasks are told apart by themselves, so both products search both.
        let custom = CUSTOM_STORES.iter().flat_map(|name| editors::folder_setting(home, name));
        editors::global_storage(home, extension).chain([home.join(cli)]).chain(custom).collect()
    }

    /// True of exactly one product. The file is opened only where names do not tell.
    pub fn wrote(self, file: &Candidate) -> bool {
        if let Some(owner) = by_names(file) {
            return owner == self;
        }
        // Cline's ids are times, so a UUID leaves only the other two.
        let is_descendant = uuid_in(&file.ancestor(1)).is_some();
        !(is_descendant && self == Self::Cline)
            && file.opens_like(|head| {
                let owner = if KILO_KEYS.iter().any(|key| head.contains(key)) {
                    Self::Kilo
                } else if is_descendant || head.contains(DESCENDANTS_KEY) {
                    if file.ancestor(3).to_lowercase().contains("kilo") { Self::Kilo } else { Self::Roo }
                } else {
                    Self::Cline
                };
                owner == self
            })
    }
}

fn by_names(file: &Candidate) -> Option<Owner> {
    match [3, 4, 5].map(|levels| file.ancestor(levels)).each_ref().map(|name| &**name) {
        [ROO_EXTENSION, ..] | [_, ".vscode-mock", _] => Some(Owner::Roo),
        [KILO_EXTENSION, ..] | [_, _, ".kilocode"] => Some(Owner::Kilo),
        ["saoudrizwan.claude-dev", ..] | [_, ".cline", _] => Some(Owner::Cline),
        _ if file.path().with_file_name("history_item.json").exists() => Some(Owner::Roo),
        _ => millis_in_id(&file.ancestor(1)).map(|_| Owner::Cline),
    }
}

/// The kind of program that ran a task, where its place tells.
pub(super) fn client(file: &Path) -> Option<&'static str> {
    match file.ancestors().nth(3)?.file_name()?.to_str()? {
        ROO_EXTENSION | KILO_EXTENSION => Some("vscode"),
        "global-storage" | "global" => Some("cli"),
        _ => None,
    }
}
