//! The layer under real MPI programs. `.ci/mpi` runs the ignored tests on each MPI.
#![cfg(target_os = "linux")]

/// Defines tests that are ignored unless asked for.
macro_rules! with_mpi {
    ($(fn $name:ident() $body:block)*) => {
        $(#[test] #[ignore = "needs an MPI: run .ci/mpi"] fn $name() $body)*
    };
}

mod examples;
mod fortran;
mod harness;
mod launching;
mod process;
mod reporting;
mod reports;
mod traps;
mod types;
mod valgrind;
