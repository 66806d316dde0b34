use packjit::Datatype;
use packjit_testkit::corpus;

use crate::parse;

fn bounds(datatype: &Datatype) -> [i64; 5] {
    [datatype.size() as i64, datatype.lb(), datatype.extent(), datatype.true_lb(), datatype.true_extent()]
}

#[test]
fn the_corpus_has_the_right_bounds_and_prints_as_it_was_written() {
    assert_eq!(corpus::rows().count(), 1461);
    for row in corpus::rows() {
        let datatype = parse(row.text);
        assert_eq!(bounds(&datatype), row.bounds, "{}", row.text);
        assert_eq!(datatype.to_string().replace(' ', ""), row.text);
    }
}

#[test]
fn markers_are_sticky() {
    for (text, expected) in [
        // The standard's own example, and two of it.
        ("struct([1,1,1],[-3,0,6],[lb,int,ub])", [4, -3, 9, 0, 4]),
        ("contiguous(2,struct([1,1,1],[-3,0,6],[lb,int,ub]))", [8, -3, 18, 0, 13]),
        // Only a missing upper marker rounds the extent.
        ("struct([1,1],[-3,0],[lb,int])", [4, -3, 8, 0, 4]),
        ("struct([1,1],[0,5],[int,ub])", [4, 0, 5, 0, 4]),
        // Data outside a marker does not move it, at any depth.
        ("struct([1,1,1,1],[0,4,6,16],[int,lb,ub,int])", [8, 4, 2, 0, 20]),
        ("struct([1,1],[0,64],[struct([1,1],[0,4],[int,ub]),double])", [12, 0, 4, 0, 72]),
        ("struct([1,1,1,1,1],[2,1,0,9,7],[lb,lb,char,ub,ub])", [1, 1, 8, 0, 1]),
        ("struct([1,1,1],[8,0,-8],[lb,int,ub])", [4, 8, -16, 0, 4]),
        ("struct([0,1,0],[-8,0,64],[lb,int,ub])", [4, 0, 4, 0, 4]),
        ("resized(0,4,struct([1,1,1],[-8,0,64],[lb,int,ub]))", [4, 0, 4, 0, 4]),
        // Without data.
        ("lb", [0, 0, 0, 0, 0]),
        ("struct([1,1],[4,10],[lb,ub])", [0, 4, 6, 0, 0]),
        ("struct([1],[8],[lb])", [0, 8, 0, 0, 0]),
        ("hindexed([1],[8],contiguous(0,int))", [0, 0, 0, 0, 0]),
        ("struct([],[],[])", [0, 0, 0, 0, 0]),
        ("subarray([4,4],[2,0],[1,4],c,int)", [0, 0, 64, 0, 0]),
        ("darray(4,3,[2],[block],[default],[4],c,int)", [0, 0, 8, 0, 0]),
    ] {
        assert_eq!(bounds(&parse(text)), expected, "{text}");
    }
}

#[test]
fn a_darray_holds_the_indices_that_are_dealt_to_it() {
    for size in 1..20 {
        for (processes, block) in (1..5).flat_map(|processes| (1..8).map(move |block| (processes, block))) {
            for rank in 0..processes {
                let text =
                    format!("darray({processes},{rank},[{size}],[cyclic],[{block}],[{processes}],c,byte)");
                let owned: Vec<i64> = (0..size).filter(|index| index / block % processes == rank).collect();
                let listed = Datatype::indexed_block(1, &owned, &Datatype::BYTE).unwrap();
                assert_eq!(
                    bounds(&parse(&text)),
                    bounds(&Datatype::resized(0, size, &listed).unwrap()),
                    "{text}"
                );
            }
        }
    }
}

#[test]
fn elements_are_counted_and_typed() {
    use packjit::Predefined::{Double, DoubleInt};
    for (text, element_type, count, alignment) in [
        ("vector(3,2,5,double)", Some(Double), 6, 8),
        ("contiguous(3,double_int)", Some(DoubleInt), 6, 8),
        ("struct([1,2],[0,4],[char,short])", None, 3, 2),
        ("struct([1,0,1],[0,8,32],[double,long_double,ub])", Some(Double), 1, 8),
        ("contiguous(0,double)", None, 0, 1),
    ] {
        let datatype = parse(text);
        let found = (datatype.element_type(), datatype.element_count(), datatype.alignment());
        assert_eq!(found, (element_type, count, alignment), "{text}");
    }
}

#[test]
fn the_span_follows_the_sign_of_the_extent() {
    let forward = parse("resized(0,16,hindexed([1],[4],int))");
    assert_eq!((forward.span(0), forward.span(3), forward.packed_size(3)), (Ok(0..0), Ok(4..40), Ok(12)));
    assert_eq!(parse("resized(0,-16,int)").span(3), Ok(-32..4));
    assert_eq!(parse("resized(0,16,contiguous(0,int))").span(usize::MAX), Ok(0..0));
    assert!(forward.span(1 << 60).is_err() && forward.span(usize::MAX).is_err());
    assert!(forward.packed_size(1 << 61).is_err());
}

#[test]
fn the_span_of_a_range_is_that_of_its_pieces() {
    let options = packjit::Options::new().mode(packjit::Mode::Interpret);
    for row in corpus::rows() {
        let packer = parse(row.text).commit_with(&options).unwrap();
        let size = packer.datatype().packed_size(3).unwrap();
        for range in [0..size, size / 7..size / 5, size / 4..size * 6 / 7] {
            let pieces = packer.pieces(3, range.clone()).unwrap();
            let spans = pieces.map(|piece| piece.offset..piece.offset + piece.len as i64);
            let expected = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
            assert_eq!(packer.piece_span(3, range), Ok(expected), "{}", row.text);
        }
    }
}
