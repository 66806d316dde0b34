//! The layer as a guest, among whatever else the process has and does.

use crate::harness::Job;

with_mpi! {
    fn traps_small_stacks_forks_and_little_memory() {
        for reports in Job::of("guest").compare_on(&["FF", "DD"]) {
            reports.assert_accelerated("fibre", "Isend Irecv");
            assert!(reports.ranks[1].to_string().contains("out of memory"));
        }
    }

    fn a_private_mpi_beside_serial_stand_ins() {
        let job = Job::new();
        job.build("plugins", "-shared -fPIC -o libtrap.so");
        job.build_plain("private_host", "-o program -ldl");
        for build in 1..=2 {
            job.build_plain("serial_solver", &format!("-shared -fPIC -DBUILD={build} -o libsolver{build}.so"));
        }
        for reports in job.compare_on(&["FF", "DD"]) {
            reports.assert_accelerated("column", "Bcast");
        }
    }

    fn host_buffers_are_accelerated_and_device_buffers_never_touched() {
        let mut job = Job { variable: Some("LD_PRELOAD=./libaware.so"), ..Job::of("gpu") };
        job.build("gpu_driver", "-shared -fPIC -DAWARE_MPI -o libaware.so");
        for (program, flags) in [
            ("./program ./libcuda.so.1", "-DCUDA"),
            ("./program ./libhsa-runtime64.so.1", "-DAMD"),
            ("./program ./libze_loader.so.1", "-DOTHER"),
        ] {
            job.build("gpu_driver", &format!("-shared -fPIC {flags} -o {}", program.split_once(' ').unwrap().1));
            job.program = program;
            let reports = job.run("D").reports;
            reports.assert_accelerated("host", "Pack");
            reports.assert_outcome("device", "Pack", "GPU");
        }
    }

    fn staging_keeps_to_its_limit_and_gets_its_buffers_back() {
        let job = Job { options: "--staging-mib 1", ..Job::of("many_sends") };
        let reports = &job.compare_on(&["FF"])[0];
        reports.assert_accelerated("burst", "Issend");
        reports.assert_accelerated("later", "Issend");
        if !reports.is_open_mpi() {
            reports.assert_outcome("burst", "Issend", "no staging buffer");
        }
    }

    fn large_count_functions_work_on_every_host() {
        Job::of("large_counts").run("P");
    }
}
