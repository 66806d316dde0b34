//! The environment variables that `packjit run` sets.

use std::env;
use std::path::{self, PathBuf};

use packjit_jit::guest::Memo;

use crate::stderr::say;

const DEFAULT_STAGING_MIB: usize = 256;

pub struct Settings {
    /// Keep count of what happens to each layout.
    pub report: bool,
    /// Where that goes instead of standard error, less the rank.
    pub report_file: Option<PathBuf>,
    /// Check each pack against the host's.
    pub verify: bool,
    /// Accelerate whatever is safe, even where it does not pay.
    pub force: bool,
    /// The most bytes that the staging buffers may take together.
    pub staging_limit: usize,
}

pub fn settings() -> &'static Settings {
    static SETTINGS: Memo<Settings> = Memo::new();
    SETTINGS.get_or_init(|| {
        let report_file = env::var_os("PACKJIT_MPI_REPORT_FILE").and_then(|file| path::absolute(file).ok());
        Settings {
            report: number("PACKJIT_MPI_REPORT", 0) != 0 || report_file.is_some(),
            report_file,
            verify: number("PACKJIT_MPI_VERIFY", 0) != 0,
            force: number("PACKJIT_MPI_FORCE", 0) != 0,
            staging_limit: number("PACKJIT_MPI_STAGING_MIB", DEFAULT_STAGING_MIB).saturating_mul(1 << 20),
        }
    })
}

/// A mistyped setting is no reason to end a job that may have queued for days.
fn number(name: &str, default: usize) -> usize {
    let Some(text) = env::var_os(name).filter(|text| !text.is_empty()) else { return default };
    text.to_string_lossy().trim().parse().unwrap_or_else(|_| {
        say(format_args!("{name} is {text:?}, which is not a whole number: using {default}"));
        default
    })
}
