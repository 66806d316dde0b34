use packjit::{Datatype, Destination, Error, Packer, Predefined};

use crate::{Case, Dice, commit, corpus, interpreted, parse};

fn check_copy(from: &Case, to: &Case) {
    let copy = |destination: Destination| {
        from.packer.copy_to(from.source(), from.count, &to.packer, destination, to.count).unwrap();
    };
    assert!(to.written(copy) == to.unpacked(&from.packed), "{} to {}", from.name, to.name);
}

#[test]
fn the_corpus_copies_to_and_from_flat_structs() {
    for case in corpus() {
        let pieces: Vec<_> = case.packer.typed_pieces(case.count, ..).unwrap().collect();
        let lengths: Vec<_> = pieces.iter().map(|piece| piece.count as i64).collect();
        let types: Vec<Datatype> = pieces.iter().map(|piece| piece.predefined.into()).collect();
        for gap in [0, 1] {
            let starts = pieces.iter().scan(0, |next, piece| {
                Some(std::mem::replace(next, *next + (piece.count * piece.predefined.size()) as i64 + gap))
            });
            let flat = Datatype::structure(&lengths, &starts.collect::<Vec<_>>(), &types).unwrap();
            let flat = Case::new("flat", interpreted(&flat), 1);
            check_copy(&case, &flat);
            check_copy(&flat, &case);
        }
        check_copy(&case, &case);
    }
}

#[test]
fn a_large_copy_goes_in_pieces() {
    let records = Case::new("records", commit("struct([1, 1], [0, 4], [short, int])"), 90_000);
    let backwards = Case::new("backwards", commit("vector(30000, 1, -2, short_int)"), 3);
    check_copy(&records, &backwards);
    check_copy(&backwards, &records);
}

/// Every member at the base, so that a type of any size fits in a few bytes.
fn piled(members: &[(i64, &Datatype)]) -> Datatype {
    let (lengths, types): (Vec<_>, Vec<_>) = members.iter().map(|&(n, member)| (n, member.clone())).unzip();
    Datatype::resized(0, 0, &Datatype::structure(&lengths, &vec![0; types.len()], &types).unwrap()).unwrap()
}

fn basics() -> [Datatype; 2] {
    [Datatype::CHAR, Datatype::BYTE].map(|basic| Datatype::resized(0, 0, &basic).unwrap())
}

fn spell(packer: &Packer, count: usize) -> Vec<Predefined> {
    packer.typed_pieces(count, ..).unwrap().flat_map(|piece| vec![piece.predefined; piece.count]).collect()
}

#[test]
fn signatures_compare_as_if_spelled_out() {
    let (mut dice, mut matches) = (Dice::seeded(3), 0);
    for _ in 0..300 {
        let mut types = basics().to_vec();
        for _ in 0..6 {
            let mut member =
                || (dice.pick(&[1, 1, 2]), &types[dice.within(1..=types.len() as i64) as usize - 1]);
            types.push(piled(&[member(), member()]));
        }
        let packers: Vec<_> = types.iter().map(interpreted).collect();
        for (a, b) in packers.iter().flat_map(|a| packers.iter().map(move |b| (a, b))) {
            let (a_count, b_count) = (b.datatype().size(), a.datatype().size());
            let mut pairs = spell(a, a_count).into_iter().zip(spell(b, b_count)).enumerate();
            let expected = pairs.find(|(_, (from, to))| from != to);
            let expected =
                expected.map(|(element, (from, to))| Error::SignaturesDiffer { element, from, to });
            let mut destination = [0u8];
            assert_eq!(a.copy_to(&[1u8], a_count, b, &mut destination, b_count).err(), expected);
            assert_eq!(destination, [u8::from(expected.is_none())]);
            matches += usize::from(expected.is_none());
        }
    }
    assert!(matches > 3000);
}

#[test]
fn a_late_difference_is_found_without_a_walk() {
    let [a, b] = &basics();
    let difference = |left: Datatype, right: Datatype| {
        let [left, right] =
            [(left, a), (right, b)].map(|(body, last)| interpreted(&piled(&[(1, &body), (1, last)])));
        let (element, from, to) = (left.datatype().size() - 1, Predefined::Char, Predefined::Byte);
        assert!(element > 1 << 40);
        assert_eq!(
            left.copy_to(&[0u8], 1, &right, &mut [0u8], 1),
            Err(Error::SignaturesDiffer { element, from, to })
        );
    };
    let (ab, ba, times) = (piled(&[(1, a), (1, b)]), piled(&[(1, b), (1, a)]), 12_345_678_901_234_567);
    difference(piled(&[(times, &ab), (1, a)]), piled(&[(1, a), (times, &ba)]));

    // Fibonacci words commute but for their last two letters, and the two orders share no cut.
    let (mut shorter, mut longer) = (a.clone(), ab);
    for _ in 0..70 {
        (shorter, longer) = (longer.clone(), piled(&[(1, &longer), (1, &shorter)]));
    }
    let [left, right] =
        [[&longer, &shorter], [&shorter, &longer]].map(|[x, y]| interpreted(&piled(&[(1, x), (1, y)])));
    let error = left.copy_to(&[0u8], 1, &right, &mut [0u8], 1).unwrap_err();
    assert!(
        matches!(error, Error::SignaturesDiffer { element, .. } if element == left.datatype().size() - 2)
    );
}

#[test]
fn unequal_lengths_are_refused() {
    let (pairs, ints, mut destination) = (commit("2int"), parse("int").commit().unwrap(), [0; 4]);
    let refusal = Error::UnequalElementCounts { source_count: 2, destination_count: 3 };
    assert_eq!(pairs.copy_to(&[1, 2], 1, &ints, &mut destination, 3), Err(refusal));
    assert_eq!(destination, [0; 4]);
    pairs.copy_to(&[1, 2], 1, &ints, &mut destination, 2).unwrap();
    assert_eq!(destination, [1, 2, 0, 0]);
}

/// A packer remembers only a few such copies, and finds the code for large ones in the cache.
#[test]
fn copies_whose_counts_keep_changing_are_right() {
    let (columns, spaced) =
        (commit("resized(0, 4, vector(90, 1, 400, int))"), commit("resized(0, 1100, vector(90, 1, 3, int))"));
    for count in (1..40).chain([300; 30]) {
        check_copy(
            &Case::new("columns", columns.clone(), count),
            &Case::new("spaced", spaced.clone(), count),
        );
    }
}
