//! Builds programs with the MPI that `MPICC`, `MPIFC` and `MPIEXEC` name, and runs them with and without the
//! layer.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

use crate::reports::Reports;

const SECONDS_ALLOWED: &str = "60";
const WARNINGS: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];

/// `packjit`, with the layer beside it. Cargo builds neither for this package's tests by itself.
pub static PACKJIT: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = env::current_exe().unwrap().ancestors().nth(2).unwrap().to_owned();
    let profile = if folder.ends_with("release") { "release" } else { "dev" };
    succeed(Command::new(env!("CARGO")).args(["build", "--workspace", "--profile", profile]));
    folder.join("packjit")
});

pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, text(&output.stderr));
    output
}

pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

#[track_caller]
pub fn assert_says(bytes: &[u8], words: &str) {
    assert!(text(bytes).contains(words), "no {words:?} in:\n{}", text(bytes));
}

/// The words of a command that the environment may override.
pub fn tool(variable: &str, default: &str) -> Vec<String> {
    env::var(variable).as_deref().unwrap_or(default).split_whitespace().map(String::from).collect()
}

/// A temporary folder in which `./program` is built and run.
///
/// A run is given as one character for each rank:
///
/// | | The rank has |
/// |---|---|
/// | `-` | No layer |
/// | `F` | The layer with `--force --verify`, and a report |
/// | `D` | The layer with its defaults, and a report. The program first uses each type until it is compiled |
/// | `P` | The same without a report, which is what users run |
pub struct Job {
    pub folder: TempDir,
    /// More options for `packjit run`.
    pub options: &'static str,
    /// One more for every rank's environment.
    pub variable: Option<&'static str>,
    pub warms_types: bool,
    pub program: &'static str,
}

/// What one run left.
pub struct Run {
    transcripts: Vec<String>,
    pub output: Output,
    pub reports: Reports,
}

impl Job {
    pub fn new() -> Job {
        Job {
            folder: TempDir::new().unwrap(),
            options: "",
            variable: None,
            warms_types: true,
            program: "./program",
        }
    }

    /// With the program built from a C file in `tests/traps`.
    pub fn of(trap: &str) -> Job {
        let job = Job::new();
        job.build(trap, "-o program -pthread -rdynamic -ldl -lm");
        job
    }

    pub fn build(&self, trap: &str, flags: &str) {
        self.build_with(&tool("MPICC", "mpicc"), &format!("tests/traps/{trap}.c"), flags);
    }

    /// Builds something that is linked to no MPI.
    pub fn build_plain(&self, trap: &str, flags: &str) {
        self.build_with(&tool("CC", "cc"), &format!("tests/traps/{trap}.c"), flags);
    }

    pub fn build_with(&self, compiler: &[String], source: &str, flags: &str) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
        let mut command = Command::new(&compiler[0]);
        command.args(&compiler[1..]).args(["-O1", "-g"]).args(WARNINGS).arg(source).args(flags.split(' '));
        succeed(command.current_dir(&self.folder));
    }

    pub fn command(&self, ranks: &str) -> Command {
        let mut command = Command::new("timeout");
        command.arg(SECONDS_ALLOWED).args(tool("MPIEXEC", "mpiexec")).current_dir(&self.folder);
        for (index, rank) in ranks.chars().enumerate() {
            command.args((index > 0).then_some(":")).args(["-n", "1", "env"]);
            command
                .args((self.warms_types && "DP".contains(rank)).then_some("WARM_TYPES=1"))
                .args(self.variable);
            let options = match rank {
                'F' => Some("--force --verify --report-file report.json"),
                'D' => Some("--report-file report.json"),
                'P' => Some(""),
                _ => None,
            };
            if let Some(options) = options {
                command.arg(&*PACKJIT).args(format!("run {options} {} --", self.options).split_whitespace());
            }
            command.args(self.program.split_whitespace());
        }
        command
    }

    /// Reads and removes a file that a run has left.
    pub fn take(&self, name: &str) -> Option<String> {
        let path = self.folder.path().join(name);
        fs::read_to_string(&path).inspect(|_| fs::remove_file(&path).unwrap()).ok()
    }

    pub fn reports(&self, ranks: &str) -> Reports {
        let reporting = ranks.match_indices(['F', 'D']).map(|(rank, _)| format!("report.{rank}.json"));
        Reports::new(reporting.map(|name| self.take(&name).expect(&name)), ranks.contains('F'))
    }

    pub fn run(&self, ranks: &str) -> Run {
        let output = succeed(&mut self.command(ranks));
        let transcripts =
            (0..ranks.len()).filter_map(|rank| self.take(&format!("rank-{rank}.txt"))).collect();
        Run { transcripts, output, reports: self.reports(ranks) }
    }

    /// Makes each of these runs, and checks that every rank observes what it does without the layer.
    pub fn compare_on(&self, runs: &[&str]) -> Vec<Reports> {
        let bare = self.run(&"-".repeat(runs[0].len())).transcripts;
        assert_eq!(
            bare.iter().filter(|transcript| transcript.ends_with("finished\n")).count(),
            runs[0].len()
        );
        let compare = |ranks: &&str| {
            let run = self.run(ranks);
            assert_eq!(run.transcripts.len(), bare.len());
            for (rank, (seen, expected)) in run.transcripts.iter().zip(&bare).enumerate() {
                let difference = seen.lines().zip(expected.lines()).enumerate().find(|(_, (a, b))| a != b);
                assert_eq!((difference, seen.len()), (None, expected.len()), "rank {rank} of {ranks}");
            }
            Some(run.reports).filter(|_| ranks.contains(['F', 'D']))
        };
        runs.iter().filter_map(compare).collect()
    }

    /// Compares on 2 ranks and on 4, forced and not, and with a sender and a receiver that lack the layer.
    pub fn compare(&self) -> Vec<Reports> {
        [&["FF", "DD", "P-"][..], &["F--F"]].iter().flat_map(|runs| self.compare_on(runs)).collect()
    }
}
