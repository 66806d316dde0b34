use packjit::Datatype;

use crate::{corpus, parse};

fn bounds(datatype: &Datatype) -> [i64; 5] {
    [datatype.size() as i64, datatype.lb(), datatype.extent(), datatype.true_lb(), datatype.true_extent()]
}

#[test]
fn the_corpus_has_the_right_bounds_and_prints_as_it_was_written() {
    assert_eq!(corpus().count(), 1461);
    for row in corpus() {
        let datatype = parse(row[10]);
        assert_eq!(bounds(&datatype).map(|n| n.to_string()), row[2..7], "{}", row[10]);
        assert_eq!(datatype.to_string().replace(' ', ""), row[10]);
    }
}
