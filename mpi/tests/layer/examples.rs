//! The examples print the same checksum with and without the layer.

use crate::harness::{Job, tool};

fn check(example: &str, program: &'static str) {
    let job = Job { program, ..Job::new() };
    job.build_with(&tool("MPICC", "mpicc"), &format!("examples/{example}.c"), "-o program");
    for (bare, layered) in [("--", "LL"), ("----", "LLLL")] {
        let (bare, layered) = (job.run(bare), job.run(layered));
        assert!(bare.stdout.starts_with("checksum "));
        assert_eq!(layered.stdout.lines().next(), bare.stdout.lines().next());
        layered.report.assert_says("accelerated");
    }
}

with_mpi! {
    fn halo() {
        check("halo", "./program 20 5");
    }

    fn overhead_compiles() {
        Job::new().build_with(&tool("MPICC", "mpicc"), "examples/overhead.c", "-o program");
    }

    fn transpose() {
        check("transpose", "./program 50 5");
    }
}
