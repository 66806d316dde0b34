//! The kinds of argument that several methods take: lists, counts, words, and those meant for NumPy.

use std::fmt::Display;
use std::ops::Deref;
use std::str::FromStr;

use numpy::prelude::*;
use numpy::{PyArray1, PyUntypedArray};
use packjit::limits::MAX_THREADS;
use packjit::{Error, Options};
use pyo3::exceptions::{PyMemoryError, PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyDict;
use pyo3::{Borrowed, intern};
use strum::VariantArray;

use crate::error::Exception;

/// `numpy.asarray(object)`.
pub fn as_array<'py>(object: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyUntypedArray>> {
    static ASARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(ASARRAY.import(object.py(), "numpy", "asarray")?.call1((object,))?.cast_into()?)
}

/// A private copy of a sequence or array of integers. No other thread can change it after it is checked.
pub struct Integers<'py>(Bound<'py, PyArray1<i64>>);

impl<'py> FromPyObject<'_, 'py> for Integers<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let (py, array) = (object.py(), as_array(&object)?);
        let (dtype, dimensions) = (array.dtype(), array.ndim());
        // NumPy takes an empty list for floats.
        if dimensions != 1 || !(b"iu".contains(&dtype.kind()) || array.is_empty()) {
            return Err(PyTypeError::new_err(format!(
                "expected a sequence of integers of at most 64 bits, but found {dimensions} dimensions of {dtype}"
            )));
        }
        let copy = Self(array.call_method1(intern!(py, "astype"), (numpy::dtype::<i64>(py),))?.cast_into()?);
        if dtype.kind() == b'u' && dtype.itemsize() == 8 && copy.iter().any(|&wrapped| wrapped < 0) {
            return Err(PyOverflowError::new_err("an integer does not fit in 63 bits"));
        }
        Ok(copy)
    }
}

impl Deref for Integers<'_> {
    type Target = [i64];

    fn deref(&self) -> &[i64] {
        // SAFETY: `astype` has made a new array, which nothing else refers to.
        unsafe { self.0.as_slice() }.expect("a new array is contiguous and aligned")
    }
}

/// The members of an iterable. Extracting a `Vec` would abort the process if there were no memory for its length.
pub struct List<T>(pub Vec<T>);

impl<'py, T: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for List<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let mut members = Vec::new();
        for member in object.try_iter()? {
            members.try_reserve(1).map_err(|error| PyMemoryError::new_err(error.to_string()))?;
            members.push(member?.extract().map_err(Into::into)?);
        }
        Ok(Self(members))
    }
}

/// A count or an offset. Unlike `usize`, it says what is wrong with a negative number.
#[derive(Clone, Copy)]
pub struct Natural(pub usize);

impl FromPyObject<'_, '_> for Natural {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let value: i64 = object.extract()?;
        let refuse =
            |_| PyValueError::new_err(format!("a count or an offset cannot be negative, but is {value}"));
        usize::try_from(value).map(Self).map_err(refuse)
    }
}

/// A number of threads. It is checked here, because a copy may not be committed until many calls later.
#[derive(Clone, Copy)]
pub struct Threads(usize);

impl FromPyObject<'_, '_> for Threads {
    type Error = Exception;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> Result<Self, Exception> {
        let Natural(size) = object.extract()?;
        if (1..=MAX_THREADS).contains(&size) {
            Ok(Self(size))
        } else {
            Err(Error::BadTeamSize { size }.into())
        }
    }
}

/// The default options, but for `threads` if it is given.
pub fn options_with(threads: Option<Threads>) -> Options {
    threads.map_or(Options::new(), |threads| Options::new().threads(threads.0))
}

/// The variant of one of packjit's enums that a string names.
pub struct Word<T>(pub T);

impl<T: FromStr + VariantArray + Display> FromPyObject<'_, '_> for Word<T> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let word: &str = object.extract()?;
        word.parse().map(Self).map_err(|_| unknown_word(word, T::VARIANTS))
    }
}

pub fn unknown_word(word: &str, allowed: &[impl Display]) -> PyErr {
    let allowed: Vec<_> = allowed.iter().map(ToString::to_string).collect();
    PyValueError::new_err(format!("{word:?} is not one of: {}", allowed.join(", ")))
}

/// An optional argument that only NumPy reads. Unlike `Option`, it tells Python's `None` from no argument,
/// and unlike `**kwargs` it keeps the fast calling convention.
pub struct PassedOn<'py>(pub Option<Bound<'py, PyAny>>);

impl<'py> FromPyObject<'_, 'py> for PassedOn<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(Self(Some(object.to_owned())))
    }
}

/// Those of `arguments` that were given, by name, or `None` if none was.
#[inline]
pub fn keywords<'py, const N: usize>(
    arguments: [(&str, PassedOn<'py>); N],
) -> PyResult<Option<Bound<'py, PyDict>>> {
    let mut given = None;
    for (name, PassedOn(value)) in arguments {
        if let Some(value) = value {
            given.get_or_insert_with(|| PyDict::new(value.py())).set_item(name, value)?;
        }
    }
    Ok(given)
}
