//! `packjit run`, and the layer in processes that have no MPI that it knows.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::harness::{Job, PACKJIT, assert_says, succeed, text};

const LAYER: &str = "libpackjit_mpi.so";

fn run(packjit: &Path, program: &[&str]) -> Command {
    let mut command = Command::new(packjit);
    command.args(["run", "--report", "--"]).args(program);
    command
}

#[test]
fn a_program_without_mpi_runs_as_usual() {
    let script = "cat /proc/self/maps; echo $LD_PRELOAD; exit 7";
    let output = run(&PACKJIT, &["bash", "-c", script]).env("LD_PRELOAD", "libm.so.6").output().unwrap();
    assert_eq!((output.status.code(), text(&output.stderr).as_str()), (Some(7), ""));
    assert!(text(&output.stdout).matches(LAYER).count() > 1);
    assert!(text(&output.stdout).ends_with(&format!("{LAYER}:libm.so.6\n")));
}

#[test]
fn an_unknown_mpi_gets_every_call_unchanged() {
    let job = Job::new();
    job.build_plain("unknown_mpi", "-shared -fPIC -o libunknown.so");
    job.build_plain("unknown_mpi", "-DPROGRAM -o program ./libunknown.so");
    let output = succeed(run(&PACKJIT, &["./program"]).current_dir(&job.folder));
    assert_eq!(text(&output.stdout), "text -4 1099511627776 5 6 -7\n");
    assert_says(&output.stderr, "unknown binary interface");
}

#[test]
fn a_private_stand_in_for_mpi_gets_its_own_calls() {
    let job = Job::new();
    job.build_plain("serial_solver", "-shared -fPIC -DBUILD=1 -o libtrap.so");
    job.build_plain("private_host", "-o program -ldl");
    assert_eq!(text(&succeed(run(&PACKJIT, &["./program"]).current_dir(&job.folder)).stderr), "");
}

#[test]
fn the_layer_is_found_under_a_prefix_or_else_explained() {
    let prefix = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let install = |folder: &str, file: &Path| {
        let place = prefix.path().join(folder).join(file.file_name().unwrap());
        fs::create_dir_all(place.parent().unwrap()).and_then(|()| fs::hard_link(file, &place)).unwrap();
        place
    };
    let failure = |packjit: &Path, program| {
        let output = run(packjit, &[program]).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        output.stderr
    };
    let packjit = install("bin", &PACKJIT);
    assert_says(&failure(&packjit, "true"), "mpi/install");
    install("lib", &PACKJIT.with_file_name(LAYER));
    succeed(&mut run(&packjit, &["true"]));
    assert_says(&failure(&packjit, "./absent"), "cannot run ./absent");

    install("my tools", &PACKJIT.with_file_name(LAYER));
    assert_says(&failure(&install("my tools", &PACKJIT), "true"), "a space or a colon");
}
