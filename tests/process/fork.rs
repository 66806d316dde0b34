//! A child of `fork` can use the library, whatever other threads were doing in it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use packjit::{Datatype, Mode, Options, Packer, Reduction, Routine};

use crate::code_memory::commit;
use crate::{
    alone, alone_with, assert_does_everything, assert_moves_distinct, in_child, shuffled_places,
    while_repeating,
};

fn commits_and_packs(number: usize) -> bool {
    assert_moves_distinct(&commit(number), &mut Vec::new());
    true
}

#[test]
fn a_child_uses_old_packers_and_commits_new_ones_whenever_it_was_forked() {
    alone(|| {
        let inherited = commit(0);
        let fork = |round: usize| {
            assert!(in_child(|| {
                assert_does_everything(inherited.clone(), 3);
                assert_does_everything(commit(100 * round), 3);
                true
            }));
            assert_moves_distinct(&inherited, &mut Vec::new());
        };
        while_repeating(|number| drop(commit(number + 1).prepare(Routine::Copy)), || (0..40).for_each(fork));
    });
}

#[test]
fn the_first_commit_of_a_process_may_start_while_a_fork_is_under_way() {
    static IS_FORKING: AtomicBool = AtomicBool::new(false);
    static MICROSECONDS: AtomicU64 = AtomicU64::new(0);
    /// Another library's handler, which takes its time.
    extern "C" fn dawdle() {
        IS_FORKING.store(true, Relaxed);
        thread::sleep(Duration::from_micros(MICROSECONDS.load(Relaxed)));
    }
    let attempt = || {
        // SAFETY: the handler only sleeps.
        unsafe { libc::pthread_atfork(Some(dawdle), None, None) };
        let committer = thread::spawn(|| {
            while !IS_FORKING.load(Relaxed) {
                thread::yield_now();
            }
            commits_and_packs(0)
        });
        in_child(|| commits_and_packs(0)) && committer.join().unwrap()
    };
    // Each attempt has a process of its own, in which nothing has been committed.
    alone(|| {
        for microseconds in (0..1000).step_by(10) {
            MICROSECONDS.store(microseconds, Relaxed);
            assert!(in_child(attempt));
        }
    });
}

#[test]
fn a_child_works_out_what_another_thread_was_working_out() {
    let first_uses: [fn(&Packer) -> bool; 7] = [
        |packer| packer.is_disjoint(1),
        |packer| packer.datatype().encoded_len() > 0,
        |packer| packer.datatype().block_count() > 0,
        |packer| packer.piece_count(1, 100..100_000).is_ok(),
        |packer| packer.typed_pieces(1, ..).is_ok(),
        |packer| packer.external_size(1).is_ok(),
        |packer| packer.prepare(Routine::Accumulate(Reduction::Sum)).is_ok(),
    ];
    alone(|| {
        let places = shuffled_places(1_000_000);
        for first_use in first_uses {
            let list = Datatype::indexed_block(1, &places, &Datatype::DOUBLE).unwrap();
            let packer = list.commit_with(&Options::new().mode(Mode::Interpret)).unwrap();
            let (starting, started) = mpsc::channel();
            thread::scope(|scope| {
                scope.spawn(|| assert!(starting.send(()).is_ok() && first_use(&packer)));
                started.recv().unwrap();
                thread::sleep(Duration::from_micros(500));
                assert!(in_child(|| first_use(&packer)));
            });
        }
    });
}

#[test]
fn a_child_prints_stages_though_another_thread_had_locked_standard_error() {
    let printed = alone_with(&[("PACKJIT_DUMP", "loops")], || {
        let _locked = std::io::stderr().lock();
        assert!(thread::spawn(|| in_child(|| commits_and_packs(0))).join().unwrap());
    });
    assert!(printed.unwrap().contains("loop 3 times"));
}

#[test]
fn the_handlers_of_other_libraries_may_commit() {
    extern "C" fn handler() {
        commits_and_packs(1);
    }
    alone(|| {
        // SAFETY: the handler is an ordinary use of the library.
        unsafe { libc::pthread_atfork(Some(handler), Some(handler), Some(handler)) };
        assert!(in_child(|| commits_and_packs(2)));
    });
}
