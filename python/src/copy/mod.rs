//! `copyto` and `ascontiguousarray`, which give NumPy's results sooner.
//!
//! They never judge their arguments. A call that is not plainly a copy of bytes, or that is too small to gain,
//! is passed to NumPy as it came, and so NumPy raises every error. [`pairing`] describes the other calls,
//! [`routes`] remembers each description, and [`timings`] chooses between NumPy and generated code for it.

mod pairing;
mod routes;
mod timings;

use std::ptr;

use numpy::PyUntypedArray;
use numpy::npyffi::{NPY_ORDER, PY_ARRAY_API};
use numpy::prelude::*;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::arguments::{PassedOn, Threads, keywords, options_with};
use crate::error::Result;
use crate::view::{self, Array};
use pairing::Pairing;
pub use routes::copy_statistics;

/// Below both of these, NumPy has finished in about the time that it takes to look a copy up.
const FEWEST_ELEMENTS: usize = 512;
const FEWEST_BYTES: usize = 64 << 10;
/// A copy from one block to another is `memcpy` in NumPy, which only threads can beat.
const SMALLEST_BLOCK: usize = 1 << 20;

/// `numpy.copyto`, with generated code for strided views. Large copies use `threads` threads.
#[pyfunction]
#[pyo3(signature = (dst, src, casting = PassedOn(None), r#where = PassedOn(None), *, threads = None))]
#[pyo3(text_signature = "(dst, src, casting='same_kind', where=True, *, threads=None)")]
pub fn copyto<'py>(
    dst: &Bound<'py, PyAny>,
    src: &Bound<'py, PyAny>,
    casting: PassedOn<'py>,
    r#where: PassedOn<'py>,
    threads: Option<Threads>,
) -> Result<Option<Bound<'py, PyAny>>> {
    let keywords = keywords([("casting", casting), ("where", r#where)])?;
    if keywords.is_none()
        && let (Ok(destination), Ok(source)) = (dst.cast(), src.cast())
        && (is_large(destination) || share_a_dtype(destination, source))
        && leaves_functions_to_numpy(dst)?
        && leaves_functions_to_numpy(src)?
    {
        return copy(destination, source, threads).map(|()| None);
    }
    Ok(Some(numpy_copyto(dst.py())?.call((dst, src), keywords.as_ref())?))
}

/// `numpy.ascontiguousarray`, with generated code for strided views. Large copies use `threads` threads.
#[pyfunction]
#[pyo3(signature = (a, dtype = None, *, like = PassedOn(None), threads = None))]
#[pyo3(text_signature = "(a, dtype=None, *, like=None, threads=None)")]
pub fn ascontiguousarray<'py>(
    a: &Bound<'py, PyAny>,
    dtype: Option<&Bound<'py, PyAny>>,
    like: PassedOn<'py>,
    threads: Option<Threads>,
) -> Result<Bound<'py, PyAny>> {
    static NUMPY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let keywords = keywords([("like", like)])?;
    if keywords.is_none()
        && let Ok(source) = a.cast_exact::<PyUntypedArray>()
        && source.ndim() > 0
        && dtype.is_none_or(|dtype| is_dtype_of(source, dtype))
    {
        if source.is_c_contiguous() {
            return Ok(a.clone());
        }
        let result = empty_like(source, NPY_ORDER::NPY_CORDER)?;
        return copy(&result, source, threads).map(|()| result.into_any());
    }
    Ok(NUMPY.import(a.py(), "numpy", "ascontiguousarray")?.call((a, dtype), keywords.as_ref())?)
}

fn copy(destination: &Array<'_>, source: &Array<'_>, threads: Option<Threads>) -> Result<()> {
    let with_numpy = || copy_with_numpy(destination, source);
    let lie_alike = || view::axes(destination).eq(view::axes(source));
    let is_memcpy = || destination.is_contiguous() && lie_alike() && !destination.dtype().has_fields();
    if !is_large(destination) || size(destination) < SMALLEST_BLOCK && is_memcpy() {
        return Ok(with_numpy()?);
    }
    let Some(pairing) =
        Pairing::of(destination, source, options_with(threads)).filter(|pairing| !pairing.is_fill())
    else {
        return Ok(with_numpy()?);
    };
    if !view::overlap(&view::span(destination), &view::span(source)) {
        // SAFETY: nothing has run since the pairing was made from these arrays, which are apart.
        unsafe { routes::copy(pairing, destination, source, with_numpy) }
    } else if destination.ndim() == 1 || view::address(destination) == view::address(source) && lie_alike() {
        // NumPy copies these in place, or not at all.
        Ok(with_numpy()?)
    } else {
        // NumPy stages these too.
        let staged = empty_like(destination, NPY_ORDER::NPY_KEEPORDER)?;
        copy(&staged, source, threads)?;
        copy(destination, &staged, threads)
    }
}

fn copy_with_numpy(destination: &Array<'_>, source: &Array<'_>) -> PyResult<()> {
    let py = source.py();
    if !share_a_dtype(destination, source) {
        return numpy_copyto(py)?.call1((destination, source)).map(drop);
    }
    // With no cast to check, this is all that `numpy.copyto` does. The time saved pays for our own call.
    // SAFETY: both are live arrays.
    let status =
        unsafe { PY_ARRAY_API.PyArray_CopyInto(py, destination.as_array_ptr(), source.as_array_ptr()) };
    if status < 0 { Err(PyErr::fetch(py)) } else { Ok(()) }
}

fn share_a_dtype(left: &Array<'_>, right: &Array<'_>) -> bool {
    left.dtype().is(right.dtype())
}

fn size(array: &Array<'_>) -> usize {
    array.len().saturating_mul(array.dtype().itemsize())
}

fn is_large(array: &Array<'_>) -> bool {
    array.len() >= FEWEST_ELEMENTS || size(array) >= FEWEST_BYTES
}

fn is_dtype_of(array: &Array<'_>, dtype: &Bound<'_, PyAny>) -> bool {
    numpy::PyArrayDescr::new(dtype.py(), dtype).is_ok_and(|dtype| dtype.is(array.dtype()))
}

/// A subclass of `ndarray` may have a `copyto` of its own, as arrays with units do.
fn leaves_functions_to_numpy(array: &Bound<'_, PyAny>) -> PyResult<bool> {
    let (py, name) = (array.py(), intern!(array.py(), "__array_function__"));
    Ok(array.is_exact_instance_of::<PyUntypedArray>()
        || array.get_type().getattr(name)?.is(py.get_type::<PyUntypedArray>().getattr(name)?))
}

fn numpy_copyto(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static NUMPY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    NUMPY.import(py, "numpy", "copyto")
}

/// `numpy.empty_like(model, order=order, subok=False)`.
fn empty_like<'py>(model: &Array<'py>, order: NPY_ORDER) -> PyResult<Array<'py>> {
    let py = model.py();
    // SAFETY: a null dtype stands for the model's. The result is a new array, or null with an exception set.
    unsafe {
        let array = PY_ARRAY_API.PyArray_NewLikeArray(py, model.as_array_ptr(), order, ptr::null_mut(), 0);
        Ok(Bound::from_owned_ptr_or_err(py, array)?.cast_into_unchecked())
    }
}
