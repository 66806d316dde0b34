//! The fixed cost of a call, with every check in place.

use std::hint::black_box;

use packjit::Datatype;
use packjit_testkit::shapes::Size;

use super::{Contest, Timer};

#[inline(never)]
fn pack_by_hand(matrix: &[f64], column: &mut [f64]) {
    let (matrix, column) = (&matrix[..57], &mut column[..8]);
    (0..8).for_each(|row| column[row] = matrix[8 * row]);
}

pub fn run(timer: &mut impl Timer) {
    let packer = Datatype::vector(8, 1, 8, &Datatype::DOUBLE).unwrap().commit().unwrap();
    let (matrix, mut column) = (vec![1.0; 64], vec![0.0; 8]);
    let contest = Contest { operation: "64-byte call", shape: "column", size: Size::Small, bytes: Some(64) };
    timer.time(contest, "packjit", || {
        black_box(&packer).pack(black_box(&matrix[..]), 1, black_box(&mut column[..])).unwrap()
    });
    timer.time(contest, "by hand", || pack_by_hand(black_box(&matrix), black_box(&mut column)));
}
