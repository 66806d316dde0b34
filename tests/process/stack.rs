//! Every call works on a fibre, whose stack is small and is not the one that its thread was given.

use corosensei::stack::DefaultStack;
use packjit::limits::MAX_NESTING;
use packjit::{Datatype, Destination, Mode, Options, Reduction, Source, Stage};
use packjit_testkit::random::for_cases;
use packjit_testkit::{Case, levels};

use crate::limits::{STUBBORN_LEVELS, nested};
use crate::{alone, shuffled_places};

/// What docs/safety.md promises: so much for any type of a few levels, and so much more for each level.
const ORDINARY_BYTES: usize = 32 << 10;
const BYTES_PER_LEVEL: usize = 512;

/// Makes the first call of every kind on a stack of `bytes`, above an inaccessible page.
fn use_everything_within(bytes: usize, case: &Case) {
    let ((len, base), count, size, text) =
        (case.buffer(), case.count, case.size(), case.datatype.to_string());
    let (other, mut memory, mut packed) = (vec![0u8; len], vec![0u8; len], vec![0u8; size]);
    let (source, mut destination) = (Source::at(&other, base), Destination::at(&mut memory, base));
    let compiled = levels().map(|level| Options::new().max_cpu_level(level));
    for options in compiled.chain([Options::new().mode(Mode::Interpret), Options::new().verify(true)]) {
        corosensei::on_stack(DefaultStack::new(bytes).unwrap(), || {
            let datatype = Datatype::decode(&Datatype::parse(&text).unwrap().encode()).unwrap();
            assert!(datatype == datatype.to_string().parse().unwrap() && datatype.block_count() > 0);
            assert!(
                datatype.elements_in(size).is_some()
                    && datatype.elements_in(size - 1).is_none_or(|n| n < size)
            );
            let (packer, part) = (datatype.commit_with(&options).unwrap(), size / 3..size - size / 3);
            assert_eq!(packer.engine().is_compiled(), options != Options::new().mode(Mode::Interpret));
            packer.pack(source, count, &mut packed).unwrap();
            packer.unpack(&packed, &mut destination, count).unwrap();
            packer.pack_range(source, count, part.start, &mut packed[part.clone()]).unwrap();
            packer.unpack_range(&packed[part.clone()], part.start, &mut destination, count).unwrap();
            packer.copy(source, &mut destination, count).unwrap();
            packer.pack_external(source, count, &mut packed).unwrap();
            packer.unpack_external(&packed, &mut destination, count).unwrap();
            let _defined_or_not = packer.accumulate(&packed, &mut destination, count, Reduction::Sum);
            let all = Datatype::contiguous(count as i64, &datatype).unwrap().commit_with(&options).unwrap();
            packer.copy_to(source, count, &all, &mut destination, 1).unwrap();
            assert_eq!(
                packer.piece_count(count, part.clone()),
                packer.pieces(count, part).map(Iterator::count)
            );
            assert!(packer.typed_pieces(count, ..).unwrap().count() > 0);
            let _disjoint_or_not = packer.is_disjoint(count);
            assert!(!packer.dump(Stage::Plan).is_empty());
        });
    }
}

#[test]
fn ordinary_types_need_32_kibibytes() {
    alone(|| {
        let list = Datatype::indexed_block(1, &shuffled_places(5000), &Datatype::FLOAT).unwrap();
        use_everything_within(ORDINARY_BYTES, &Case { datatype: list, count: 2 });
        for (count, text) in [
            (1, "vector(4000, 1, 100, double)"),
            (3, "subarray([22,22,22], [16,16,3], [3,3,3], c, float)"),
            (500, "struct([1, 3, 1], [0, 8, 32], [int, double, char])"),
            (200, "resized(0, 1, vector(200, 1, 200, byte))"),
            (200, "resized(0, 4, vector(200, 1, 200, float))"),
        ] {
            use_everything_within(ORDINARY_BYTES, &Case::parse(count, text));
        }
        for_cases(20, 1..1 << 16, |case, _| use_everything_within(ORDINARY_BYTES, case));
    });
}

#[test]
fn each_level_of_nesting_needs_half_a_kibibyte_more() {
    alone(|| {
        let each = |entry: &str| format!("[{}]", [entry; MAX_NESTING - 1].join(", "));
        let (ones, cyclic) = (each("1"), each("cyclic"));
        let dimensions = Case::parse(1, &format!("darray(1, 0, {ones}, {cyclic}, {ones}, {ones}, c, int)"));
        use_everything_within(ORDINARY_BYTES + BYTES_PER_LEVEL * MAX_NESTING, &dimensions);
        for level in STUBBORN_LEVELS {
            for levels in [20, MAX_NESTING - 2] {
                use_everything_within(ORDINARY_BYTES + BYTES_PER_LEVEL * levels, &nested(level, levels));
            }
        }
    });
}
