//! Each of these takes minutes. They print what they measure.

use crate::code_memory::commit;
use crate::{alone, assert_moves_distinct, mappings, resident};

/// The processor time of this process, which other programs do not add to.
fn microseconds() -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills the struct.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    time.tv_sec * 1_000_000 + time.tv_nsec / 1000
}

#[test]
#[ignore = "slow"]
fn a_million_commits_and_drops_leave_memory_and_mappings_flat() {
    alone(|| {
        let (memory, mut marks) = (&mut vec![1; 1 << 20], Vec::new());
        for tenth in 0..10 {
            let start = microseconds();
            (tenth * 100_000..)
                .take(100_000)
                .for_each(|number| assert_moves_distinct(&commit(number), memory));
            let (bytes, mappings, each) = (resident(), mappings().len(), (microseconds() - start) / 100_000);
            eprintln!(
                "{} commits: {} KiB, {mappings} mappings, {each} µs each",
                (tenth + 1) * 100_000,
                bytes >> 10
            );
            marks.push((bytes, mappings));
        }
        assert!(marks[9].0 < marks[1].0 + (2 << 20) && marks[9].1 <= marks[1].1 + 2);
    });
}

#[test]
#[ignore = "slow"]
fn two_hundred_thousand_packers_live_at_once() {
    alone(|| {
        let (memory, before) = (&mut vec![1; 1 << 20], resident());
        let packers: Vec<_> = (0..200_000).map(commit).collect();
        packers.iter().for_each(|packer| assert_moves_distinct(packer, memory));
        eprintln!("{} bytes each, {} mappings", (resident() - before) / packers.len(), mappings().len());
        let before = resident();
        let alike: Vec<_> = (0..200_000).map(|_| commit(0)).collect();
        eprintln!("{} bytes each where the code is shared", (resident() - before) / alike.len());
        let every_other: Vec<_> = packers.into_iter().step_by(2).collect();
        every_other.iter().for_each(|packer| assert_moves_distinct(packer, memory));
        assert!(mappings().len() < 500);
    });
}
