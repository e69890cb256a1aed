//! The inputs of discovery: a home folder to look in, and a file to recognise.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use rusqlite::Connection;

use crate::input::{ReadError, has_column, read_database, read_head, read_pointer_file};
use crate::json::{Raw, after_key};

/// A home folder, with the environment variables that may move an agent's store out of it.
#[derive(Debug, Clone)]
pub struct Home {
    dir: PathBuf,
    variables: HashMap<OsString, OsString>,
}

impl Home {
    /// Someone else's home, or a copy of one: no variable applies to it.
    pub fn at(dir: PathBuf) -> Self {
        Self::with_variables(dir, [])
    }

    pub fn with_variables(dir: PathBuf, variables: impl IntoIterator<Item = (OsString, OsString)>) -> Self {
        Self { dir, variables: variables.into_iter().collect() }
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// `relative` is written with forward slashes on every system.
    pub(crate) fn join(&self, relative: &str) -> PathBuf {
        relative.split('/').fold(self.dir.clone(), |path, part| path.join(part))
    }

    /// The path in a variable. An empty value counts as unset.
    pub(crate) fn variable(&self, name: &str) -> Option<PathBuf> {
        let value = self.variables.get(std::ffi::OsStr::new(name))?;
        (!value.is_empty()).then(|| value.into())
    }

    pub fn variable_or(&self, name: &str, relative: &str) -> PathBuf {
        self.variable(name).unwrap_or_else(|| self.join(relative))
    }

    /// The folders in a variable that may list several with commas between, as other readers of
    /// these stores allow. A folder that has a comma in its name is taken whole.
    pub(crate) fn variable_list_or(&self, name: &str, relative: &str) -> Vec<PathBuf> {
        let whole = self.variable_or(name, relative);
        match whole.to_str().filter(|list| list.contains(',') && !whole.is_dir()) {
            Some(list) => {
                let folders = list.split(',').map(str::trim).filter(|folder| !folder.is_empty());
                folders.map(|folder| self.expand(folder.into())).collect()
            }
            None => vec![self.expand(whole)],
        }
    }

    /// For an agent that reads a leading `~` itself, where no shell has.
    pub(crate) fn expand(&self, path: PathBuf) -> PathBuf {
        path.strip_prefix("~").map(|below| self.dir.join(below)).unwrap_or(path)
    }

    /// The folder that `key` names, at any depth of a JSON settings file that may have comments. A
    /// relative one depends on where the agent ran. In someone else's home, only that home's count.
    pub(crate) fn setting(&self, file: &Path, key: &str) -> Option<PathBuf> {
        let text = read_pointer_file(file)?;
        let mut lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        let value = lines.find_map(|line| after_key(line, key))?;
        let path = serde_json::Deserializer::from_str(value).into_iter::<Raw>().next()?.ok()?.string()?;
        self.configured(path.into())
    }

    /// A path from one of this home's settings files, if it is to be followed.
    pub(crate) fn configured(&self, path: PathBuf) -> Option<PathBuf> {
        let path = self.expand(path);
        (path.starts_with(&self.dir) || (path.is_absolute() && !self.variables.is_empty())).then_some(path)
    }

    /// Where desktop programs keep their settings on Linux, macOS and Windows.
    pub(crate) fn config_dirs(&self) -> [PathBuf; 3] {
        [
            self.variable_or("XDG_CONFIG_HOME", ".config"),
            self.join("Library/Application Support"),
            self.variable_or("APPDATA", "AppData/Roaming"),
        ]
    }

    pub(crate) fn local_app_data(&self) -> PathBuf {
        self.variable_or("LOCALAPPDATA", "AppData/Local")
    }

    /// What stands in for `AppData` in each Microsoft Store package of `app`, which is named
    /// `[Publisher.]<app>_<publisher id>`.
    pub(crate) fn packaged_app_dirs(&self, app: &str) -> Vec<PathBuf> {
        let is_of_app =
            |name: &str| name.split('_').next().and_then(|name| name.rsplit('.').next()) == Some(app);
        let packages = self.local_app_data().join("Packages").read_dir().into_iter().flatten().flatten();
        let packages = packages.filter(|package| is_of_app(&package.file_name().to_string_lossy()));
        let caches = packages.map(|package| package.path().join("LocalCache"));
        let mut dirs: Vec<_> =
            caches.flat_map(|cache| [cache.join("Roaming"), cache.join("Local")]).collect();
        dirs.sort();
        dirs
    }

    /// The store that Xcode gives to an agent that it runs.
    pub(crate) fn xcode_store(&self, name: &str) -> PathBuf {
        self.join("Library/Developer/Xcode/CodingAssistant").join(name)
    }
}

/// A folder to search, or a single file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Root {
    pub path: PathBuf,
    /// How many levels down a source can be: 1 for the folder's own files.
    pub depth: usize,
}

/// A regular file that might be a source.
pub struct Candidate<'a> {
    path: &'a Path,
    named: bool,
    vouched: bool,
    head: OnceCell<String>,
}

impl<'a> Candidate<'a> {
    /// A file met while searching a folder.
    pub fn found(path: &'a Path) -> Self {
        Self { path, named: false, vouched: false, head: OnceCell::new() }
    }

    /// A file that the user named, which is worth opening whatever it is called.
    pub fn named(path: &'a Path) -> Self {
        Self { named: true, ..Self::found(path) }
    }

    /// A file that this adapter accepted before and that has not changed, so it is not opened.
    pub fn vouched(path: &'a Path) -> Self {
        Self { vouched: true, ..Self::named(path) }
    }

    pub(crate) fn path(&self) -> &Path {
        self.path
    }

    pub(crate) fn is_named(&self) -> bool {
        self.named
    }

    pub(crate) fn name(&self) -> std::borrow::Cow<'_, str> {
        self.ancestor(0)
    }

    /// The name of the folder that is `levels` above the file, or "" above the root.
    pub(crate) fn ancestor(&self, levels: usize) -> std::borrow::Cow<'_, str> {
        match self.path.components().nth_back(levels) {
            Some(Component::Normal(name)) => name.to_string_lossy(),
            _ => "".into(),
        }
    }

    /// A path from the folder that is `levels` above the file, written with forward slashes.
    pub(crate) fn beside(&self, levels: usize, relative: &str) -> PathBuf {
        let folder = self.path.ancestors().nth(levels).unwrap_or(self.path);
        relative.split('/').fold(folder.to_owned(), |path, part| path.join(part))
    }

    /// Whether it is a database with these tables and columns. `None` while its writer has it locked.
    /// Ask this last: it opens the file.
    pub(crate) fn has_columns(&self, columns: &[(&str, &str)]) -> Option<bool> {
        let has_all = |database: &Connection| {
            columns
                .iter()
                .try_fold(true, |all, (table, column)| Ok(all && has_column(database, table, column)?))
        };
        match if self.vouched { Ok(true) } else { read_database(self.path, has_all) } {
            Err(ReadError::Locked) => None,
            found => Some(found.unwrap_or(false)),
        }
    }

    /// Tests the file's first few kilobytes, as text. Ask this last: it opens the file.
    pub(crate) fn opens_like(&self, test: impl FnOnce(&str) -> bool) -> bool {
        self.vouched || test(self.head.get_or_init(|| read_head(self.path).unwrap_or_default()))
    }
}

/// Whether a file's or a folder's name has the shape of a UUID.
pub(crate) fn is_uuid(name: &str) -> bool {
    name.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}
