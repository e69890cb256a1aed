//! The optional `config.toml`. Every value is checked as it is read, so that an error has its line.

mod budget;
mod edit;
mod turns;
mod values;

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
pub use budget::{Budget, BudgetPeriod, Limit, Unit};
pub use edit::{PriceEntry, set_price};
use serde::Deserialize;
use tokledger_adapters::Limits;
pub use turns::Thresholds;
pub use values::{Amount, Instant, Pattern, Zone, contract_home, expand_home, pattern_set};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub timezone: Option<Zone>,
    pub machine: Option<String>,
    pub homes: Vec<PathBuf>,
    pub roots: Vec<PathBuf>,
    pub exclude: Vec<Pattern>,
    max_document_mib: Option<NonZeroU64>,
    max_line_mib: Option<NonZeroU64>,
    pub aliases: BTreeMap<String, String>,
    pub projects: BTreeMap<String, Vec<Pattern>>,
    pub prices: Vec<UserPrice>,
    pub turns: Thresholds,
    pub budgets: Vec<Budget>,
    /// The file that `prices update` writes. It is no key of the config.
    #[serde(skip)]
    pub catalogue: Option<PathBuf>,
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UserPrice {
    pub model: String,
    pub provider: Option<String>,
    pub since: Option<Instant>,
    pub input: Amount,
    pub output: Amount,
    pub cache_read: Option<Amount>,
    pub cache_write: Option<Amount>,
    pub cache_write_1h: Option<Amount>,
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let mut config = Self::parse(&read_text(path)?)
            .with_context(|| format!("the config {} is wrong", path.display()))?;
        let folder = path.parent().unwrap_or(path);
        for path in config.homes.iter_mut().chain(&mut config.roots) {
            *path = folder.join(expand_home(path));
        }
        Ok(config)
    }

    pub fn parse(text: &str) -> Result<Self> {
        toml::from_str(text).map_err(|error| {
            let is_escape = error.message().contains("escape") || error.message().contains("unicode");
            let hint =
                if is_escape { "\nWrite a Windows path in single quotes: 'C:\\Users\\me'" } else { "" };
            anyhow!("{}{hint}", error.to_string().trim_end())
        })
    }

    pub fn limits(&self) -> Limits {
        Limits {
            max_document_mib: self.max_document_mib.map_or(512, NonZeroU64::get),
            max_line_mib: self.max_line_mib.map_or(64, NonZeroU64::get),
        }
    }

    pub fn machine(&self) -> String {
        self.machine.clone().unwrap_or_else(|| gethostname::gethostname().to_string_lossy().into_owned())
    }
}

fn read_text(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read the config {}", path.display()))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    anyhow::ensure!(!is_malformed, "the config {} is not UTF-8; save it in that encoding", path.display());
    Ok(text.into_owned())
}
