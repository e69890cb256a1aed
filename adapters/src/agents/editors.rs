//! Where VS Code and its relatives keep an extension's files.

use std::path::PathBuf;

use crate::Home;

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

/// The folders that the user's editors have for a setting.
pub(super) fn folder_setting<'a>(home: &'a Home, name: &'a str) -> impl Iterator<Item = PathBuf> + 'a {
    let files =
        user_data_dirs(home).flat_map(|dir| ["User", "Machine"].map(|of| dir.join(of).join("settings.json")));
    files.filter_map(|file| home.setting(&file, name))
}
