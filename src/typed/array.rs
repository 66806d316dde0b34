//! Packers for the arrays and views of `ndarray`.

use ndarray::{ArrayRef, Dimension};

use super::sealed::Locate;
use super::{Collection, Pack, TypedPacker};
use crate::{Datatype, Destination, Error, Options, Result, Source};

/// A [`TypedPacker`] for every array or view that has one shape and one set of strides, wherever it
/// lies. Elements are packed in logical order, as `iter` gives them.
///
/// ```
/// use ndarray::{array, s};
/// use packjit::ArrayPacker;
///
/// let mut grid = array![[1, 2, 3], [4, 5, 6]];
/// let column = ArrayPacker::new(&grid.column(0))?;
///
/// let mut packed = [0; 2];
/// column.pack(&grid.column(2), &mut packed)?;
/// column.unpack(&packed, &mut grid.column_mut(0))?;
/// assert_eq!(grid, array![[3, 2, 3], [6, 5, 6]]);
/// assert!(column.pack(&grid.slice(s![..;-1, 0]), &mut packed).is_err());
/// # Ok::<(), packjit::Error>(())
/// ```
pub type ArrayPacker<T, D> = TypedPacker<ArrayRef<T, D>>;

impl Datatype {
    /// The elements of an array or view in logical order, from the base `array.as_ptr()`.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let matrix = ndarray::Array2::<f64>::zeros((2, 3));
    /// assert_eq!(Datatype::of_array(&matrix.t())?, "hvector(3, 1, 8, hvector(2, 1, 24, double))".parse()?);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Overflow`](Error::Overflow) for a broadcast too large to pack, and [`TooDeep`](Error::TooDeep).
    pub fn of_array<T: Pack, D: Dimension>(array: &ArrayRef<T, D>) -> Result<Datatype> {
        let mut axes = array.shape().iter().zip(array.strides()).rev();
        axes.try_fold(T::datatype()?, |inner, (&len, &stride)| {
            // Only a stride that is never taken can be too large to count in bytes.
            let byte_stride = if len > 1 && !array.is_empty() { stride * size_of::<T>() as isize } else { 0 };
            Datatype::hvector(len as i64, 1, byte_stride as i64, &inner)
        })
    }
}

#[derive(Clone, Debug)]
pub struct Axes<D> {
    lengths: D,
    /// Signed, but kept in a `D` as `ndarray` does, so that they have a fixed number.
    strides: D,
}

impl<T: Pack, D: Dimension> ArrayPacker<T, D> {
    /// A packer for arrays with the shape and strides of `model`, which it does not keep.
    ///
    /// # Errors
    /// As for [`Datatype::of_array`] and [`Datatype::commit`].
    pub fn new(model: &ArrayRef<T, D>) -> Result<Self> {
        Self::new_with(model, &Options::new())
    }

    /// [`new`](Self::new), with options.
    ///
    /// # Errors
    /// As for [`new`](Self::new).
    pub fn new_with(model: &ArrayRef<T, D>, options: &Options) -> Result<Self> {
        let mut shape = Axes { lengths: model.raw_dim(), strides: model.raw_dim() };
        model.strides().iter().enumerate().for_each(|(axis, &stride)| shape.strides[axis] = stride as usize);
        Ok(Self { packer: Datatype::of_array(model)?.commit_with(options)?, shape })
    }
}

impl<D: Dimension> Axes<D> {
    /// Accepts strides that differ only where they are never taken.
    #[cold]
    fn compare_closely(&self, lengths: &[usize], strides: &[isize]) -> Result<()> {
        let ours = self.lengths.as_array_view().to_vec();
        let our_strides: Vec<_> =
            self.strides.as_array_view().iter().map(|&stride| stride as isize).collect();
        let steps_alike = |axis: usize| lengths[axis] == 1 || strides[axis] == our_strides[axis];
        if ours == lengths && (lengths.contains(&0) || (0..lengths.len()).all(steps_alike)) {
            return Ok(());
        }
        let describe = |lengths: &[usize], strides: &[isize]| {
            format!("shape {lengths:?} and strides {strides:?}").into()
        };
        Err(Error::WrongArrayShape {
            found: describe(lengths, strides),
            committed: describe(&ours, &our_strides),
        })
    }
}

impl<T: Pack, D: Dimension> Collection for ArrayRef<T, D> {
    type Element = T;
}

impl<T: Pack, D: Dimension> Locate for ArrayRef<T, D> {
    type Shape = Axes<D>;

    #[inline]
    fn count(&self, axes: &Axes<D>) -> Result<usize> {
        let (lengths, strides) = (self.shape(), self.strides());
        let is_same =
            |axis: usize| lengths[axis] == axes.lengths[axis] && strides[axis] as usize == axes.strides[axis];
        if lengths.len() != axes.lengths.ndim() || !(0..lengths.len()).all(is_same) {
            axes.compare_closely(lengths, strides)?;
        }
        Ok(1)
    }

    #[inline]
    unsafe fn source(&self) -> Source<'_> {
        // SAFETY: with the shape that `count` has checked, the packer selects the data of these elements.
        unsafe { Source::from_raw(self.as_ptr()) }
    }

    #[inline]
    unsafe fn destination(&mut self) -> Destination<'_> {
        // SAFETY: as in `source`. A mutable array shares no element, and the caller vouches for their type.
        unsafe { Destination::from_raw(self.as_mut_ptr()) }
    }
}
