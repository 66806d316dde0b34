//! Which types are taken over from the host, and when.

use crate::harness::{Job, assert_says};

fn with_profiler(trap: &str) -> Job {
    let job = Job { variable: Some("LD_PRELOAD=./libprofiler.so"), ..Job::of(trap) };
    job.build("profiler", "-shared -fPIC -o libprofiler.so -ldl");
    job
}

with_mpi! {
    fn pack() {
        for reports in Job::of("pack").compare_on(&["FF", "DD"]) {
            reports.assert_accelerated("packed", "Pack Unpack");
            reports.assert_outcome("misused", "Pack", "the MPI's to judge");
        }
    }

    fn bounds() {
        for reports in Job::of("bounds").compare_on(&["FF", "F-"]) {
            for name in ["unaligned", "sticky", "f90", "renamed"] {
                reports.assert_accelerated(name, "Pack Sendrecv");
            }
            if reports.is_open_mpi() {
                reports.assert_outcome("backwards", "Pack", "other bytes");
                reports.assert_accelerated("darray", "Pack Sendrecv");
            } else {
                reports.assert_accelerated("backwards", "Pack Sendrecv");
                reports.assert_accelerated("complex", "Pack Sendrecv");
            }
        }
    }

    fn large_transposes_are_staged_and_large_faces_compared() {
        let reports = &Job::of("transposes").compare_on(&["DD"])[0];
        reports.assert_outcome("columns", "Sendrecv", "accelerated");
        reports.assert_accelerated("face", "Pack");
    }

    fn use_adds_up_by_layout() {
        let job = with_profiler("rebuilt_types");
        let job = Job { warms_types: false, ..job };
        let reports = job.run("DD").reports;
        reports.assert_accelerated("rebuilt", "Isend Irecv");
        assert!(reports.uses("once").iter().all(|it| it.1.contains("not used enough") || it.1.contains("this MPI")));
        if !reports.is_on("MPICH 4.0") {
            Job { program: "./program count", ..job }.run("PP");
        }
    }

    fn a_profiler_on_either_side_sees_every_call() {
        let below = with_profiler("completion");
        let seen = |job: &Job, ranks| job.run(ranks).output.stdout;
        let expected = seen(&below, "--");
        assert_says(&expected, "the profiler saw");
        assert_eq!(seen(&below, "FF"), expected);
        let program = "sh above.sh";
        let script = "LD_PRELOAD=./libprofiler.so:$LD_PRELOAD exec ./program";
        std::fs::write(below.folder.path().join("above.sh"), script).unwrap();
        let above = Job { variable: None, program, ..below };
        let run = above.run("FF");
        assert_eq!(run.output.stdout, expected);
        run.reports.assert_accelerated("column", "Irecv");
    }

    fn the_host_keeps_a_layout_that_it_moves_in_its_own_way() {
        let mut job = Job::of("faulty_host");
        job.run("D").reports.assert_accelerated("column", "Pack");
        for program in ["./program pack", "./program unpack"] {
            job.program = program;
            let reports = job.run("D").reports;
            reports.assert_outcome("column", "Pack", "other bytes");
            assert!(reports.uses("column").iter().all(|it| it.1 != "accelerated"));
        }
    }

    fn an_unknown_open_mpi_is_left_alone() {
        let report = &Job { program: "./program version", ..Job::of("faulty_host") }.run("F").reports.ranks[0];
        assert!(report["stayed_out"].as_str().unwrap().contains("4.1 and 5.0 only"));
        assert_eq!(report["layouts"].as_array().unwrap().len(), 0);
    }

    fn verify_finds_a_wrong_byte() {
        let output = Job { program: "./program late", ..Job::of("faulty_host") }.command("F").output().unwrap();
        assert!(!output.status.success());
        assert_says(&output.stderr, "verify failed: packed byte 5 of 1 × vector(24, 1, 2, int)");
    }
}
