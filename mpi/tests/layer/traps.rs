//! Each program in `tests/traps` observes the same with and without the layer, and the report proves its
//! work.

use crate::harness::{Job, Report, text, tool};

fn check(trap: &str, check_report: impl Fn(&Report)) {
    Job::of(trap).compare().iter().for_each(check_report);
}

with_mpi! {
    fn pack() {
        check("pack", |report| {
            report.assert_accelerated("packed", "Pack Unpack");
            report.assert_accelerated("long doubles", "Pack Unpack");
            report.assert_outcome("misused", "Pack", "the MPI's to judge");
        });
    }

    fn blocking() {
        check("blocking", |report| report.assert_accelerated("column", "Send Ssend Recv Mrecv Sendrecv"));
    }

    fn special_arguments() {
        check("special_arguments", |report| {
            report.assert_accelerated("absolute", "Send Recv");
            report.assert_accelerated("column", "Send Irecv");
        });
    }

    fn completion() {
        check("completion", |report| {
            report.assert_accelerated("column", "Isend Issend Irecv Send_init Recv_init Start Startall");
            report.assert_accelerated("many", "Isend Irecv");
        });
    }

    fn freed_requests() {
        check("freed_requests", |report| report.assert_accelerated("column", "Isend Irecv Recv_init"));
    }

    fn freed_types() {
        check("freed_types", |report| {
            report.assert_accelerated("freed", "Isend Irecv Startall");
            report.assert_accelerated("reused", "Pack");
            report.assert_accelerated("duplicate", "Pack");
        });
    }

    fn bounds() {
        check("bounds", |report| {
            for name in ["unaligned", "sticky", "f90", "renamed", "darray"] {
                report.assert_accelerated(name, "Pack Sendrecv");
            }
            if report.is_open_mpi() {
                report.assert_outcome("backwards", "Pack Sendrecv", "true bounds do not match");
                report.assert_outcome("complex", "Pack Sendrecv", "Open MPI misplaces");
            } else {
                for name in ["large count", "backwards", "complex"] {
                    report.assert_accelerated(name, "Pack Sendrecv");
                }
            }
        });
    }

    fn short_messages() {
        check("short_messages", |report| {
            report.assert_accelerated("column", "Irecv");
            report.assert_accelerated("record", "Recv");
        });
    }

    fn truncation() {
        check("truncation", |report| report.assert_accelerated("column", "Recv Irecv"));
    }

    fn threads() {
        check("threads", |report| {
            report.assert_accelerated("own", "Isend Irecv");
            report.assert_accelerated("shared", "Isend Irecv");
        });
    }

    fn collectives() {
        check("collectives", |report| {
            report.assert_accelerated("block", "Alltoall Alltoallw Neighbor_alltoallw");
            report.assert_accelerated("record", "Alltoall Neighbor_alltoallw");
        });
    }

    fn libraries_loaded_late() {
        let job = Job::of("plugins");
        job.build("wait_unseen", "-shared -fPIC -o libwait.so");
        // The layer knows a GPU runtime by its name alone.
        job.build_with(&tool("CC", "cc"), "tests/traps/private_host.c", "-shared -fPIC -o libcudart.so");
        for report in job.compare() {
            report.assert_accelerated("before", "Irecv Pack");
            report.assert_says("libwait.so calls PMPI_Wait");
            report.assert_outcome("hidden", "Irecv", "behind the layer's back");
            report.assert_accelerated("hidden", "Pack");
            report.assert_outcome("mapped", "Pack", "GPU");
            report.assert_accelerated("heap", "Pack");
        }
    }

    fn an_mpi_that_is_loaded_privately() {
        let job = Job::new();
        job.build("completion", "-shared -fPIC -o libtrap.so");
        job.build_with(&tool("CC", "cc"), "tests/traps/private_host.c", "-o program -ldl");
        job.compare_on(&["LL"])[0].assert_accelerated("column", "Isend Irecv Start");
    }

    fn only_layouts_that_are_used_enough_are_compiled() {
        let job = Job { options: "--report --", ..Job::of("rebuilt_types") };
        for report in job.compare() {
            report.assert_outcome("rebuilt", "Pack", "not used enough");
            report.assert_accelerated("rebuilt", "Pack");
            report.assert_outcome("once", "Pack", "not used enough");
            assert!(!report.outcomes("once", "Pack").contains(&"accelerated"));
            report.assert_outcome("oversized", "Irecv", "cannot safely be read");
        }
    }

    fn messages_pass_through_once_the_staging_limit_is_reached() {
        let job = Job { options: "--force --report --staging-mib 1 --", ..Job::of("completion") };
        let report = &job.compare_on(&["LL"])[0];
        report.assert_accelerated("many", "Irecv");
        report.assert_outcome("many", "Irecv", "no staging buffer");
    }

    fn verify_finds_a_wrong_byte() {
        let output = Job::of("faulty_host").command("L").output().unwrap();
        assert!(!output.status.success());
        Report(text(&output.stderr)).assert_says("verify failed: packed byte 5 of 1 × vector(24, 1, 2, int)");
    }
}
