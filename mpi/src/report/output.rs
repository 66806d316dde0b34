//! When the report is written, and where to.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, fs, process};

use packjit_jit::guest::{Lock, Memo, on_own_stack};
use packjit_mpi_host::{Error, Host};

use super::summary::Summary;
use crate::settings::settings;
use crate::stderr::say;

/// Where the launchers put the rank. Asking MPI is no use once it has ended, or if its ABI is unknown.
const RANK_VARIABLES: [&str; 5] =
    ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID"];
/// A rank that is killed, as when another aborts, cannot write. So a file is also rewritten while the program
/// runs: at its first count, and then whenever the time since the start has doubled, within these bounds.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(250);
const LONGEST_INTERVAL: Duration = Duration::from_secs(60);

/// The process that loaded the layer, and when. Its children by `fork` say nothing.
static START: Memo<(u32, Instant)> = Memo::new();
static WAS_CALLED: Memo<()> = Memo::new();
static STAYED_OUT: Memo<&str> = Memo::new();

/// Called when the layer is loaded, before the program can change its folder.
pub fn note_start() {
    let is_asked_for = |name| env::var_os(name).is_some();
    if ["PACKJIT_MPI_REPORT", "PACKJIT_MPI_REPORT_FILE"].into_iter().any(is_asked_for) && settings().report {
        START.get_or_init(|| (process::id(), Instant::now()));
    }
}

/// Notes that the process makes MPI calls, even if it never calls `MPI_Init`.
pub fn note_call() {
    WAS_CALLED.get_or_init(|| ());
}

/// Notes why the layer leaves this host alone.
pub fn stay_out(why: &'static str) {
    STAYED_OUT.get_or_init(|| why);
}

/// `None` in a process that was not asked for a report, or has not used MPI, such as the launcher.
fn summary() -> Option<Summary> {
    let &(_, start) = START.get().filter(|start| start.0 == process::id())?;
    let (mpi, stayed_out) = match Host::find() {
        Err(Error::NotLoaded) => return None,
        Err(error) => ("an unknown MPI".into(), Some(error.to_string())),
        Ok(host) if host.has_started() => (host.version.clone(), STAYED_OUT.get().map(|&why| why.into())),
        Ok(host) => {
            (host.version.clone(), WAS_CALLED.get().map(|()| Some("MPI_Init was not called".into()))?)
        }
    };
    let rank = RANK_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse::<u32>().ok());
    Some(Summary::now(rank.unwrap_or(0), mpi, start.elapsed(), stayed_out))
}

/// Writes the report as the process ends. On standard error one rank's fills the screen, so the others give
/// their first line only, unless they are aborting.
pub fn write(is_aborting: bool) {
    static IS_WRITTEN: Lock<bool> = Lock::new(false);
    if START.get().is_none() || IS_WRITTEN.with(|is_written| std::mem::replace(is_written, true)) {
        return;
    }
    _ = on_own_stack(|| match (summary(), &settings().report_file) {
        (None, _) => {}
        (Some(summary), Some(file)) => save(&summary, file).unwrap_or_else(|(path, error)| {
            say(format_args!("cannot write the report to {}: {error}\n{summary}", path.display()));
        }),
        (Some(summary), None) if is_aborting || summary.rank == 0 => say(summary),
        (Some(summary), None) => say(summary.headline()),
    });
}

pub(super) fn write_if_due(now: Instant) {
    static DUE: Lock<Option<Instant>> = Lock::new(None);
    let (Some(file), Some(&(_, start))) = (&settings().report_file, START.get()) else { return };
    let next = now + (now - start).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
    if DUE.with(|due| due.is_none_or(|due| due <= now).then(|| *due = Some(next))).is_some() {
        _ = on_own_stack(|| summary().map(|summary| save(&summary, file)));
    }
}

/// Writes `report.json` as `report.RANK.json`, and whole or not at all.
fn save(summary: &Summary, file: &Path) -> Result<(), (PathBuf, std::io::Error)> {
    let extension = file.extension().unwrap_or_default();
    let path = file.with_extension(summary.rank.to_string()).with_added_extension(extension);
    let text = if extension == "json" { format!("{:#}\n", summary.json()) } else { format!("{summary}\n") };
    let draft = path.with_added_extension("part");
    fs::write(&draft, text).and_then(|()| fs::rename(&draft, &path)).map_err(|error| (path, error))
}
