//! Messages that span more memory than could be filled. Only the selected bytes are compared.

use packjit::{Destination, Source};
use packjit_testkit::oracle::TypeMap;
use packjit_testkit::random::{Dice, Sizes, for_cases};
use packjit_testkit::{Case, Guarded, blaming, every_engine};

fn assert_moves(case: &Case, dice: &mut Dice) {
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
}

#[test]
fn random_messages_reach_across_gigabytes() {
    for_cases(400, Sizes { bytes: 1..1 << 11, is_sparse: true }, assert_moves);
}

/// Tables and instructions hold offsets in as few bits as they can.
#[test]
fn offsets_on_both_sides_of_each_integer_width_are_kept() {
    let near: String = (0..40).map(|block| format!("{}, ", 5 * block + block % 3)).collect();
    let lengths = "1, 2, ".repeat(20);
    for far in [8, 15, 16, 31, 32].into_iter().flat_map(|bits| [-1, 0].map(|step| (1_i64 << bits) + step)) {
        for text in [
            format!("indexed_block(1, [{near} {far}], byte)"),
            format!("indexed_block(1, [{near} -{far}], double)"),
            format!("indexed([{lengths} 3], [{near} {far}], byte)"),
            format!("hindexed_block(48, [{near} {far}], byte)"),
            format!("hvector(3, 1, {far}, vector(3, 40, 50, byte))"),
            format!("hvector(19, 1, -{far}, int)"),
        ] {
            let case = Case::parse(1, &text);
            blaming(move || text.clone(), || assert_moves(&case, &mut Dice::seeded(0)));
        }
    }
}
