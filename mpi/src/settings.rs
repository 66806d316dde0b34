//! The environment variables that `packjit run` sets.

use std::env;
use std::sync::LazyLock;

const DEFAULT_STAGING_MIB: usize = 256;

pub struct Settings {
    /// Print at exit what happened to each type.
    pub report: bool,
    /// Check each pack against the host's.
    pub verify: bool,
    /// Accelerate whatever is safe, even where it does not pay.
    pub force: bool,
    /// The most bytes that the staging buffers may take together.
    pub staging_limit: usize,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    report: number("PACKJIT_MPI_REPORT", 0) != 0,
    verify: number("PACKJIT_MPI_VERIFY", 0) != 0,
    force: number("PACKJIT_MPI_FORCE", 0) != 0,
    staging_limit: number("PACKJIT_MPI_STAGING_MIB", DEFAULT_STAGING_MIB).saturating_mul(1 << 20),
});

/// A mistyped setting is no reason to end a job that may have queued for days.
fn number(name: &str, default: usize) -> usize {
    let Some(text) = env::var_os(name).filter(|text| !text.is_empty()) else { return default };
    text.to_string_lossy().trim().parse().unwrap_or_else(|_| {
        crate::report::say(format_args!("{name} is {text:?}, which is not a whole number: using {default}"));
        default
    })
}
