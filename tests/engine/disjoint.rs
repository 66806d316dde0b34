//! The proof that items name no byte twice, on which reordered stores and `io_slices_mut` rest.

use packjit_testkit::oracle::TypeMap;
use packjit_testkit::random::Dice;
use packjit_testkit::{Case, interpreted};

fn is_proved(case: &Case) -> bool {
    interpreted(&case.datatype).is_disjoint(case.count)
}

#[test]
fn picked_rows_and_columns_are_proved_disjoint_at_any_size() {
    let picks = |step: i64| (0..5000).map(|i| step * (3 * i + i * i % 3 + i / 7 % 2)).collect::<Vec<_>>();
    let (columns, rows) = (picks(1), picks(20_000));
    let column = "resized(0, 8, vector(5000, 1, 20000, double))";
    let picked_column = format!("resized(0, 8, indexed_block(1, {rows:?}, double))");
    for (count, text) in [
        (1, format!("indexed_block(1, {columns:?}, {column})")),
        (1, format!("indexed_block(1, {columns:?}, {picked_column})")),
        (20_000, picked_column.clone()),
    ] {
        assert!(is_proved(&Case::parse(count, &text)), "{count} of {text:.80}");
    }
    assert!(!is_proved(&Case::parse(20_001, &picked_column)));
}

#[test]
fn columns_that_meet_are_never_proved_disjoint() {
    let (mut dice, mut overlapping) = (Dice::seeded(1), 0);
    for _ in 0..3000 {
        let (row, width) = (dice.within(4..=40) * dice.pick(&[1, -1]), dice.within(1..=3));
        let mut list =
            |step: i64| (0..dice.within(2..=4)).map(|_| step * dice.within(-30..=30)).collect::<Vec<_>>();
        let (columns, rows) = (list(1), list(row));
        let column = dice.pick(&[
            format!("vector(5, {width}, {row}, byte)"),
            format!("indexed_block({width}, {rows:?}, byte)"),
            format!("hvector(2, 1, {}, vector(3, 1, {row}, byte))", width + 3 * row),
        ]);
        let text = format!("resized(0, {}, hindexed_block(1, {columns:?}, {column}))", dice.within(-9..=9));
        let case = Case::parse(dice.size(4) as usize, &text);
        let overlaps = TypeMap::new(&case).overlaps();
        assert!(!(overlaps && is_proved(&case)), "{case}");
        overlapping += usize::from(overlaps);
    }
    assert!((300..2700).contains(&overlapping), "{overlapping}");
}
