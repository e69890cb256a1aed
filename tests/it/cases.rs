//! The cases in `fixtures/`, for tests that take several of them at once.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::World;

pub struct Case {
    /// Such as `cline/basic`.
    pub name: String,
    pub expected: Value,
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures")
}

impl Case {
    pub fn named(name: &str) -> Self {
        let expected = fs::read(fixtures().join(name).join("expected.json")).unwrap();
        Self { name: name.to_owned(), expected: serde_json::from_slice(&expected).unwrap() }
    }

    pub fn all() -> Vec<Self> {
        let folders = WalkDir::new(fixtures()).min_depth(2).max_depth(2).sort_by_file_name();
        let name =
            |folder: &Path| folder.strip_prefix(fixtures()).unwrap().to_str().unwrap().replace('\\', "/");
        folders.into_iter().map(|folder| Self::named(&name(folder.unwrap().path()))).collect()
    }

    pub fn agent(&self) -> &str {
        self.name.split('/').next().unwrap()
    }

    pub fn home(&self) -> PathBuf {
        fixtures().join(&self.name).join("home")
    }

    /// Makes `folder/AGENT/CASE` in the world's home a copy of this case's, and gives its files.
    pub fn copy_to(&self, world: &World, folder: &str) -> Vec<PathBuf> {
        let home = self.home();
        let copy = |file: PathBuf| {
            let relative = file.strip_prefix(&home).unwrap().display();
            world.write(&format!("{folder}/{}/{relative}", self.name), fs::read(&file).unwrap())
        };
        files_below(&home).into_iter().map(copy).collect()
    }
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// The part of `totals` that these cases expect together.
pub fn sum_of(cases: &[Case]) -> Value {
    let sum = |pointer: &str| {
        let known = cases.iter().filter_map(|case| case.expected["totals"].pointer(pointer)?.as_u64());
        known.reduce(|sum, count| sum + count)
    };
    let tokens = ["input", "cache_read", "cache_write", "output", "reasoning"]
        .map(|field| (field, sum(&format!("/tokens/{field}"))));
    json!({"conflicts": 0, "tokens": Value::from_iter(tokens)})
}
