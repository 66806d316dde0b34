//! Types at the limits, in bounded memory, stack and processor time.

use packjit::limits::MAX_NESTING;
use packjit::{Architecture, CpuLevel, Datatype, Error, Options, Packer, Reduction, Routine, Source, Stage};
use packjit_testkit::random::Dice;
use packjit_testkit::{Case, Guarded, Trial, compiled, every_engine};

use crate::alone;

/// Runs `test` alone, with 1 GiB of memory, a 2 MiB stack and `seconds` of processor time.
fn within(seconds: u64, test: impl FnOnce() + Send) {
    alone(|| {
        for (resource, limit) in [(libc::RLIMIT_DATA, 1 << 30), (libc::RLIMIT_CPU, seconds)] {
            let limit = libc::rlimit { rlim_cur: limit, rlim_max: limit };
            // SAFETY: the call only reads the struct.
            assert_eq!(unsafe { libc::setrlimit(resource, &raw const limit) }, 0);
        }
        let thread = std::thread::Builder::new().stack_size(2 << 20);
        std::thread::scope(|scope| drop(thread.spawn_scoped(scope, test).unwrap()));
    });
}

/// Commits, compiles every routine, and prints the stages that grow with the description.
fn compile_everything(datatype: &Datatype) -> Packer {
    let packer = compiled(datatype, CpuLevel::detected());
    let sum = Routine::Accumulate(Reduction::Sum);
    for routine in [Routine::PackRange, Routine::UnpackRange, Routine::Copy, Routine::External32, sum] {
        assert!(packer.prepare(routine).unwrap().is_compiled());
        let plan = packer.dump_for(Stage::Plan, routine, Architecture::X86_64, CpuLevel::Avx2).unwrap();
        assert!(plan.len() < 4 << 20);
    }
    assert!(packer.dump(Stage::Loops).len() < 4 << 20);
    packer
}

#[test]
fn input_past_a_limit_is_refused_at_once() {
    within(1, || {
        let deep = Datatype::parse(&"dup(".repeat(5_000_000)).unwrap_err();
        assert_eq!(deep.cause(), &Error::TooDeep);
        let chain: String = (0..100_000).map(|i| format!("let t{} = dup(t{i});", i + 1)).collect();
        assert_eq!(
            Datatype::parse(&format!("let t0 = int; {chain} t9")).unwrap_err().cause(),
            &Error::TooDeep
        );
        for text in [
            "contiguous(4000000000, contiguous(4000000000, byte))",
            "vector(4000000000, 1, 4000000000, byte)",
            "subarray([4000000000, 4000000000], [1, 1], [0, 0], c, byte)",
        ] {
            assert!(matches!(Datatype::parse(text).unwrap_err().cause(), Error::Overflow { .. }), "{text}");
        }
        let packer = Case::parse(1, "vector(1000000000000, 1, 0, byte)").datatype.commit().unwrap();
        assert!(matches!(packer.pack_append(&[0u8], 1, &mut Vec::new()), Err(Error::OutOfMemory { .. })));
        assert!(matches!(packer.pack(&[0u8], usize::MAX, &mut [0u8]), Err(Error::Overflow { .. })));
    });
}

/// Levels that the normaliser cannot remove, and that leave the message small.
pub const STUBBORN_LEVELS: [&str; 4] = [
    "struct([1, 1], [-7, 0], [int, T])",
    "struct([1, 9], [0, 5000], [T, resized(0, 8, int)])",
    "subarray([3], [1], [1], c, resized(0, 4, struct([1, 1], [0, 9], [T, vector(9, 1, 3, int)])))",
    "darray(2, 1, [3], [cyclic], [2], [2], c, resized(0, 4, struct([9, 1], [0, 70], [dup(int), T])))",
];

/// Two items of `level`, with itself in the place of `T` until constructors nest about `nesting` deep.
pub fn nested(level: &str, nesting: usize) -> Case {
    let copies = nesting / level[..level.find('T').unwrap()].matches('(').count();
    Case::parse(2, &(0..copies).fold("int".to_owned(), |text, _| level.replace('T', &text)))
}

#[test]
fn the_deepest_types_go_through_every_operation() {
    within(60, || {
        for level in STUBBORN_LEVELS {
            let case = nested(level, MAX_NESTING - 2);
            compile_everything(&case.datatype);
            let mut packers = every_engine(&case.datatype);
            packers.push(case.datatype.commit_with(&Options::new().verify(true)).unwrap());
            Trial::new(&case, &packers, &mut Dice::seeded(0)).check_all();
        }
    });
}

#[test]
fn a_child_that_is_held_twice_forty_levels_deep_commits_and_seeks() {
    within(10, || {
        for between in [0, 1] {
            // Every level lies over the same few bytes, so that a stream of terabytes needs no memory.
            let double = |child: Datatype, _| {
                Datatype::structure(&[1, between, 1], &[0, 100, 1], &[child.clone(), Datatype::INT8_T, child])
            };
            let tower = (0..40).try_fold(Datatype::INT8_T, double).unwrap();
            let (packer, memory): (_, Vec<u8>) = (compile_everything(&tower), (0..=255).collect());
            let byte_at = |mut offset: usize| {
                let (mut size, mut place) = (tower.size(), 0);
                while size > 1 {
                    size /= 2;
                    match offset.checked_sub(size + between as usize) {
                        Some(rest) => (offset, place) = (rest, place + 1),
                        None if offset == size => return place + 100,
                        None => {}
                    }
                }
                place
            };
            for offset in (1..2000).map(|part| (tower.size() - 300) / part) {
                let mut packed = [0u8; 300];
                packer.pack_range(&memory, 1, offset, &mut packed).unwrap();
                assert!((offset..offset + 300).map(byte_at).eq(packed), "at {offset}");
                assert_eq!(packer.pieces(1, offset..).unwrap().next().unwrap().offset, packed[0].into());
            }
        }
    });
}

#[test]
fn commit_does_not_grow_with_the_bytes_described() {
    within(5, || {
        for text in [
            "vector(1000000000, 1, 2, int8_t)",
            "contiguous(1000000, resized(0, 8, vector(1000000, 1, 1000000, double)))",
            "darray(6, 4, [1000000007, 999999], [cyclic, cyclic], [5, 2], [3, 2], c, float)",
            "contiguous(1000000000000, indexed([1, 2, 1], [0, 2, 7], short))",
            "indexed([1000000000000, 1, 2000000000000], [0, -5, 1000000000001], int)",
        ] {
            compile_everything(&Case::parse(1, text).datatype);
        }
    });
}

fn irregular_blocks_commit_and_pack(blocks: usize) {
    let (mut dice, mut end) = (Dice::seeded(0), 0);
    let mut block = |_| {
        let (gap, length) = (dice.within(1..=3), dice.within(1..=5));
        end += gap + length;
        (length, end - length)
    };
    let (lengths, places): (Vec<i64>, Vec<i64>) = (0..blocks).map(&mut block).unzip();
    let packer =
        compiled(&Datatype::indexed(&lengths, &places, &Datatype::BYTE).unwrap(), CpuLevel::detected());
    let (memory, mut packed) = (dice.bytes(end as usize), Vec::new());
    packer.pack_append(&memory, 1, &mut packed).unwrap();
    let expected =
        places.iter().zip(lengths).flat_map(|(&at, length)| &memory[at as usize..][..length as usize]);
    assert!(expected.eq(&packed));
}

#[test]
fn a_million_irregular_blocks_commit_and_pack() {
    within(10, || irregular_blocks_commit_and_pack(1_000_000));
}

#[test]
#[ignore = "slow"]
fn ten_million_irregular_blocks_commit_and_pack() {
    alone(|| irregular_blocks_commit_and_pack(10_000_000));
}

#[test]
fn pieces_of_part_of_a_long_list_are_counted_without_reading_it() {
    const BLOCKS: usize = 1_000_000;
    // Reading the list each time would take minutes.
    within(10, || {
        let list = Datatype::indexed_block(1, &crate::shuffled_places(BLOCKS), &Datatype::INT).unwrap();
        let packer = packjit_testkit::interpreted(&list);
        for skipped in 0..50_000 {
            let part = 4 * skipped + 1..4 * (BLOCKS - skipped);
            assert_eq!(packer.piece_count(1, part.clone()), Ok(BLOCKS - 2 * skipped));
            assert!(packer.piece_span(1, part).unwrap().end <= list.true_ub());
        }
    });
}

#[test]
fn ranges_past_four_gibibytes_are_right() {
    for text in [
        "vector(3000000000, 2, 3, byte)",
        "hindexed([3000000000, 5, 3000000000], [0, 3000000001, 6000000000], byte)",
    ] {
        let case = Case::parse(1, text);
        let mut memory = Guarded::new(case.buffer().0);
        for (packer, seed) in every_engine(&case.datatype).iter().zip(0..) {
            let (sent, mut packed) = (Dice::seeded(seed).bytes(5000), [0u8; 5000]);
            packer.unpack_range(&sent, case.size() - 5000, &mut *memory, 1).unwrap();
            packer.pack_range(&*memory, 1, case.size() - 5000, &mut packed).unwrap();
            assert!(sent == packed && memory.ends_with(&sent[4998..]));
        }
    }
}

#[test]
#[ignore = "slow, and takes 10 GB"]
fn a_message_of_more_than_four_gibibytes_packs_and_unpacks() {
    const WORDS: usize = 540_000_000;
    // Each selects nine words of every ten.
    for (count, text) in [
        (1, "vector(60000000, 9, 10, uint64_t)"),
        (60_000_000, "resized(0, 80, contiguous(9, uint64_t))"),
        (
            1,
            "struct([1, 1], [0, 4400000000], [vector(55000000, 9, 10, long), hvector(5000000, 72, 80, byte)])",
        ),
    ] {
        let packer = compiled(&Case::parse(count, text).datatype, CpuLevel::detected());
        let (mut memory, mut packed): (Vec<u64>, _) =
            ((0..WORDS as u64 / 9 * 10).collect(), vec![0u64; WORDS]);
        assert_eq!(packer.pack(Source::from(&memory), count, &mut packed), Ok(8 * WORDS));
        assert!(packed.iter().zip(0..).all(|(&word, i)| word == i + i / 9));
        packed.iter_mut().for_each(|word| *word = !*word);
        packer.unpack(&packed, &mut memory, count).unwrap();
        assert!(memory.iter().zip(0..).all(|(&word, i)| word == if i % 10 == 9 { i } else { !i }));
    }
}

#[test]
#[ignore = "slow, and takes 4 GB"]
fn one_range_may_hold_gibibytes_of_a_few_rows() {
    const ROW: usize = 400_000_000;
    let text = format!("hvector(3, 1, 7, hvector(3, {ROW}, 4096, byte))");
    let packer = compiled(&Case::parse(2, &text).datatype, CpuLevel::detected());
    let memory: Vec<u8> = (0..2 * packer.datatype().extent()).map(|i| (i % 251) as u8).collect();
    let mut packed = vec![0u8; 9 * ROW];
    packer.pack_range(&memory, 2, 0, &mut packed).unwrap();
    for (row, bytes) in packed.chunks(ROW).enumerate() {
        assert!(bytes == &memory[row / 3 * 7 + row % 3 * 4096..][..ROW], "row {row}");
    }
}
