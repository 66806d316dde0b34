//! The memory of any object with the buffer protocol, borrowed for one call.
//!
//! Every object is held as a NumPy array. While the array lives its memory can be neither freed nor resized,
//! also when the GIL is released. Its bytes may be changed by another thread, but they are only ever data.

use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::slice;

use numpy::prelude::*;
use packjit::{Datatype, Destination, Source};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyMemoryView;
use pyo3::{Borrowed, intern};

use crate::arguments::as_array;
use crate::dtype::require_plain_data;
use crate::error::Result;
use crate::view::{self, Array};

pub struct Buffer<'py> {
    array: Array<'py>,
    span: Range<usize>,
}

/// The items of a call: `count` of `datatype`, from `base` bytes into their buffer.
#[derive(Clone, Copy)]
pub struct Items<'a> {
    pub datatype: &'a Datatype,
    pub count: usize,
    pub base: isize,
}

impl<'py> FromPyObject<'_, 'py> for Buffer<'py> {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let array = match object.cast() {
            Ok(array) => array.to_owned(),
            Err(_) => array_over(PyMemoryView::from(&object)?.as_any())?,
        };
        require_plain_data(&array.dtype())?;
        Ok(Self { span: view::span(&array), array })
    }
}

/// NumPy does not read every format, so it is shown one only for a buffer that may have gaps or hold objects.
fn array_over<'py>(memory: &Bound<'py, PyAny>) -> PyResult<Array<'py>> {
    static FROMBUFFER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = memory.py();
    let may_hold_objects = memory.getattr(intern!(py, "format"))?.contains(intern!(py, "O"))?;
    if may_hold_objects || !memory.getattr(intern!(py, "c_contiguous"))?.is_truthy()? {
        return as_array(memory);
    }
    Ok(FROMBUFFER.import(py, "numpy", "frombuffer")?.call1((memory, numpy::dtype::<u8>(py)))?.cast_into()?)
}

impl Buffer<'_> {
    /// How many bytes it spans.
    pub fn len(&self) -> usize {
        self.span.len()
    }

    /// All the items of `datatype` that it has room for, from `base` on.
    pub fn all_items<'a>(&self, datatype: &'a Datatype, base: isize) -> Items<'a> {
        let room_after_first = if datatype.extent() < 0 {
            base as i128 + i128::from(datatype.true_lb())
        } else {
            self.len() as i128 - base as i128 - i128::from(datatype.true_ub())
        };
        let further = |room: u64| room.checked_div(datatype.extent().unsigned_abs()).unwrap_or(0) as usize;
        let count = u64::try_from(room_after_first).map_or(0, |room| further(room).saturating_add(1));
        Items { datatype, count, base }
    }

    pub fn source(&self, items: Items) -> Result<Source<'_>> {
        if self.array.is_contiguous() {
            return Ok(Source::at(self.bytes("source")?, items.base));
        }
        let base = self.base_of_view(items, "source")?;
        // SAFETY: `base_of_view` has found that the items are the array's elements.
        Ok(unsafe { Source::from_raw(with_exposed_provenance::<u8>(base)) })
    }

    /// The buffer, to be written with what is read from `input`.
    pub fn destination(&mut self, items: Items, input: &Buffer) -> Result<Destination<'_>> {
        if self.array.is_contiguous() {
            return Ok(Destination::at(self.bytes_mut("destination", input)?, items.base));
        }
        self.require_writable("destination", input)?;
        let base = self.base_of_view(items, "destination")?;
        // SAFETY: as in `source`, and they are writable and apart from the input.
        Ok(unsafe { Destination::from_raw(with_exposed_provenance_mut::<u8>(base)) })
    }

    /// `argument` is the buffer's name in errors.
    pub fn bytes(&self, argument: &str) -> PyResult<&[u8]> {
        // SAFETY: a contiguous array has all the bytes that it spans.
        Ok(unsafe { slice::from_raw_parts(self.start_of_block(argument)?, self.len()) })
    }

    /// The bytes, to be written with what is read from `input`.
    pub fn bytes_mut(&mut self, argument: &str, input: &Buffer) -> PyResult<&mut [u8]> {
        self.require_writable(argument, input)?;
        // SAFETY: as in `bytes`, and they are writable and apart from the input.
        Ok(unsafe { slice::from_raw_parts_mut(self.start_of_block(argument)?, self.len()) })
    }

    fn start_of_block(&self, argument: &str) -> PyResult<*mut u8> {
        // An empty buffer may lie at address 0, which a slice cannot.
        let start = with_exposed_provenance_mut(self.span.start.max(1));
        let refuse = || PyValueError::new_err(format!("`{argument}` must be contiguous"));
        self.array.is_contiguous().then_some(start).ok_or_else(refuse)
    }

    fn require_writable(&self, argument: &str, input: &Buffer) -> PyResult<()> {
        if !view::is_writable(&self.array) {
            Err(PyValueError::new_err(format!("`{argument}` is read-only")))
        } else if view::overlap(&self.span, &input.span) {
            Err(PyValueError::new_err(format!("`{argument}` overlaps the buffer that is read")))
        } else {
            Ok(())
        }
    }

    /// The gaps of a view are not part of it, so it serves only a call that selects exactly its elements.
    fn base_of_view(&self, items: Items, argument: &str) -> Result<usize> {
        if (items.count, items.base) == (1, 0) && *items.datatype == view::datatype_of_array(&self.array)? {
            return Ok(view::address(&self.array));
        }
        Err(PyValueError::new_err(format!(
            "`{argument}` is not contiguous, so it can only be one item of `Datatype.from_array({argument})`, at base 0"
        ))
        .into())
    }
}
