//! The class `Packer`. Each method borrows its buffers, and leaves the check of their bounds to packjit.

use std::mem::MaybeUninit;
use std::{ptr, slice};

use packjit::{Architecture, CpuLevel, Mode, Packer, Reduction, Routine, Stage};
use pyo3::ffi;
use pyo3::prelude::*;

use crate::arguments::{Integers, Natural, Threads, Word, options_with};
use crate::buffer::{Buffer, Items};
use crate::datatype::PyDatatype;
use crate::error::Result;
use crate::gil::release_if_large;

/// A committed datatype, which moves its items between a buffer and their packed form.
///
/// Items lie one extent apart, from `base` bytes into the buffer. A call that raises has written nothing.
#[pyclass(name = "Packer", module = "packjit", frozen)]
pub struct PyPacker(Packer);

#[pymethods]
impl PyPacker {
    #[new]
    #[pyo3(signature = (datatype, *, threads = None, mode = None, max_cpu_level = None, verify = None))]
    fn new(
        py: Python<'_>,
        datatype: PyDatatype,
        threads: Option<Threads>,
        mode: Option<Word<Mode>>,
        max_cpu_level: Option<Word<CpuLevel>>,
        verify: Option<bool>,
    ) -> Result<Self> {
        let options = options_with(threads);
        let options = mode.map_or(options, |mode| options.mode(mode.0));
        let options = max_cpu_level.map_or(options, |level| options.max_cpu_level(level.0));
        let options = verify.map_or(options, |verify| options.verify(verify));
        Ok(Self(py.detach(|| datatype.0.commit_with(&options))?))
    }

    /// The packed bytes of `count` items of `source`.
    #[pyo3(signature = (source, count = Natural(1), *, base = 0))]
    #[pyo3(text_signature = "($self, source, count=1, *, base=0)")]
    fn pack<'py>(
        &self,
        py: Python<'py>,
        source: Buffer,
        count: Natural,
        base: isize,
    ) -> Result<Bound<'py, PyAny>> {
        let source = source.source(self.items(count, base))?;
        // An empty range checks the bounds, so that a wrong count is not reported as a lack of memory.
        self.0.pack_range(source, count.0, 0, &mut [0u8; 0])?;
        new_bytes(py, self.0.datatype().packed_size(count.0)?, |packed| self.0.pack(source, count.0, packed))
    }

    /// Packs `count` items of `source` into the start of `packed`, and returns how many bytes they took.
    #[pyo3(signature = (source, packed, count = Natural(1), *, base = 0))]
    #[pyo3(text_signature = "($self, source, packed, count=1, *, base=0)")]
    fn pack_into(
        &self,
        py: Python<'_>,
        source: Buffer,
        mut packed: Buffer,
        count: Natural,
        base: isize,
    ) -> Result<usize> {
        let (packed, source) =
            (packed.bytes_mut("packed", &source)?, source.source(self.items(count, base))?);
        self.run(py, count.0, || self.0.pack(source, count.0, packed))
    }

    /// Unpacks `count` items from the start of `packed`, and returns how many bytes they took.
    #[pyo3(signature = (packed, destination, count = Natural(1), *, base = 0))]
    #[pyo3(text_signature = "($self, packed, destination, count=1, *, base=0)")]
    fn unpack(
        &self,
        py: Python<'_>,
        packed: Buffer,
        destination: Buffer,
        count: Natural,
        base: isize,
    ) -> Result<usize> {
        self.accumulate(py, packed, destination, Word(Reduction::Replace), count, base)
    }

    /// Like `unpack`, but combines each element with the one in `destination`.
    #[pyo3(signature = (packed, destination, reduction, count = Natural(1), *, base = 0))]
    #[pyo3(text_signature = "($self, packed, destination, reduction, count=1, *, base=0)")]
    fn accumulate(
        &self,
        py: Python<'_>,
        packed: Buffer,
        mut destination: Buffer,
        reduction: Word<Reduction>,
        count: Natural,
        base: isize,
    ) -> Result<usize> {
        let destination = destination.destination(self.items(count, base), &packed)?;
        let packed = packed.bytes("packed")?;
        self.run(py, count.0, || self.0.accumulate(packed, destination, count.0, reduction.0))
    }

    /// Fills `packed` with the bytes from `offset` on of what `pack` would give.
    #[pyo3(signature = (source, offset, packed, count = Natural(1), *, base = 0))]
    #[pyo3(text_signature = "($self, source, offset, packed, count=1, *, base=0)")]
    fn pack_range(
        &self,
        py: Python<'_>,
        source: Buffer,
        offset: Natural,
        mut packed: Buffer,
        count: Natural,
        base: isize,
    ) -> Result<()> {
        let (packed, source) =
            (packed.bytes_mut("packed", &source)?, source.source(self.items(count, base))?);
        Ok(release_if_large(py, packed.len(), || self.0.pack_range(source, count.0, offset.0, packed))?)
    }

    /// Unpacks `packed` as the bytes from `offset` on of what `unpack` would take.
    #[pyo3(signature = (packed, offset, destination, count = Natural(1), *, base = 0))]
    #[pyo3(text_signature = "($self, packed, offset, destination, count=1, *, base=0)")]
    fn unpack_range(
        &self,
        py: Python<'_>,
        packed: Buffer,
        offset: Natural,
        mut destination: Buffer,
        count: Natural,
        base: isize,
    ) -> Result<()> {
        let destination = destination.destination(self.items(count, base), &packed)?;
        let packed = packed.bytes("packed")?;
        Ok(release_if_large(py, packed.len(), || {
            self.0.unpack_range(packed, offset.0, destination, count.0)
        })?)
    }

    /// The packed bytes of the items of `source` that `indices` names, in that order.
    #[pyo3(signature = (source, indices, *, base = 0))]
    fn pack_indexed<'py>(
        &self,
        py: Python<'py>,
        source: Buffer,
        indices: Integers,
        base: isize,
    ) -> Result<Bound<'py, PyAny>> {
        let items = source.all_items(self.0.datatype(), base);
        let (source, indices) = (source.source(items)?, &*indices);
        let size = self.0.datatype().packed_size(indices.len())?;
        new_bytes(py, size, |packed| self.0.pack_indexed(source, items.count, indices, packed))
    }

    /// Like `pack_indexed`, but into the start of `packed`. Returns how many bytes the items took.
    #[pyo3(signature = (source, indices, packed, *, base = 0))]
    fn pack_indexed_into(
        &self,
        py: Python<'_>,
        source: Buffer,
        indices: Integers,
        mut packed: Buffer,
        base: isize,
    ) -> Result<usize> {
        let (items, packed) =
            (source.all_items(self.0.datatype(), base), packed.bytes_mut("packed", &source)?);
        let (source, indices) = (source.source(items)?, &*indices);
        self.run(py, indices.len(), || self.0.pack_indexed(source, items.count, indices, packed))
    }

    /// Unpacks an item to each of `indices`, and returns how many bytes they took. The last of equal indices stays.
    #[pyo3(signature = (packed, destination, indices, *, base = 0))]
    fn unpack_indexed(
        &self,
        py: Python<'_>,
        packed: Buffer,
        destination: Buffer,
        indices: Integers,
        base: isize,
    ) -> Result<usize> {
        self.accumulate_indexed(py, packed, destination, indices, Word(Reduction::Replace), base)
    }

    /// Like `unpack_indexed`, but combines each element with the one in `destination`, as often as it is named.
    #[pyo3(signature = (packed, destination, indices, reduction, *, base = 0))]
    fn accumulate_indexed(
        &self,
        py: Python<'_>,
        packed: Buffer,
        mut destination: Buffer,
        indices: Integers,
        reduction: Word<Reduction>,
        base: isize,
    ) -> Result<usize> {
        let items = destination.all_items(self.0.datatype(), base);
        let destination = destination.destination(items, &packed)?;
        let (packed, indices) = (packed.bytes("packed")?, &*indices);
        self.run(py, indices.len(), || {
            self.0.accumulate_indexed(packed, destination, items.count, indices, reduction.0)
        })
    }

    /// The text of one stage of the code that packs and unpacks `count` items: "loops", "plan", "clif" or "asm".
    #[pyo3(signature = (stage, count = Natural(1)), text_signature = "($self, stage, count=1)")]
    fn dump(&self, stage: Word<Stage>, count: Natural) -> Result<String> {
        let architecture = Architecture::HOST.unwrap_or(Architecture::X86_64);
        Ok(self.0.dump_message(stage.0, Routine::PackAndUnpack, count.0, architecture, self.0.cpu_level())?)
    }

    /// The type that was committed.
    #[getter]
    fn datatype(&self) -> PyDatatype {
        PyDatatype(self.0.datatype().clone())
    }

    /// What moves the data: compiled code, or the interpreter and why.
    #[getter]
    fn engine(&self) -> String {
        self.0.engine().to_string()
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Packer({})", self.datatype().__repr__(py)?))
    }
}

impl PyPacker {
    fn items(&self, count: Natural, base: isize) -> Items<'_> {
        Items { datatype: self.0.datatype(), count: count.0, base }
    }

    /// Runs `work`, which moves `count` items.
    fn run(
        &self,
        py: Python<'_>,
        count: usize,
        work: impl Send + FnOnce() -> packjit::Result<usize>,
    ) -> Result<usize> {
        Ok(release_if_large(py, self.0.datatype().packed_size(count)?, work)?)
    }
}

/// A `bytes` of `len`, all of which `fill` writes. `PyBytes::new_with` would zero it first, which is as slow as packing.
fn new_bytes(
    py: Python<'_>,
    len: usize,
    fill: impl Send + FnOnce(&mut [MaybeUninit<u8>]) -> packjit::Result<usize>,
) -> Result<Bound<'_, PyAny>> {
    // SAFETY: a null pointer asks for uninitialised contents, which may be written until the object is shared.
    let (bytes, contents) = unsafe {
        let bytes =
            Bound::from_owned_ptr_or_err(py, ffi::PyBytes_FromStringAndSize(ptr::null(), len as isize))?;
        let contents = slice::from_raw_parts_mut(ffi::PyBytes_AsString(bytes.as_ptr()).cast(), len);
        (bytes, contents)
    };
    release_if_large(py, len, || fill(contents))?;
    Ok(bytes)
}
