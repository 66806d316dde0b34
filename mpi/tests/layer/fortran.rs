//! Each Fortran binding gives right results, and is accelerated as C is.

use crate::harness::{Job, tool};

fn check(binding: u32) {
    let job = Job::new();
    job.build("receive_in_c", "-c");
    // `mpif.h` declares hundreds of constants, and no interfaces.
    let leniency = if binding == 1 { " -Wno-unused-parameter" } else { "" };
    let flags = format!("receive_in_c.o -o program -DBINDING={binding}{leniency}");
    job.build_with(&tool("MPIFC", "mpifort"), "tests/traps/bindings.F90", &flags);
    for reports in job.compare_on(&["FF", "DD", "P-"]) {
        reports.assert_accelerated("column", "Irecv Isend");
        if !reports.is_open_mpi() {
            reports.assert_accelerated("column", "Sendrecv Pack Unpack");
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
