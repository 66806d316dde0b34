//! Where the elements of a NumPy array lie.

use std::ops::Range;

use numpy::PyUntypedArray;
use numpy::npyffi::{_PyArray_GET_ITEM_DATA, NPY_ARRAY_WRITEABLE};
use numpy::prelude::*;
use packjit::Datatype;
use pyo3::prelude::*;

use crate::dtype::datatype_of;
use crate::error::Result;

pub type Array<'py> = Bound<'py, PyUntypedArray>;

/// A length, and a stride in bytes.
pub type Axis = (usize, isize);

pub fn axes<'a>(array: &'a Array<'_>) -> impl DoubleEndedIterator<Item = Axis> + 'a {
    array.shape().iter().copied().zip(array.strides().iter().copied())
}

/// The address of the element whose indices are all 0.
pub fn address(array: &Array<'_>) -> usize {
    // SAFETY: `array` keeps the object alive.
    unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).data }.expose_provenance()
}

/// Whether NumPy would write to the array without an error or a warning.
pub fn is_writable(array: &Array<'_>) -> bool {
    // SAFETY: `array` keeps the object alive.
    let flags = unsafe { (*_PyArray_GET_ITEM_DATA(array.as_array_ptr())).flags };
    // The sign bit marks the results of `broadcast_arrays`, which are read-only in all but name.
    flags > 0 && flags & NPY_ARRAY_WRITEABLE != 0
}

/// The addresses from the array's lowest byte to its highest.
pub fn span(array: &Array<'_>) -> Range<usize> {
    let first = address(array);
    if array.is_empty() {
        return first..first;
    }
    axes(array).fold(first..first.saturating_add(array.dtype().itemsize()), |span, (len, stride)| {
        let reach = stride.saturating_mul(len as isize - 1);
        span.start.saturating_add_signed(reach.min(0))..span.end.saturating_add_signed(reach.max(0))
    })
}

pub fn overlap(left: &Range<usize>, right: &Range<usize>) -> bool {
    left.start.max(right.start) < left.end.min(right.end)
}

/// Copies of `element` along `axes`, of which the last varies fastest.
pub fn nest(element: &Datatype, axes: impl DoubleEndedIterator<Item = Axis>) -> packjit::Result<Datatype> {
    axes.rev().try_fold(element.clone(), |inner, (len, stride)| {
        // NumPy leaves any number in a stride that is never taken.
        Datatype::hvector(len as i64, 1, if len > 1 { stride as i64 } else { 0 }, &inner)
    })
}

/// The array's elements in C order, from the base [`address`].
pub fn datatype_of_array(array: &Array<'_>) -> Result<Datatype> {
    Ok(nest(&datatype_of(&array.dtype())?, axes(array))?)
}
