//! Where VS Code and its relatives keep an extension's files.

use std::path::PathBuf;

use crate::Home;
use crate::input::read_pointer_file;

const DESKTOP_EDITORS: [&str; 7] =
    ["Code", "Code - Insiders", "Cursor", "Windsurf", "VSCodium", "Positron", "Antigravity"];

/// Over SSH, in WSL and in containers, extensions run on the remote side.
const SERVERS: [&str; 6] = [
    ".vscode-server/data",
    ".vscode-server-insiders/data",
    ".cursor-server/data",
    ".windsurf-server/data",
    ".vscodium-server/data",
    ".local/share/code-server",
];

/// Every editor's user data folder, which holds `User/`.
pub(super) fn user_data_dirs(home: &Home) -> impl Iterator<Item = PathBuf> {
    let desktop =
        home.config_dirs().into_iter().flat_map(|dir| DESKTOP_EDITORS.map(|editor| dir.join(editor)));
    desktop.chain(SERVERS.map(|server| home.join(server)))
}

pub(super) fn global_storage(home: &Home, extension: &str) -> impl Iterator<Item = PathBuf> {
    user_data_dirs(home).map(move |dir| dir.join("User").join("globalStorage").join(extension))
}

/// The string values that the user's editors have for these settings.
pub(super) fn settings(home: &Home, names: &[&str]) -> Vec<String> {
    let files =
        user_data_dirs(home).flat_map(|dir| ["User", "Machine"].map(|of| dir.join(of).join("settings.json")));
    let texts = files.filter_map(|file| read_pointer_file(&file));
    texts.flat_map(|text| names.iter().filter_map(|name| setting(&text, name)).collect::<Vec<_>>()).collect()
}

/// The file may have comments and trailing commas, so only the one value is parsed.
fn setting(text: &str, name: &str) -> Option<String> {
    let key = format!("\"{name}\"");
    let is_live = |start: usize| {
        !text[..start].rsplit('\n').next().is_some_and(|line| line.trim_start().starts_with("//"))
    };
    let (start, _) = text.rmatch_indices(&key).find(|(start, _)| is_live(*start))?;
    let value = text[start + key.len()..].trim_start().strip_prefix(':')?;
    serde_json::Deserializer::from_str(value).into_iter().next()?.ok()
}
