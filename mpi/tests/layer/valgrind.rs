//! Valgrind finds no bad access, and no leak that the layer or the types it made are part of.

use crate::harness::Job;

/// Generated code comes and goes at the same addresses.
const PROGRAM: &str = "valgrind --quiet --smc-check=all-non-file --num-callers=40 \
    --leak-check=full --show-leak-kinds=definite --error-markers=BEGIN,END \
    --log-file=valgrind-%p.log ./program";

/// The MPIs have errors of their own in starting, stopping, finding remote ranks and talking to the launcher.
const HOSTS_OWN: [&str; 4] = ["MPI_Init", "orte_finalize", "ompi_comm_get_rprocs", "event_base_loop"];

with_mpi! {
    fn the_traps_are_clean() {
        for trap in ["pack", "completion", "freed_requests", "freed_types", "short_messages", "collectives"] {
            let job = Job { program: PROGRAM, ..Job::of(trap) };
            assert!(job.run("FF").reports.ranks[0].to_string().contains(r#""accelerated":true"#));
            let files = job.folder.path().read_dir().unwrap().map(|file| file.unwrap().path());
            let logs: Vec<_> = files.filter(|path| path.extension() == Some("log".as_ref())).collect();
            assert_eq!(logs.len(), 2);
            for log in logs.iter().map(|path| std::fs::read_to_string(path).unwrap()) {
                let is_ours = |error: &&str| !HOSTS_OWN.iter().any(|function| error.contains(function));
                let ours: Vec<_> = log.split("BEGIN").skip(1).filter(is_ours).collect();
                assert!(ours.is_empty(), "{trap}: {}", ours.concat());
            }
        }
    }
}
