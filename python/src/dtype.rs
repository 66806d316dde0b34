//! The datatype of one element of a NumPy array.

use numpy::PyArrayDescr;
use numpy::npyffi::{NPY_TYPES, PY_ARRAY_API};
use numpy::prelude::*;
use packjit::limits::MAX_NESTING;
use packjit::{Datatype, Error};
use pyo3::exceptions::PyTypeError;
use pyo3::intern;
use pyo3::prelude::*;

use crate::error::Result;

/// The version of the C API of NumPy 2.5, which began to copy some records with their padding.
const COPIES_PADDING_SINCE: u32 = 0x16;
/// NumPy's flag on the other records. In a view of some fields, for one, the padding holds the rest.
const NOT_TRIVIALLY_COPYABLE: u64 = 0x100;

#[derive(Clone, Copy)]
enum Padding {
    Skipped,
    KeptIfTriviallyCopyable,
}

/// The data of an element: all of a scalar, and the fields of a record without its padding.
pub fn datatype_of(dtype: &Bound<'_, PyArrayDescr>) -> Result<Datatype> {
    nested(dtype, Padding::Skipped, 0)
}

/// The bytes of an element that the running NumPy writes when it copies to this dtype.
pub fn datatype_of_copy(dtype: &Bound<'_, PyArrayDescr>) -> Result<Datatype> {
    // SAFETY: it takes no arguments, and only returns a number.
    let version = unsafe { PY_ARRAY_API.PyArray_GetNDArrayCFeatureVersion(dtype.py()) };
    nested(
        dtype,
        if version < COPIES_PADDING_SINCE { Padding::Skipped } else { Padding::KeptIfTriviallyCopyable },
        0,
    )
}

/// Other elements may hold references, and any bytes written over those would be followed as pointers.
pub fn is_plain_data(dtype: &Bound<'_, PyArrayDescr>) -> bool {
    let is_built_in = (0..=NPY_TYPES::NPY_HALF as i32).contains(&dtype.num());
    is_built_in && !dtype.has_object()
}

pub fn require_plain_data(dtype: &Bound<'_, PyArrayDescr>) -> PyResult<()> {
    if is_plain_data(dtype) {
        return Ok(());
    }
    Err(PyTypeError::new_err(format!("the dtype {dtype} is not one of NumPy's kinds of plain data")))
}

fn nested(dtype: &Bound<'_, PyArrayDescr>, padding: Padding, depth: usize) -> Result<Datatype> {
    require_plain_data(dtype)?;
    if depth > MAX_NESTING {
        Err(Error::TooDeep.into())
    } else if dtype.has_subarray() {
        let count = dtype.shape().into_iter().fold(1, usize::saturating_mul);
        Ok(Datatype::contiguous(count as i64, &nested(&dtype.base(), padding, depth + 1)?)?)
    } else if dtype.kind() == b'V' && dtype.has_fields() {
        record(dtype, padding, depth)
    } else {
        Ok(scalar(dtype)?)
    }
}

fn record(dtype: &Bound<'_, PyArrayDescr>, padding: Padding, depth: usize) -> Result<Datatype> {
    if matches!(padding, Padding::KeptIfTriviallyCopyable) && dtype.flags() & NOT_TRIVIALLY_COPYABLE == 0 {
        return Ok(Datatype::contiguous(dtype.itemsize() as i64, &Datatype::BYTE)?);
    }
    let py = dtype.py();
    let fields = dtype.getattr(intern!(py, "fields"))?;
    let (mut offsets, mut children) = (Vec::new(), Vec::new());
    for name in dtype.getattr(intern!(py, "names"))?.try_iter()? {
        let field = fields.get_item(name?)?;
        offsets.push(field.get_item(1)?.extract()?);
        children.push(nested(field.get_item(0)?.cast().map_err(PyErr::from)?, padding, depth + 1)?);
    }
    let fields = Datatype::structure(&vec![1; offsets.len()], &offsets, &children)?;
    Ok(Datatype::resized(0, dtype.itemsize() as i64, &fields)?)
}

fn scalar(dtype: &Bound<'_, PyArrayDescr>) -> packjit::Result<Datatype> {
    let size = dtype.itemsize();
    let in_a_row = |unit: Datatype| Datatype::contiguous((size / unit.size()) as i64, &unit);
    // Numbers in another byte order are only bytes here, so that `accumulate` cannot add them up wrongly.
    if dtype.is_native_byteorder() == Some(false) {
        return in_a_row(Datatype::BYTE);
    }
    Ok(match (dtype.kind(), size) {
        (b'b', 1) => Datatype::C_BOOL,
        (b'i', 1) => Datatype::INT8_T,
        (b'i', 2) => Datatype::INT16_T,
        (b'i', 4) => Datatype::INT32_T,
        (b'i' | b'm' | b'M', 8) => Datatype::INT64_T,
        (b'u', 1) => Datatype::UINT8_T,
        (b'u', 2) => Datatype::UINT16_T,
        (b'u', 4) => Datatype::UINT32_T,
        (b'u', 8) => Datatype::UINT64_T,
        (b'f', 2) => Datatype::FLOAT16,
        (b'f', 4) => Datatype::FLOAT,
        (b'f', 8) => Datatype::DOUBLE,
        (b'f', _) if size == Datatype::LONG_DOUBLE.size() => Datatype::LONG_DOUBLE,
        (b'c', 8) => Datatype::C_FLOAT_COMPLEX,
        (b'c', 16) => Datatype::C_DOUBLE_COMPLEX,
        (b'c', _) if size == Datatype::C_LONG_DOUBLE_COMPLEX.size() => Datatype::C_LONG_DOUBLE_COMPLEX,
        (b'S', _) => in_a_row(Datatype::CHAR)?,
        (b'U', _) => in_a_row(Datatype::UINT32_T)?,
        _ => in_a_row(Datatype::BYTE)?,
    })
}
