//! Builds programs with the MPI that `MPICC`, `MPIFC` and `MPIEXEC` name, and runs them with and without the
//! layer.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

use tempfile::TempDir;

const SECONDS_ALLOWED: &str = "40";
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

/// The words of a command that the environment may override.
pub fn tool(variable: &str, default: &str) -> Vec<String> {
    env::var(variable).as_deref().unwrap_or(default).split_whitespace().map(String::from).collect()
}

/// A temporary folder in which `./program` is built and run.
pub struct Job {
    pub folder: TempDir,
    /// What follows `packjit run`, up to the program.
    pub options: &'static str,
    pub program: &'static str,
}

/// What one run left.
pub struct Run {
    transcripts: Vec<String>,
    pub stdout: String,
    pub report: Report,
}

impl Job {
    pub fn new() -> Job {
        Job { folder: TempDir::new().unwrap(), options: "--force --verify --report --", program: "./program" }
    }

    /// With the program built from a C file in `tests/traps`.
    pub fn of(trap: &str) -> Job {
        let job = Job::new();
        job.build(trap, "-o program -pthread -ldl");
        job
    }

    pub fn build(&self, trap: &str, flags: &str) {
        self.build_with(&tool("MPICC", "mpicc"), &format!("tests/traps/{trap}.c"), flags);
    }

    pub fn build_with(&self, compiler: &[String], source: &str, flags: &str) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(source);
        let mut command = Command::new(&compiler[0]);
        command.args(&compiler[1..]).args(["-O1", "-g"]).args(WARNINGS).arg(source).args(flags.split(' '));
        succeed(command.current_dir(&self.folder));
    }

    /// One rank for each character: `L` has the layer, and `-` does not.
    pub fn command(&self, ranks: &str) -> Command {
        let mut command = Command::new("timeout");
        command.arg(SECONDS_ALLOWED).args(tool("MPIEXEC", "mpiexec")).current_dir(&self.folder);
        for (index, rank) in ranks.chars().enumerate() {
            command.args((index > 0).then_some(":")).args(["-n", "1"]);
            if rank == 'L' {
                command.arg(&*PACKJIT).arg("run").args(self.options.split(' '));
            }
            command.args(self.program.split_whitespace());
        }
        command
    }

    pub fn run(&self, ranks: &str) -> Run {
        let output = succeed(&mut self.command(ranks));
        let transcript = |rank| {
            let path = self.folder.path().join(format!("rank-{rank}.txt"));
            fs::read_to_string(&path).inspect(|_| fs::remove_file(&path).unwrap()).ok()
        };
        let transcripts = (0..ranks.len()).filter_map(transcript).collect();
        Run { transcripts, stdout: text(&output.stdout), report: Report(text(&output.stderr)) }
    }

    /// Runs with the layer on the ranks that each of `layered` names, and checks that every rank observes
    /// what it does without the layer. Gives the reports.
    pub fn compare_on(&self, layered: &[&str]) -> Vec<Report> {
        let bare = self.run(&"-".repeat(layered[0].len())).transcripts;
        assert_eq!(
            bare.iter().filter(|transcript| transcript.ends_with("finished\n")).count(),
            layered[0].len()
        );
        let compare = |ranks: &&str| {
            let run = self.run(ranks);
            assert_eq!(run.transcripts.len(), bare.len());
            for (rank, (seen, expected)) in run.transcripts.iter().zip(&bare).enumerate() {
                let difference = seen.lines().zip(expected.lines()).enumerate().find(|(_, (a, b))| a != b);
                assert_eq!(difference, None, "rank {rank} of {ranks}");
            }
            run.report
        };
        layered.iter().map(compare).collect()
    }

    /// Compares on 2 ranks, on 4, and on 4 of which a sender and a receiver lack the layer.
    pub fn compare(&self) -> Vec<Report> {
        [&["LL"][..], &["LLLL", "L--L"]].iter().flat_map(|layered| self.compare_on(layered)).collect()
    }
}

/// The reports of all ranks.
pub struct Report(pub String);

impl Report {
    /// The outcomes of a function on the types that the program gave this name.
    pub fn outcomes(&self, name: &str, function: &str) -> Vec<&str> {
        let (label, mut is_wanted) = (format!("  {name:?} ="), false);
        let outcome = |line| {
            let Some(row) = str::strip_prefix(line, "    MPI_") else {
                is_wanted = line.starts_with(&label);
                return None;
            };
            (is_wanted && row.split(' ').next() == Some(function))
                .then(|| row.split_once(" bytes  ").unwrap().1)
        };
        self.0.lines().filter_map(outcome).collect()
    }

    #[track_caller]
    pub fn assert_outcome(&self, name: &str, functions: &str, outcome: &str) {
        for function in functions.split(' ') {
            let is_there = self.outcomes(name, function).iter().any(|seen| seen.contains(outcome));
            assert!(is_there, "MPI_{function} on {name:?} lacks {outcome:?}:\n{}", self.0);
        }
    }

    #[track_caller]
    pub fn assert_accelerated(&self, name: &str, functions: &str) {
        self.assert_outcome(name, functions, "accelerated");
    }

    #[track_caller]
    pub fn assert_says(&self, words: &str) {
        assert!(self.0.contains(words), "no {words:?} in:\n{}", self.0);
    }

    pub fn is_open_mpi(&self) -> bool {
        self.0.contains(" on Open MPI")
    }
}
