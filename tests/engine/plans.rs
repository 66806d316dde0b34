//! Shows that every kind of plan is right, and that the tests reach them all.

use packjit::{Architecture, CpuLevel, Datatype, Packer, Reduction, Routine, Stage};
use packjit_testkit::random::{Dice, for_cases, numbered};
use packjit_testkit::{Case, Check, Trial, interpreted, levels, planned_at_random};
use strum::VariantArray;

use crate::random::{MEDIUM, MEDIUM_CASES};
use crate::try_case;

/// What a dump says of each kind of step, with the lowest level that has it.
const KINDS: &[(&str, CpuLevel)] = &[
    ("rows:", CpuLevel::Baseline),
    ("bands:", CpuLevel::Baseline),
    ("for the rest", CpuLevel::Baseline),
    ("the last overlapping", CpuLevel::Baseline),
    ("listed", CpuLevel::Baseline),
    ("members:", CpuLevel::Baseline),
    ("ragged:", CpuLevel::Baseline),
    ("memcpy:", CpuLevel::Baseline),
    ("call each:", CpuLevel::Baseline),
    ("fragments by size:", CpuLevel::Baseline),
    ("shuffles of 1 x 16", CpuLevel::Simd128),
    ("shuffles of 2 x 16", CpuLevel::Avx2),
    ("aligning the source", CpuLevel::Avx2),
    ("aligning the destination", CpuLevel::Avx2),
    ("prefetches", CpuLevel::Avx2),
    ("prefetches, streamed", CpuLevel::Avx2),
    ("shuffles of 1 x 64", CpuLevel::Avx512Bw),
    (" masked fragments:", CpuLevel::Avx512Bw),
    ("joined masked fragments:", CpuLevel::Avx512),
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

/// Structs with hundreds of different members, and one so deep that a part is left to the interpreter.
fn beyond_the_budget() -> impl Iterator<Item = Case> {
    let unlike =
        |trips| move |number: i64| Datatype::hvector(trips, 1, 3 + number, &Datatype::SHORT).unwrap();
    let side_by_side = |members: Vec<Datatype>| {
        let places: Vec<_> =
            (0..members.len() as i64).map(|index| index * members[members.len() - 1].ub()).collect();
        Datatype::structure(&vec![1; members.len()], &places, &members).unwrap()
    };
    let wide = [9, 70].map(|trips| side_by_side((0..270).map(unlike(trips)).collect()));
    let bushy = side_by_side((0..30).map(|i| side_by_side((i..i + 20).map(unlike(9)).collect())).collect());
    let level = |inner, number| {
        let members = [vec![inner], (number..number + 17).map(unlike(9)).collect()].concat();
        Datatype::structure(
            &[1; 18],
            &(0..18).map(|member| 700 * member + number).collect::<Vec<_>>(),
            &members,
        )
        .unwrap()
    };
    wide.into_iter()
        .chain([bushy, (0..60).fold(Datatype::SHORT, level)])
        .map(|datatype| Case { datatype, count: 2 })
}

fn plan(packer: &Packer, routine: Routine, count: usize, level: CpuLevel) -> String {
    packer.dump_message(Stage::Plan, routine, count, Architecture::X86_64, level).unwrap()
}

#[test]
fn only_a_type_that_is_too_deep_is_left_to_the_interpreter() {
    let is_interpreted = |case: Case| {
        plan(&interpreted(&case.datatype), Routine::PackAndUnpack, 1, CpuLevel::Avx2).contains("interpreter:")
    };
    assert_eq!(beyond_the_budget().map(is_interpreted).collect::<Vec<_>>(), [false, false, false, true]);
}

#[test]
fn candidates_that_would_lose_are_right_too() {
    for_cases(MEDIUM_CASES, MEDIUM, |case, dice| {
        let packers: Vec<_> = levels().map(|level| planned_at_random(&case.datatype, level, dice)).collect();
        Trial::new(case, &packers, dice).check_all();
    });
}

#[test]
fn a_transpose_is_tiled_however_it_is_written_and_whatever_is_done() {
    for (count, text) in [
        (96, "resized(0, 4, vector(80, 1, 96, float))"),
        (1, "hvector(96, 1, 4, vector(80, 1, 96, float))"),
        (1, "hvector(96, 1, 4, hvector(5, 1, 40000, vector(16, 1, 96, float)))"),
        (
            96,
            "resized(0, 4, struct([1, 1], [0, 120004], [vector(300, 1, 96, float), vector(80, 1, 97, float)]))",
        ),
    ] {
        let packer = interpreted(&Case::parse(count, text).datatype);
        for routine in [
            Routine::PackAndUnpack,
            Routine::External32,
            Routine::Accumulate(Reduction::Sum),
            Routine::PackRange,
        ] {
            for &level in &CpuLevel::VARIANTS[1..] {
                assert!(
                    plan(&packer, routine, count, level).contains("permute:"),
                    "{routine:?} of {text} at {level}"
                );
            }
        }
    }
}

/// The listing of a leaf comes from a disassembler that shares no code with our encoder.
#[test]
fn a_disassembler_takes_every_leaf_and_finds_only_what_its_level_has() {
    for_cases(150, MEDIUM, |case, dice| {
        let packer = planned_at_random(&case.datatype, CpuLevel::Baseline, dice);
        let beyond_avx2 = ["%zmm", "%k", "mm16", "mm2", "mm30", "mm31", "vpermt2", "vpermi2"];
        for (level, absent) in [
            (CpuLevel::Avx2, &beyond_avx2[..]),
            (CpuLevel::Avx512Bw, &["vpermb", "vpermt2b", "vpermi2b"]),
            (CpuLevel::Avx512, &[]),
        ] {
            for routine in [Routine::PackAndUnpack, Routine::External32, Routine::Accumulate(Reduction::Max)]
            {
                let Ok(listing) =
                    packer.dump_message(Stage::Asm, routine, case.count, Architecture::X86_64, level)
                else {
                    continue;
                };
                // Registers 2 and 20 start alike.
                let listing =
                    listing.replace("mm2,", "").replace("mm2\n", "").replace("mm2 ", "").replace("mm2)", "");
                assert_eq!(
                    absent.iter().chain(&["(bad)"]).find(|text| listing.contains(*text)),
                    None,
                    "at {level}"
                );
            }
        }
    });
}

#[test]
fn types_that_are_too_large_to_compile_in_full_pack_and_unpack() {
    let deep = interpreted(&beyond_the_budget().last().unwrap().datatype);
    assert!(plan(&deep, Routine::PackAndUnpack, 2, CpuLevel::Avx2).contains("interpreter"));
    beyond_the_budget().for_each(|case| try_case(&case, |trial| trial.check(Check::Whole)));
}

#[test]
fn types_that_are_too_large_to_compile_in_full_go_through_every_operation() {
    beyond_the_budget().for_each(|case| try_case(&case, |trial| trial.check_all()));
}

#[test]
fn a_dense_list_that_is_repeated_becomes_shuffles() {
    let mut dice = Dice::seeded(0);
    for (picks, among, element) in [
        (64, 64, "short"),
        (200, 200, "byte"),
        (300, 700, "float"),
        (256, 300, "double"),
        (512, 2000, "byte"),
    ] {
        let mut places: Vec<i64> = (0..among).collect();
        dice.shuffle(&mut places);
        // The second list names one element twice.
        for last in [places[picks - 1], places[0]] {
            places[picks - 1] = last;
            let case = Case::parse(37, &format!("indexed_block(1, {:?}, {element})", &places[..picks]));
            let plan = plan(&interpreted(&case.datatype), Routine::PackAndUnpack, 37, CpuLevel::Avx512);
            assert!(!plan.contains("listed"), "{picks} of {among}: {plan}");
            try_case(&case, |trial| trial.check_all());
        }
    }
}

/// Blocks choose their moves by the length of a block, which chance alone would not cover.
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
fn the_tests_reach_every_kind_of_step_at_every_level_that_has_it() {
    for &level in CpuLevel::VARIANTS {
        let mut missing: Vec<_> =
            KINDS.iter().filter(|&&(_, least)| least <= level).map(|&(kind, _)| kind).collect();
        let random = (0..MEDIUM_CASES as u64).map(|seed| numbered(seed, MEDIUM));
        for (case, mut dice) in random.chain(beyond_the_budget().map(|case| (case, Dice::seeded(0)))) {
            let plan = plan(
                &planned_at_random(&case.datatype, CpuLevel::Baseline, &mut dice),
                Routine::PackAndUnpack,
                case.count,
                level,
            );
            let steps: String = plan.lines().filter(|line| !line.contains(';')).collect();
            missing.retain(|kind| !steps.contains(kind));
            assert_eq!(
                KINDS.iter().find(|&&(kind, least)| least > level && steps.contains(kind)),
                None,
                "at {level}"
            );
        }
        assert_eq!(missing, [""; 0], "at {level}");
    }
}
