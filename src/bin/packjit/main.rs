//! The command line.

mod arguments;
mod bench;
mod buffers;
mod dump;
mod files;
mod picture;
mod report;
#[cfg(unix)]
mod run;
mod show;
mod verify;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

const EXAMPLES: &str = "\
TYPE is a datatype in MPI's terms, or @FILE to read one from a file:
  vector(count, length, stride, T)         indexed([lengths], [displacements], T)
  struct([lengths], [bytes], [T, ...])     subarray([sizes], [subsizes], [starts], c|fortran, T)
and likewise contiguous, hvector, hindexed, indexed_block, hindexed_block, darray, resized and dup.

Examples:
  packjit bench 'subarray([66,66,66], [64,64,2], [1,1,1], c, double)'
  packjit show 'struct([1,3,1], [0,8,32], [int,double,char])'
  packjit dump --emit asm 'vector(1000, 1, 3, float)'
  packjit pack @face.type grid.bin face.bin

Exit status: 0 on success, 1 if compiled code and the interpreter differ, 2 for any other failure.";

/// Packs and unpacks MPI-style derived datatypes with code generated for each type
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print a type's bounds, and draw the bytes that it selects
    Show(show::Show),
    /// Print a stage of the compiler
    Dump(dump::Dump),
    /// Compare compiled code with the interpreter
    Verify(verify::Verify),
    /// Time compiled code, the interpreter and memcpy side by side
    Bench(bench::Bench),
    /// Gather the bytes that a type selects from a file
    Pack(files::Pack),
    /// Scatter packed bytes into a file, keeping its gaps
    Unpack(files::Unpack),
    /// Run an MPI program with its derived datatypes accelerated
    #[cfg(unix)]
    Run(run::Run),
    /// Print a script that completes commands in a shell
    #[command(after_help = "Example:\n  source <(packjit completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self, out: &mut impl Write) -> Result<()> {
        match self {
            Command::Show(show) => show.run(out),
            Command::Dump(dump) => dump.run(out),
            Command::Verify(verify) => verify.run(out),
            Command::Bench(bench) => bench.run(out),
            Command::Pack(pack) => pack.run(),
            Command::Unpack(unpack) => unpack.run(),
            #[cfg(unix)]
            Command::Run(run) => run.run(),
            Command::Completions { shell } => {
                // `generate` panics if it cannot write.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "packjit", &mut script);
                Ok(out.write_all(&script)?)
            }
        }
    }
}

fn main() -> ExitCode {
    let Err(error) = Cli::parse().command.run(&mut io::stdout()) else { return ExitCode::SUCCESS };
    // A reader such as `head` has seen all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "error: {error:#}");
    ExitCode::from(if error.is::<verify::Difference>() { 1 } else { 2 })
}
