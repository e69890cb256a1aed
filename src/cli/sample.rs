//! The invented history in `sample/`, built in so that an installed binary can show it too.

use std::io;

use include_dir::{Dir, include_dir};
use tempfile::TempDir;

static SAMPLE: Dir = include_dir!("$CARGO_MANIFEST_DIR/sample");

/// The evening of the sample's last day. The clock stands there, so the sample never grows stale.
pub const NOW: &str = "2026-10-20T18:00:00Z";

pub const CONFIG: &str = "config.toml";

/// The folder with the usage that is in tokledger's own format.
pub const FEED: &str = "runs";

pub fn unpack() -> io::Result<TempDir> {
    let home = TempDir::new()?;
    SAMPLE.extract(home.path())?;
    Ok(home)
}
