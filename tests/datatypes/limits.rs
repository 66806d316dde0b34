use packjit::limits::MAX_NESTING;
use packjit::{Datatype, Error, Order};

use crate::parse;

/// Prints, parses, compares, encodes, decodes and drops, on a thread's default stack.
fn survives_every_traversal(datatype: Datatype) {
    let traverse = move || {
        assert!(parse(&datatype.to_string()) == datatype);
        assert!(Datatype::decode(&datatype.encode()).unwrap() == datatype);
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(traverse).unwrap().join().unwrap();
}

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_past_it() {
    for (open, close) in
        [("vector(1,1,1,", ")"), ("struct([1],[0],[", "])"), ("subarray([2],[1],[1],c,resized(0,1,", "))")]
    {
        let nested = |depth: usize| format!("{}byte{}", open.repeat(depth), close.repeat(depth));
        let depth = MAX_NESTING / open.matches('(').count();
        let deepest = parse(&nested(depth));
        assert_eq!(Datatype::dup(&deepest), Err(Error::TooDeep));
        survives_every_traversal(deepest);
        for depth in [depth + 1, 100_000] {
            assert_eq!(Datatype::parse(&nested(depth)).unwrap_err().cause(), &Error::TooDeep);
        }
    }
}

#[test]
fn each_dimension_counts_as_a_level() {
    let flat = Datatype::resized(0, 0, &Datatype::BYTE).unwrap();
    let array = |n| Datatype::subarray(&vec![2; n], &vec![1; n], &vec![1; n], Order::C, &flat);
    survives_every_traversal(array(MAX_NESTING - 1).unwrap());
    assert_eq!(array(MAX_NESTING), Err(Error::TooDeep));
}

#[test]
fn a_child_held_twice_at_every_level_is_visited_once() {
    let double = |child: Datatype, _| {
        Datatype::structure(&[1, 1], &[0, child.extent() + 1], &[child.clone(), child]).unwrap()
    };
    let tower = (0..40).fold(Datatype::BYTE, double);
    assert_eq!(tower.size(), 1 << 40);
    assert!(tower.to_string().len() < 4000 && tower.encoded_len() < 1000);
    assert!(tower != (0..40).fold(Datatype::CHAR, double));
    survives_every_traversal(tower);
}

#[test]
fn a_million_blocks_survive_every_traversal() {
    let displacements: Vec<i64> = (0..1_000_000).map(|block| block * 7 + block % 3).collect();
    let list = Datatype::indexed(&vec![2; displacements.len()], &displacements, &Datatype::INT).unwrap();
    assert!(list.encoded_len() < 2_000_100);
    survives_every_traversal(list);
}
