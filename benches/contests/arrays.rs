//! Views of `ndarray`, against its own `assign` and against the untyped call.

use std::hint::black_box;

use ndarray::{Array, ArrayViewMut, Dimension, s};
use packjit::{ArrayPacker, Destination, Source, Unpack};
use packjit_testkit::shapes::Size;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Contest, Timer};

pub fn run(timer: &mut impl Timer) {
    for (size, edge, side) in [(Size::Small, 10, 24), (Size::Medium, 50, 200), (Size::Large, 200, 2000)] {
        let mut grid = Array::from_elem((edge, edge, edge), 1f64);
        let mut matrix = Array::from_elem((side, side), 1f64);
        let mut image = Array::from_elem((side, side, 3), 1u8);
        let mut floats = Array::from_elem((side, side), 1f32);
        let inner = 1..edge - 1;
        race(timer, size, "face of rows", grid.slice_mut(s![inner.clone(), 1, inner.clone()]));
        race(timer, size, "face of points", grid.slice_mut(s![inner.clone(), inner.clone(), 1]));
        race(timer, size, "face 2 deep", grid.slice_mut(s![inner.clone(), inner, 1..3]));
        race(timer, size, "axes rotated", grid.view_mut().permuted_axes([2, 0, 1]));
        race(timer, size, "transposed f64", matrix.view_mut().reversed_axes());
        race(timer, size, "transposed f32", floats.view_mut().reversed_axes());
        race(timer, size, "image to planes", image.view_mut().permuted_axes([2, 0, 1]));
        race(timer, size, "one channel", image.slice_mut(s![.., .., 1]));
        race(timer, size, "steps of 2", floats.slice_mut(s![..;2, ..;2]));
        race(timer, size, "steps of 3", matrix.slice_mut(s![.., ..;3]));
        race(timer, size, "mirrored", floats.slice_mut(s![.., ..;-1]));
    }
}

fn race<T, D>(timer: &mut impl Timer, size: Size, shape: &'static str, mut view: ArrayViewMut<T, D>)
where
    T: Unpack + Copy + FromBytes + IntoBytes + Immutable,
    D: Dimension,
{
    let typed = ArrayPacker::new(&view).unwrap();
    let mut dense = Array::from_shape_vec(view.raw_dim(), view.iter().copied().collect()).unwrap();
    let bytes = Some(view.len() * size_of::<T>());
    let [pack, unpack] =
        ["pack ndarray", "unpack ndarray"].map(|operation| Contest { operation, shape, size, bytes });
    let (base, plain) = (view.as_mut_ptr(), typed.packer());

    let packed = dense.as_slice_mut().unwrap();
    timer.time(pack, "packjit", || black_box(&typed).pack(black_box(&view), packed).unwrap());
    timer.time(unpack, "packjit", || black_box(&typed).unpack(packed, black_box(&mut view)).unwrap());
    // SAFETY: the type selects the view's elements, which nothing else uses meanwhile.
    let (source, mut destination) = unsafe { (Source::from_raw(base), Destination::from_raw(base)) };
    timer.time(pack, "untyped", || black_box(plain).pack(black_box(source), 1, packed).unwrap());
    timer
        .time(unpack, "untyped", || black_box(plain).unpack(packed, black_box(&mut destination), 1).unwrap());
    timer.time(pack, "assign", || black_box(&mut dense).assign(black_box(&view)));
    timer.time(unpack, "assign", || black_box(&mut view).assign(black_box(&dense)));
}
