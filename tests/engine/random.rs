use std::ops::Range;

use packjit::{Destination, Source};
use packjit_testkit::oracle::TypeMap;
use packjit_testkit::random::{Sizes, for_cases};
use packjit_testkit::{Check, Guarded, Trial, every_engine};

const SMALL: Range<usize> = 0..1 << 11;
pub const MEDIUM: Range<usize> = 1 << 9..1 << 16;
pub const MEDIUM_CASES: usize = 400;
const LARGE: Range<usize> = 1 << 20..1 << 23;

fn try_cases(usual: usize, bytes: Range<usize>, test: impl Fn(&mut Trial, usize)) {
    for_cases(usual, bytes, |case, dice| {
        test(&mut Trial::new(case, &every_engine(&case.datatype), dice), case.size());
    });
}

#[test]
fn small_messages_go_through_every_operation() {
    try_cases(500, SMALL, |trial, _| trial.check_all());
}

#[test]
fn medium_messages_go_through_every_operation() {
    try_cases(MEDIUM_CASES, MEDIUM, |trial, _| trial.check_all());
}

#[test]
fn medium_messages_pack_and_unpack() {
    try_cases(1500, MEDIUM.start..MEDIUM.end / 2, |trial, _| trial.check(Check::Whole));
}

#[test]
fn large_messages_go_through_every_operation() {
    try_cases(3, LARGE, |trial, _| trial.check_all());
}

#[test]
fn small_messages_are_cut_at_every_byte() {
    try_cases(60, 1..100, |trial, size| trial.ranges((0..=size).flat_map(|cut| [0..cut, cut..size])));
}

/// The buffer is too large to compare, so this looks only at the selected bytes.
#[test]
fn sparse_messages_reach_across_gigabytes() {
    for_cases(400, Sizes { bytes: 1..1 << 11, is_sparse: true }, |case, dice| {
        let (map, (len, base), count, size) = (TypeMap::new(case), case.buffer(), case.count, case.size());
        let (mut memory, mut copy, mut packed) = (Guarded::new(len), Guarded::new(len), vec![0u8; size]);
        for packer in every_engine(&case.datatype) {
            let (sent, cut) = (dice.bytes(size), dice.within(0..=size as i64) as usize);
            map.unpack_in_place(&sent, 0, &mut memory);
            let expected = map.pack(&memory);
            packer.pack(Source::at(&*memory, base), count, &mut packed).unwrap();
            assert!(packed == expected, "pack, {}", packer.engine());
            packer.copy(Source::at(&*memory, base), Destination::at(&mut *copy, base), count).unwrap();
            assert!(map.pack(&copy) == expected, "copy, {}", packer.engine());

            map.unpack_in_place(&dice.bytes(size), 0, &mut memory);
            packer.unpack(&sent, Destination::at(&mut *memory, base), count).unwrap();
            assert!(map.pack(&memory) == expected, "unpack, {}", packer.engine());
            packer.pack_range(Source::at(&*memory, base), count, cut, &mut packed[..size - cut]).unwrap();
            assert!(packed[..size - cut] == expected[cut..], "range, {}", packer.engine());
        }
    });
}

#[test]
#[ignore = "slow"]
fn a_million_messages_pack_and_unpack() {
    try_cases(1_000_000, 0..1 << 10, |trial, _| trial.check(Check::Whole));
}
