//! The pool that large messages are shared with.

use std::fs;

use packjit::{Datatype, Error, Options, Packer};

use crate::{alone, alone_with, assert_does_everything, in_child, while_repeating};

const TRANSPOSE: &str = "resized(0, 8, vector(400, 1, 400, double))";

fn on_threads(text: &str, threads: usize) -> Packer {
    Datatype::parse(text).unwrap().commit_with(&Options::new().threads(threads)).unwrap()
}

fn threads_of_the_process() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

fn transposes(packer: &Packer) -> bool {
    let (matrix, mut packed) = (Vec::from_iter(0..160_000_u64), vec![0_u64; 160_000]);
    packer.pack(&matrix, 400, &mut packed).unwrap();
    packed.into_iter().eq((0..160_000).map(|i| i % 400 * 400 + i / 400))
}

#[test]
fn only_large_messages_of_a_packer_that_asked_for_threads_start_any() {
    alone(|| {
        let before = threads_of_the_process();
        assert!(transposes(&Datatype::parse(TRANSPOSE).unwrap().commit().unwrap()));
        assert_does_everything(on_threads(TRANSPOSE, 3), 2);
        assert_eq!(threads_of_the_process(), before);
        assert_does_everything(on_threads(TRANSPOSE, 3), 400);
        assert_eq!(threads_of_the_process(), before + 2);
    });
}

#[test]
fn the_environment_gives_the_number_of_threads() {
    alone_with(&[("PACKJIT_THREADS", " 4")], || {
        let before = threads_of_the_process();
        assert!(transposes(&on_threads(TRANSPOSE, 1)) && threads_of_the_process() == before);
        assert!(transposes(&Datatype::parse(TRANSPOSE).unwrap().commit().unwrap()));
        assert_eq!(threads_of_the_process(), before + 3);
    });
    for size in [0, packjit::limits::MAX_THREADS + 1] {
        let error = Datatype::INT.commit_with(&Options::new().threads(size)).unwrap_err();
        assert_eq!(error, Error::BadTeamSize { size });
    }
}

#[test]
fn a_layout_that_names_bytes_twice_keeps_its_order() {
    let (packer, packed) =
        (on_threads("resized(0, 0, vector(2, 1, 2, uint64_t))", 4), Vec::from_iter(0..400_000_u64));
    for _ in 0..50 {
        let mut memory = [0_u64; 3];
        packer.unpack(&packed, &mut memory, 200_000).unwrap();
        assert_eq!(memory, [399_998, 0, 399_999]);
    }
}

#[test]
fn a_child_of_fork_packs_while_its_parent_uses_the_pool() {
    alone(|| {
        let packer = on_threads(TRANSPOSE, 2);
        let fork = |_| assert!(in_child(|| transposes(&packer) && transposes(&packer)));
        while_repeating(|_| assert!(transposes(&packer)), || (0..30).for_each(fork));
    });
}
