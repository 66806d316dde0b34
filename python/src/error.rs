//! packjit's errors as Python's exceptions, so that `?` takes either kind.

use packjit::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyIndexError, PyMemoryError, PyOverflowError, PyRuntimeError, PyValueError};

pub type Result<T> = std::result::Result<T, Exception>;

pub struct Exception(PyErr);

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        Self(match error.cause() {
            Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
            Error::IndexOutOfRange { .. } => PyIndexError::new_err(message),
            Error::Overflow { .. } => PyOverflowError::new_err(message),
            Error::EnginesDiffer { .. } => PyRuntimeError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<PyErr> for Exception {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Exception> for PyErr {
    fn from(exception: Exception) -> Self {
        exception.0
    }
}
