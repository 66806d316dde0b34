use std::{fs, thread};

use packjit::{CpuLevel, Datatype, Packer};
use packjit_testkit::compiled;

use crate::{alone, alone_with, assert_moves_distinct, distinct, mappings, while_repeating};

pub fn commit(number: usize) -> Packer {
    compiled(&distinct(number), CpuLevel::detected())
}

/// The bytes of generated code that are in memory.
fn resident_code() -> usize {
    let (details, mut is_code, mut total) = (fs::read_to_string("/proc/self/smaps").unwrap(), false, 0);
    for line in details.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["Rss:", kilobytes, _] if is_code => total += kilobytes.parse::<usize>().unwrap() << 10,
            [first, permissions, ref rest @ ..] if !first.ends_with(':') => {
                is_code = permissions.contains('x') && rest.len() == 3;
            }
            _ => {}
        }
    }
    total
}

#[test]
fn no_page_is_ever_writable_and_executable() {
    let look = |_| assert_eq!(mappings().iter().find(|line| line.contains(" rwx")), None);
    alone(|| {
        assert_eq!(resident_code(), 0);
        while_repeating(look, || (0..500).for_each(|number| drop(commit(number))));
        assert!(resident_code() > 0);
    });
}

#[test]
fn code_is_freed_once_neither_a_packer_nor_the_cache_holds_it() {
    const CACHE_BYTES: usize = 64 << 20;
    alone(|| {
        let mut packers: Vec<_> = (0..20_000).map(commit).collect();
        assert!(resident_code() > CACHE_BYTES);
        let mappings_before = mappings().len();
        let mut numbers = 0..;
        packers.retain(|_| numbers.next().unwrap() % 100 == 0);
        assert!(resident_code() < CACHE_BYTES);
        assert!(mappings().len() <= mappings_before && mappings_before < 200);
        // New code goes into the freed pages, and must not go into any other.
        (20_000..21_000).for_each(|number| drop(commit(number)));
        let memory = &mut Vec::new();
        packers.iter().for_each(|packer| assert_moves_distinct(packer, memory));
    });
}

#[test]
fn threads_commit_pack_and_drop_while_the_cache_evicts() {
    // The cache counts each at about a megabyte, so it holds fewer than a third of them.
    let heavy = |number: i64| {
        let places: Vec<i64> = (0..40_000).map(|i| 3 * i + (i * i / (number + 7)) % 2).collect();
        (Datatype::indexed_block(1, &places, &Datatype::BYTE).unwrap(), places)
    };
    let work = |thread: i64| {
        let memory: Vec<u8> = (0..120_000).map(|i| (i % 251) as u8).collect();
        for round in 0..100 {
            let (datatype, places) = heavy((round * (2 * thread + 1)) % 211);
            let (packer, mut packed) = (compiled(&datatype, CpuLevel::detected()), vec![0u8; 39_999]);
            assert_moves_distinct(&commit(round as usize), &mut Vec::new());
            packer.pack_range(&memory, 1, 1, &mut packed).unwrap();
            assert!(places[1..].iter().map(|&place| memory[place as usize]).eq(packed));
        }
    };
    alone(|| thread::scope(|scope| (0..6).for_each(|thread| drop(scope.spawn(move || work(thread))))));
}

#[test]
fn perf_is_told_the_names_of_generated_functions() {
    alone_with(&[("PERF_BUILDID_DIR", "set by perf")], || {
        commit(0).prepare_for(packjit::Routine::PackAndUnpack, 100).unwrap();
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let map = fs::read_to_string(&path).unwrap();
        fs::remove_file(path).unwrap();
        assert!(map.contains(" packjit_pack_one_") && map.contains(" packjit_unpack_many_"), "{map}");
    });
}
