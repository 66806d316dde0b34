use ndarray::{Array, Array2, Array3, ArrayView2, ArrayViewMutD, Axis, ShapeBuilder, arr0, array, s};
use num_complex::Complex;
use packjit::{ArrayPacker, Error, SlicePacker};
use zerocopy::IntoBytes;

use crate::packed;

type Cut = fn(&mut Array3<u32>) -> ArrayViewMutD<u32>;

#[test]
fn any_view_packs_in_logical_order_and_unpacks_as_assign_does() {
    let cuts: [Cut; 8] = [
        |grid| grid.view_mut().into_dyn(),
        |grid| grid.view_mut().reversed_axes().into_dyn(),
        |grid| grid.view_mut().permuted_axes([1, 2, 0]).into_dyn(),
        |grid| grid.slice_mut(s![1..8, 1..;3, 4]).into_dyn(),
        |grid| grid.slice_mut(s![..;-1, ..;-2, ..;-1]).into_dyn(),
        |grid| grid.slice_mut(s![.., 3..3, ..]).into_dyn(),
        |grid| grid.slice_mut(s![2, 3, 4]).into_dyn(),
        |grid| grid.index_axis_mut(Axis(1), 2).into_diag().insert_axis(Axis(0)).into_dyn(),
    ];
    for (cut, is_fortran) in cuts.into_iter().flat_map(|cut| [(cut, false), (cut, true)]) {
        let mut grid =
            Array3::from_shape_vec((9, 17, 33).set_f(is_fortran), (1..=9 * 17 * 33).collect()).unwrap();
        let [mut received, mut expected] = [(); 2].map(|()| Array3::zeros(grid.raw_dim().set_f(is_fortran)));
        let view = cut(&mut grid);
        let packer = ArrayPacker::new(&view).unwrap();
        let message = packed(&packer, &view);
        assert_eq!(message, view.iter().copied().collect::<Vec<_>>().as_bytes());

        packer.unpack(&message, &mut cut(&mut received)).unwrap();
        cut(&mut expected).assign(&view);
        assert_eq!(received, expected);
    }
}

#[test]
fn a_broadcast_repeats_its_elements() {
    let row = array![1u8, 2];
    let view = row.broadcast((3, 2)).unwrap();
    assert_eq!(packed(&ArrayPacker::new(&view).unwrap(), &view), [1, 2, 1, 2, 1, 2]);
    assert!(matches!(ArrayPacker::new(&arr0(0.0).broadcast(1 << 62).unwrap()), Err(Error::Overflow { .. })));
}

#[test]
fn another_shape_or_other_strides_are_refused() {
    let (mut grid, message) = (Array2::<u8>::zeros((4, 4)), [1u8; 16]);
    let packer = ArrayPacker::new(&grid.slice(s![..2, ..2])).unwrap();
    assert_eq!(
        packer.unpack(&message, &mut grid.slice_mut(s![..;2, ..2])).unwrap_err().to_string(),
        "the array has shape [2, 2] and strides [8, 1], but the packer is for shape [2, 2] and strides [4, 1]"
    );
    assert!(packer.unpack(&message, &mut grid.slice_mut(s![..1, ..2])).is_err());
    assert!(packer.reader(&grid.slice(s![..2, ..2]).t()).is_err());
    let dynamic = ArrayPacker::new(&grid.view().into_dyn()).unwrap();
    assert!(dynamic.unpack(&message, &mut grid.column_mut(0).into_dyn()).is_err());
    assert!(dynamic.reader(&grid.view().insert_axis(Axis(2)).into_dyn()).is_err());
    assert_eq!(grid.sum(), 0);
}

#[test]
fn a_stride_that_is_never_taken_does_not_matter() {
    let far = ArrayView2::from_shape((1, 2).strides((1 << 62, 1)), &[1u64, 2]).unwrap();
    assert_eq!(packed(&ArrayPacker::new(&far).unwrap(), &array![[3u64, 4]]), [3u64, 4].as_bytes());
}

#[test]
fn unpacking_into_a_shared_array_leaves_its_clones_alone() {
    let mut shared = Array::from_elem(3, 0u8).into_shared();
    let clone = shared.clone();
    ArrayPacker::new(&shared).unwrap().unpack(&[1u8; 3], &mut shared).unwrap();
    assert_eq!((shared.sum(), clone.sum()), (3, 0));
}

#[test]
fn arrays_of_structs_copy_to_slices() {
    let grid = Array2::from_shape_fn((2, 3), |(i, j)| (i as u8, Complex::new(j as f64, 1.0)));
    let mut flat = vec![Default::default(); 6];
    ArrayPacker::new(&grid.t())
        .unwrap()
        .copy_to(&grid.t(), &SlicePacker::<(u8, Complex<f64>)>::new().unwrap(), &mut flat)
        .unwrap();
    assert!(flat.iter().eq(grid.t()));
}
