//! Each of these programs observes the same with and without the layer, and the reports prove its work.
//! `.ci/mpi` repeats them on each transport.

use crate::harness::Job;
use crate::reports::Reports;

fn check(trap: &str, check_reports: impl Fn(&Reports)) {
    Job::of(trap).compare().iter().for_each(check_reports);
}

const COLLECTIVES: &str = "Bcast Gather Gatherv Scatter Scatterv Allgather Allgatherv Alltoall Alltoallv Alltoallw \
    Neighbor_allgather Neighbor_allgatherv Neighbor_alltoall Neighbor_alltoallv Neighbor_alltoallw";

with_mpi! {
    fn blocking() {
        for reports in (Job { variable: Some("MALLOC_PERTURB_=165"), ..Job::of("blocking") }).compare() {
            reports.assert_accelerated("column", "Send Ssend Recv Mrecv Sendrecv Sendrecv_replace");
            reports.assert_accelerated("record", "Send Sendrecv");
        }
    }

    fn special_arguments() {
        check("special_arguments", |reports| {
            reports.assert_accelerated_if_forced("absolute", "Send Recv");
            reports.assert_accelerated_if_forced("column", "Send Irecv");
        });
    }

    fn completion() {
        check("completion", |reports| {
            reports.assert_accelerated("column", "Isend Issend Irecv");
            reports.assert_accelerated_if_forced("many", "Isend Irecv");
            if !reports.is_open_mpi() {
                reports.assert_outcome("column", "Send_init Recv_init", "does not stage this function");
            }
        });
    }

    fn requests_that_the_layer_does_not_see_again() {
        check("unseen", |reports| {
            reports.assert_accelerated("column", "Irecv");
            if reports.is_open_mpi() {
                reports.assert_outcome("column", "pack", "accelerated");
            }
        });
    }

    fn freed_requests() {
        let job = Job::of("freed_requests");
        let small_first = job.compare_on(&["FF"]);
        for reports in small_first.into_iter().chain(Job { program: "./program large", ..job }.compare()) {
            reports.assert_accelerated("column", "Isend");
            reports.assert_accelerated("freed", "Irecv");
        }
    }

    fn freed_types() {
        check("freed_types", |reports| {
            reports.assert_accelerated("freed", "Isend Irecv");
            reports.assert_accelerated("reused", "Pack");
            reports.assert_accelerated_if_forced("duplicate", "Pack");
        });
    }

    fn short_messages() {
        check("short_messages", |reports| {
            reports.assert_accelerated("column", "Irecv");
            reports.assert_accelerated_if_forced("cut", "Recv");
        });
    }

    fn truncation() {
        check("truncation", |reports| {
            if reports.is_open_mpi() {
                return reports.assert_outcome("column", "unpack", "accelerated");
            }
            reports.assert_accelerated("column", "Recv");
            reports.assert_outcome("column", "Irecv", "its own error handler");
        });
    }

    fn threads() {
        check("threads", |reports| {
            reports.assert_accelerated_if_forced("own", "Isend Irecv");
            reports.assert_accelerated_if_forced("shared", "Isend Irecv");
            reports.assert_accelerated("polled", "Irecv");
        });
    }

    fn collectives() {
        // MPICH has this algorithm for large totals. It cuts each block into pieces by the type's extent.
        let variable = Some("MPIR_CVAR_ALLGATHERV_INTRA_ALGORITHM=ring");
        for reports in (Job { variable, ..Job::of("collectives") }).compare() {
            for function in COLLECTIVES.split_whitespace() {
                let both = format!("{function} I{}", function.to_lowercase());
                reports.assert_accelerated("block", &both);
                reports.assert_accelerated_if_forced("record", &both);
            }
        }
    }

    fn one_sided_calls_files_and_reductions() {
        check("one_sided", |reports| match reports.is_open_mpi() {
            true => reports.assert_outcome("column", "copy", "accelerated"),
            false => {
                reports.assert_outcome("column", "Put Get Accumulate File_read_at Allreduce", "does not stage");
            }
        });
    }
}
