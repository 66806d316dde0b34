//! Each Fortran binding gives right results, and the report says what the layer could not see.

use crate::harness::{Job, tool};

fn check(binding: u32) {
    let job = Job::new();
    job.build("receive_in_c", "-c");
    // `mpif.h` declares hundreds of constants, and no interfaces.
    let leniency = if binding == 1 { " -Wno-unused-parameter" } else { "" };
    let flags = format!("receive_in_c.o -o program -DBINDING={binding}{leniency}");
    job.build_with(&tool("MPIFC", "mpifort"), "tests/traps/bindings.F90", &flags);
    for report in job.compare() {
        if report.is_open_mpi() || binding == 3 {
            report.assert_says("Fortran calls bypass the layer");
            report.assert_outcome("column", "Irecv", "passed through");
            assert!(!report.outcomes("column", "Irecv").contains(&"accelerated"));
        } else {
            assert!(!report.0.contains("bypass"));
            report.assert_accelerated("column", "Irecv Isend Startall");
        }
        if !report.is_open_mpi() {
            report.assert_accelerated("column", "Sendrecv Pack Unpack");
        }
    }
}

with_mpi! {
    fn mpif_h() {
        check(1);
    }

    fn use_mpi() {
        check(2);
    }

    fn use_mpi_f08() {
        check(3);
    }
}
