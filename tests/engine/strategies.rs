//! Shows that the tests reach every strategy, and tries the ones that only many megabytes reach.

use std::collections::BTreeSet;

use packjit::{Architecture, CpuLevel, Datatype, Routine, Stage};
use packjit_testkit::random::{Dice, numbered};
use packjit_testkit::{Case, Check, interpreted};
use strum::VariantArray;

use crate::random::{MEDIUM, MEDIUM_CASES};
use crate::try_case;

/// The strategies that not every level has, with the lowest that does.
const NEEDS: &[(&str, CpuLevel)] = &[
    ("shuffle", CpuLevel::Simd128),
    ("planes", CpuLevel::Simd128),
    ("rows", CpuLevel::Avx2),
    ("masked", CpuLevel::Avx512),
];

/// Messages past the sizes at which stores are streamed, loads prefetched and gathers sorted.
fn beyond_the_caches() -> impl Iterator<Item = Case> {
    let mut picks: Vec<i64> = (0..9001).map(|pick| pick * 251 + pick % 7).collect();
    Dice::seeded(0).shuffle(&mut picks);
    let places: Vec<i64> = picks.iter().map(|pick| 8 * pick).collect();
    let [words, odd, pairs] = [(1, Datatype::DOUBLE), (31, Datatype::BYTE), (1, Datatype::SHORT_INT)]
        .map(|(length, cell)| Datatype::hindexed_block(length, &places, &cell));
    // The same picks in many arrays: more than the caches hold, each within the TLB's reach.
    let near: Vec<i64> = picks.iter().map(|pick| pick / 4).collect();
    let fields =
        Datatype::hvector(33, 1, 1 << 20, &Datatype::hindexed_block(3, &near, &Datatype::SHORT).unwrap());
    let listed = [words, odd, pairs, fields, packjit_testkit::shapes::ragged(30_001)];
    let written = [
        (1, "hvector(2100, 8001, 8013, byte)"),
        (1027, "resized(0, 8, vector(1032, 1, 1040, double))"),
        (1, "vector(1100003, 1, 2, float)"),
        (1, "hvector(33, 1, 40008, vector(37, 1, 131, double))"),
    ];
    let listed = listed.map(|datatype| Case { datatype: datatype.unwrap(), count: 1 });
    written.into_iter().map(|(count, text)| Case::parse(count, text)).chain(listed)
}

/// Types whose code would be too large, so that a part is left to the interpreter.
fn beyond_the_budget() -> impl Iterator<Item = Case> {
    let unlike = |number: i64| Datatype::hvector(9, 1, 3 + number, &Datatype::SHORT).unwrap();
    let side_by_side = |members: Vec<Datatype>| {
        let places: Vec<_> =
            (0..members.len() as i64).map(|index| index * members[members.len() - 1].ub()).collect();
        Datatype::structure(&vec![1; members.len()], &places, &members).unwrap()
    };
    let wide = side_by_side((0..270).map(unlike).collect());
    let bushy = (0..30).map(|i| side_by_side((0..40).map(|j| unlike(i + j)).collect()));
    [wide, side_by_side(bushy.collect())].into_iter().map(|datatype| Case { datatype, count: 2 })
}

#[test]
fn types_that_are_too_large_to_compile_in_full_are_moved_rightly() {
    beyond_the_budget().for_each(|case| try_case(&case, |trial| trial.check_all()));
}

/// Strategies choose their moves by the length of a block, which chance alone would not cover.
#[test]
fn blocks_of_every_length_are_moved_rightly() {
    let places: Vec<i64> = (0..19).map(|block| 700 * block + block * block).collect();
    for length in (1..=330).chain(2040..=2056) {
        let strided = Datatype::hvector(19, length, length + 3, &Datatype::BYTE);
        for datatype in [strided, Datatype::hindexed_block(length, &places, &Datatype::BYTE)] {
            try_case(&Case { datatype: datatype.unwrap(), count: 1 }, |trial| trial.check(Check::Whole));
        }
    }
}

/// Whole vectors, groups and tiles, and every remainder.
#[test]
fn loops_of_every_count_are_moved_rightly() {
    for count in 1..=70 {
        for text in [
            format!("vector({}, 1, 3, byte)", count + 40),
            format!("contiguous({count}, struct([1, 1, 1], [0, 4, 8], [char, int, short]))"),
            format!("hvector({count}, 3, 20, float)"),
            format!("hvector({count}, 1, 4, vector(21, 1, 80, float))"),
            format!("hvector(21, 1, 2, vector({count}, 1, 32, short))"),
        ] {
            try_case(&Case::parse(1, &text), |trial| trial.check(Check::Whole));
        }
    }
}

#[test]
fn lists_that_are_regular_but_for_a_few_blocks_are_moved_rightly() {
    let exceptions: [&[i64]; 5] = [&[0], &[199], &[100], &[0, 1, 197, 198, 199], &[64, 66, 131, 198]];
    for (odd, shortening) in exceptions.into_iter().flat_map(|odd| [(odd, 0), (odd, 1)]) {
        let block =
            |row| if odd.contains(&row) { (3 - shortening, 7 * row + 1 + row % 2) } else { (3, 7 * row) };
        let (lengths, places): (Vec<_>, Vec<_>) = (0..200).map(block).unzip();
        let datatype = Datatype::indexed(&lengths, &places, &Datatype::INT).unwrap();
        try_case(&Case { datatype, count: 2 }, |trial| trial.check_all());
    }
}

#[test]
fn messages_larger_than_the_caches_are_moved_rightly() {
    for case in beyond_the_caches() {
        try_case(&case, |trial| {
            trial.check(Check::Whole);
            trial.check(Check::Copy);
            trial.ranges(std::iter::once(5..case.size() - 3));
        });
    }
}

#[test]
fn the_tests_reach_every_strategy_at_every_level() {
    let random = (0..MEDIUM_CASES as u64).map(|seed| numbered(seed, MEDIUM).0);
    let packers: Vec<_> = random
        .chain(beyond_the_budget())
        .chain(beyond_the_caches())
        .map(|case| interpreted(&case.datatype))
        .collect();
    for &level in CpuLevel::VARIANTS {
        let mut reached = BTreeSet::new();
        let routines = [Routine::PackAndUnpack, Routine::Copy, Routine::External32];
        for (packer, routine) in packers.iter().flat_map(|packer| routines.map(|routine| (packer, routine))) {
            let plan = packer.dump_for(Stage::Plan, routine, Architecture::X86_64, level).unwrap();
            reached.extend(plan.lines().filter_map(|line| Some(line.split_once(':')?.0.trim().to_owned())));
        }
        let is_available = |name: &&str| NEEDS.iter().all(|&(needy, least)| needy != *name || least <= level);
        let available = packjit_jit::strategy_names().filter(is_available).map(String::from).collect();
        assert_eq!(reached, available, "at {level}");
    }
}
