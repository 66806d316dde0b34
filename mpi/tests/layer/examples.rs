//! The examples print the same checksum with and without the layer.

use crate::harness::{Job, Run, text, tool};

fn check(example: &str, program: &'static str) {
    let job = Job { program, ..Job::new() };
    job.build_with(&tool("MPICC", "mpicc"), &format!("examples/{example}.c"), "-o program");
    let checksum = |run: &Run| text(&run.output.stdout).lines().next().map(String::from);
    for (bare, layered) in [("--", "DD"), ("----", "FFFF")] {
        let (bare, layered) = (job.run(bare), job.run(layered));
        assert!(checksum(&bare).is_some_and(|line| line.starts_with("checksum ")));
        assert_eq!(checksum(&layered), checksum(&bare));
        // That MPI's faults leave none of these calls to stage, and the report has to say so.
        let outcome = if layered.reports.is_on("MPICH 4.0") { "this MPI" } else { "accelerated" };
        assert!(layered.reports.uses("").iter().any(|it| it.1.starts_with(outcome)));
    }
}

with_mpi! {
    fn halo() {
        check("halo", "./program 40 60");
    }

    fn overhead_compiles() {
        Job::new().build_with(&tool("MPICC", "mpicc"), "examples/overhead.c", "-o program");
    }

    fn transpose() {
        check("transpose", "./program 100 40");
    }
}
