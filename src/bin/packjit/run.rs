//! `packjit run`: starts a program with the MPI layer preloaded.

use std::env;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const LAYER: &str = "libpackjit_mpi.so";
/// Where the layer is, from this program's folder: in a build folder, and under a prefix.
const PLACES: [&str; 2] = ["", "../lib"];

#[derive(clap::Args)]
#[command(after_help = "Example:\n  mpiexec -n 64 packjit run --report -- ./app input.dat")]
pub struct Run {
    /// Print at exit how long derived types took, which were accelerated, and why others were not
    #[arg(long)]
    report: bool,
    /// Write each rank's report to a file instead: report.json becomes report.RANK.json, and is JSON
    #[arg(long, value_name = "FILE")]
    report_file: Option<PathBuf>,
    /// Check each pack against the MPI's own, and stop at a difference
    #[arg(long)]
    verify: bool,
    /// For testing: accelerate whatever is safe at its first use, even where that is slower
    #[arg(long)]
    force: bool,
    /// The most memory that a rank's staging buffers may take [default: 256]
    #[arg(long, value_name = "MIB")]
    staging_mib: Option<u32>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Run {
    /// Replaces this process, so that the launcher's signals and the exit status are the program's own.
    pub fn run(self) -> Result<()> {
        let mut preload = find_layer()?.into_os_string();
        if let Some(others) = env::var_os("LD_PRELOAD").filter(|others| !others.is_empty()) {
            preload.extend([":".into(), others]);
        }
        let settings = [
            ("PACKJIT_MPI_REPORT", self.report.then_some(1)),
            ("PACKJIT_MPI_VERIFY", self.verify.then_some(1)),
            ("PACKJIT_MPI_FORCE", self.force.then_some(1)),
            ("PACKJIT_MPI_STAGING_MIB", self.staging_mib),
        ];
        let error = Command::new(&self.command[0])
            .args(&self.command[1..])
            .env("LD_PRELOAD", preload)
            .envs(settings.into_iter().filter_map(|(name, value)| Some((name, value?.to_string()))))
            .envs(self.report_file.map(|file| ("PACKJIT_MPI_REPORT_FILE", file)))
            .exec();
        Err(error).with_context(|| format!("cannot run {}", self.command[0].display()))
    }
}

fn find_layer() -> Result<PathBuf> {
    ensure!(cfg!(target_os = "linux"), "the MPI layer runs only on Linux");
    let program = env::current_exe()?;
    let folder = program.parent().unwrap_or(Path::new("/"));
    let layer = PLACES.iter().find_map(|place| folder.join(place).join(LAYER).canonicalize().ok());
    let layer = layer.with_context(|| {
        format!(
            "the MPI layer, {LAYER}, is neither in {} nor in ../lib beside it\n\
             In packjit's source folder, `mpi/install {}` installs it, \
             and `cargo build --release --workspace` builds it for target/release/packjit.",
            folder.display(),
            folder.parent().unwrap_or(folder).display(),
        )
    })?;
    ensure!(
        !layer.to_string_lossy().contains([' ', ':']),
        "LD_PRELOAD cannot name {}, which holds a space or a colon: install it under another prefix",
        layer.display(),
    );
    Ok(layer)
}
