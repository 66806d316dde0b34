use std::ops::Range;

use packjit_testkit::random::for_cases;
use packjit_testkit::{Check, Trial, every_engine};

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

#[test]
#[ignore = "slow"]
fn a_million_messages_pack_and_unpack() {
    try_cases(1_000_000, 0..1 << 10, |trial, _| trial.check(Check::Whole));
}
