use packjit::{Datatype, Error, Piece, Predefined};

use crate::{commit, corpus, parse};

#[test]
fn pieces_are_the_merged_blocks_of_a_range() {
    for case in corpus() {
        for range in case.ranges() {
            let pieces: Vec<_> = case.packer.pieces(case.count, range.clone()).unwrap().collect();
            assert!(pieces.iter().all(|piece| piece.len > 0));
            assert!(pieces.windows(2).all(|pair| pair[0].offset + pair[0].len as i64 != pair[1].offset));
            assert_eq!(case.packer.piece_count(case.count, range.clone()), Ok(pieces.len()), "{}", case.name);

            let slices = case.packer.io_slices(case.source(), case.count, range.clone()).unwrap();
            let bytes: Vec<u8> = slices.flat_map(|slice| slice.to_vec()).collect();
            assert!(bytes == case.packed[range.clone()], "{} {range:?}", case.name);
        }
    }
}

#[test]
fn any_part_of_a_long_list_has_the_count_and_span_of_its_pieces() {
    let mut dice = packjit_testkit::random::Dice::seeded(0);
    let lengths: Vec<i64> = (0..20_000).map(|_| dice.within(1..=3)).collect();
    // Some blocks touch, some go back, and the members of the struct keep them from being merged.
    let mut end = 0;
    let mut place = |&length: &i64| {
        end += dice.within(-1..=2) * 40 + 4 * length;
        end - 4 * length
    };
    let places: Vec<i64> = lengths.iter().map(&mut place).collect();
    let members = [Datatype::INT, parse("resized(0, 4, vector(9, 1, -2, int))")];
    let members: Vec<_> = lengths.iter().map(|&length| members[length as usize / 3].clone()).collect();
    for datatype in [
        Datatype::hindexed_block(1, &places, &parse("vector(2, 1, 2, int)")),
        Datatype::hindexed(&lengths, &places, &Datatype::INT),
        Datatype::structure(&lengths, &places, &members),
    ] {
        let packer = packjit_testkit::interpreted(&datatype.unwrap());
        let size = 2 * packer.datatype().size() as i64;
        for _ in 0..100 {
            let start = dice.within(0..=size - 1);
            let part = start as usize
                ..(start + 1 + (dice.within(0..=size - start - 1) >> dice.within(0..=6))) as usize;
            let pieces: Vec<_> = packer.pieces(2, part.clone()).unwrap().collect();
            let low = pieces.iter().map(|piece| piece.offset).min().unwrap();
            let high = pieces.iter().map(|piece| piece.offset + piece.len as i64).max().unwrap();
            assert_eq!(
                (packer.piece_count(2, part.clone()), packer.piece_span(2, part)),
                (Ok(pieces.len()), Ok(low..high))
            );
        }
    }
}

#[test]
fn a_type_has_as_many_blocks_as_one_item_has_pieces() {
    for case in corpus() {
        assert_eq!(
            case.packer.datatype().block_count(),
            case.packer.pieces(1, ..).unwrap().count(),
            "{}",
            case.name
        );
    }
}

#[test]
fn mutable_slices_never_share_a_byte() {
    let mut lent = 0;
    for case in corpus() {
        let mut refused = false;
        let memory =
            case.written(|destination| match case.packer.io_slices_mut(destination, case.count, ..) {
                Ok(slices) => {
                    let mut packed = case.packed.as_slice();
                    for mut slice in slices {
                        assert!(slice.iter().all(|&byte| byte == 0), "{}", case.name);
                        std::io::Read::read_exact(&mut packed, &mut slice).unwrap();
                    }
                }
                Err(error) => refused = error == Error::MayOverlap { count: case.count },
            });
        assert!(refused || memory == case.unpacked(&case.packed), "{}", case.name);
        lent += usize::from(!refused);
    }
    assert!(lent > 500);
}

#[test]
fn typed_pieces_are_whole_elements_and_agree_with_their_count() {
    for case in corpus() {
        let datatype = case.packer.datatype();
        let (mut bytes, mut starts) = (Vec::new(), vec![0]);
        for piece in case.packer.typed_pieces(case.count, ..).unwrap() {
            let (first, size) = ((case.base + piece.offset as isize) as usize, piece.predefined.size());
            starts.extend((1..=piece.count).map(|i| bytes.len() + i * size));
            bytes.extend_from_slice(&case.memory[first..][..piece.count * size]);
        }
        assert!(bytes == case.packed, "{}", case.name);
        assert_eq!(starts.len() - 1, case.count * datatype.element_count());

        for range in case.ranges() {
            let first = starts.binary_search(&range.start).ok();
            assert_eq!(datatype.elements_in(range.start), first, "{} {range:?}", case.name);
            let whole = starts.partition_point(|&start| start <= range.end) - 1;
            let listed = case.packer.typed_pieces(case.count, range.clone());
            assert_eq!(
                listed.map(|pieces| pieces.map(|piece| piece.count).sum()),
                first.map(|first| whole - first).ok_or(Error::InsideElement { offset: range.start })
            );
        }
    }
}

#[test]
fn a_pair_is_listed_as_its_members() {
    let pieces = commit("short_int").typed_pieces(1, ..).unwrap();
    let listed: Vec<_> = pieces.map(|piece| (piece.offset, piece.predefined, piece.count)).collect();
    assert_eq!(listed, [(0, Predefined::Short, 1), (4, Predefined::Int, 1)]);
}

#[test]
fn huge_streams_are_not_walked() {
    let all: Vec<_> = commit("int").pieces(1 << 50, 2..).unwrap().collect();
    assert_eq!(all, [Piece { offset: 2, len: (4 << 50) - 2 }]);
    assert_eq!(commit("2int").typed_pieces(1 << 50, ..).unwrap().count(), 1);
    assert_eq!(commit("short_int").piece_count(1 << 50, ..), Ok((1 << 50) + 1));

    let mut doubled = parse("short_int");
    for _ in 0..40 {
        let members = [doubled.clone(), Datatype::CHAR, doubled.clone()];
        doubled =
            Datatype::structure(&[1; 3], &[0, doubled.extent(), doubled.extent() + 4], &members).unwrap();
    }
    assert_eq!(doubled.elements_in(doubled.size() - 4), Some(doubled.element_count() - 1));
}

#[test]
fn bad_ranges_are_errors() {
    let (packer, [start, end]) = (commit("int"), [3, 2]);
    assert_eq!(packer.piece_count(2, 4..=8), Err(Error::RangePastEnd { offset: 4, len: 5, size: 8 }));
    assert_eq!(packer.piece_count(2, 9..), Err(Error::RangePastEnd { offset: 9, len: 0, size: 8 }));
    assert_eq!(packer.piece_count(2, start..end), Err(Error::BackwardRange { start, end }));
    assert!(matches!(packer.piece_count(usize::MAX, ..), Err(Error::Overflow { .. })));
    assert_eq!([0, 1].map(|bytes| parse("contiguous(0, int)").elements_in(bytes)), [Some(0), None]);
}
