//! The class `Datatype`.

use numpy::PyArrayDescr;
use packjit::{Datatype, Distribution, Order};
use pyo3::Borrowed;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyString, PyType};

use crate::arguments::{Integers, List, Natural, unknown_word};
use crate::dtype::datatype_of;
use crate::error::Result;
use crate::packer::PyPacker;
use crate::view::{Array, datatype_of_array};

/// Where typed elements lie in memory, and in which order they are packed, as in MPI.
///
/// `Datatype("vector(4, 1, 3, double)")` reads the notation. Wherever a datatype is expected, its notation will do.
#[pyclass(name = "Datatype", module = "packjit", frozen, eq, hash)]
#[derive(PartialEq, Hash)]
pub struct PyDatatype(pub Datatype);

impl FromPyObject<'_, '_> for PyDatatype {
    type Error = PyErr;

    fn extract(object: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(datatype) = object.cast::<Self>() {
            Ok(Self(datatype.get().0.clone()))
        } else if let Ok(notation) = object.cast::<PyString>() {
            Ok(Self::new(notation.to_str()?)?)
        } else {
            let found = object.get_type().name()?;
            Err(PyTypeError::new_err(format!("expected a Datatype or its notation, but found {found}")))
        }
    }
}

#[pymethods]
impl PyDatatype {
    #[new]
    fn new(notation: &str) -> Result<Self> {
        Ok(Self(notation.parse()?))
    }

    /// One element of a NumPy dtype. A record's padding is skipped.
    #[staticmethod]
    fn from_dtype(dtype: &Bound<'_, PyAny>) -> Result<Self> {
        datatype_of(&PyArrayDescr::new(dtype.py(), dtype)?).map(Self)
    }

    /// The elements of a NumPy array or view in C order, counted from its first element.
    #[staticmethod]
    fn from_array(array: &Array<'_>) -> Result<Self> {
        datatype_of_array(array).map(Self)
    }

    /// `count` children in a row.
    #[staticmethod]
    fn contiguous(count: i64, child: Self) -> Result<Self> {
        Ok(Self(Datatype::contiguous(count, &child.0)?))
    }

    /// `count` blocks of `length` children, which start `stride` children apart.
    #[staticmethod]
    fn vector(count: i64, length: i64, stride: i64, child: Self) -> Result<Self> {
        Ok(Self(Datatype::vector(count, length, stride, &child.0)?))
    }

    /// `count` blocks of `length` children, which start `byte_stride` bytes apart.
    #[staticmethod]
    fn hvector(count: i64, length: i64, byte_stride: i64, child: Self) -> Result<Self> {
        Ok(Self(Datatype::hvector(count, length, byte_stride, &child.0)?))
    }

    /// Blocks that each have their own length and displacement, in children.
    #[staticmethod]
    fn indexed(lengths: Integers, displacements: Integers, child: Self) -> Result<Self> {
        Ok(Self(Datatype::indexed(&lengths, &displacements, &child.0)?))
    }

    /// Blocks that each have their own length, and their own displacement in bytes.
    #[staticmethod]
    fn hindexed(lengths: Integers, byte_displacements: Integers, child: Self) -> Result<Self> {
        Ok(Self(Datatype::hindexed(&lengths, &byte_displacements, &child.0)?))
    }

    /// A block of one length at each displacement, in children.
    #[staticmethod]
    fn indexed_block(length: i64, displacements: Integers, child: Self) -> Result<Self> {
        Ok(Self(Datatype::indexed_block(length, &displacements, &child.0)?))
    }

    /// A block of one length at each displacement in bytes.
    #[staticmethod]
    fn hindexed_block(length: i64, byte_displacements: Integers, child: Self) -> Result<Self> {
        Ok(Self(Datatype::hindexed_block(length, &byte_displacements, &child.0)?))
    }

    /// Blocks that each have their own length, displacement in bytes and type.
    #[staticmethod]
    fn r#struct(lengths: Integers, byte_displacements: Integers, children: List<Self>) -> Result<Self> {
        let children: Vec<_> = children.0.into_iter().map(|child| child.0).collect();
        Ok(Self(Datatype::structure(&lengths, &byte_displacements, &children)?))
    }

    /// The box of `subsizes` at `starts` in an array of `sizes`, whose `order` is "C" or "F".
    #[staticmethod]
    fn subarray(
        sizes: Integers,
        subsizes: Integers,
        starts: Integers,
        order: &str,
        child: Self,
    ) -> Result<Self> {
        Ok(Self(Datatype::subarray(&sizes, &subsizes, &starts, order_named(order)?, &child.0)?))
    }

    /// The share of process `rank` of `size` in a distributed array. Each distribution is a pair of
    /// "block", "cyclic" or "none" and a block length, which is None for the default.
    #[staticmethod]
    fn darray(
        size: i64,
        rank: i64,
        sizes: Integers,
        distributions: List<(String, Option<i64>)>,
        processes: Integers,
        order: &str,
        child: Self,
    ) -> Result<Self> {
        let distributions: Vec<_> =
            distributions.0.iter().map(distribution_named).collect::<PyResult<_>>()?;
        let order = order_named(order)?;
        Ok(Self(Datatype::darray(size, rank, &sizes, &distributions, &processes, order, &child.0)?))
    }

    /// The child's data, with a lower bound of `lb` and an upper bound of `lb + extent`.
    #[staticmethod]
    fn resized(lb: i64, extent: i64, child: Self) -> Result<Self> {
        Ok(Self(Datatype::resized(lb, extent, &child.0)?))
    }

    /// The child's data and bounds.
    #[staticmethod]
    fn dup(child: Self) -> Result<Self> {
        Ok(Self(Datatype::dup(&child.0)?))
    }

    /// The datatype that `encode` has stored.
    #[staticmethod]
    fn decode(py: Python<'_>, encoded: PyBuffer<u8>) -> Result<Self> {
        Ok(Self(Datatype::decode(&encoded.to_vec(py)?)?))
    }

    /// The datatype in the stored format, which Rust, C and the command line also read.
    fn encode<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &self.0.try_encode()?))
    }

    /// `Packer(self, **options)`.
    #[pyo3(signature = (**options))]
    fn commit<'py>(
        slf: &Bound<'py, Self>,
        options: Option<&Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        slf.py().get_type::<PyPacker>().call((slf,), options)
    }

    /// The bytes of data in one item.
    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    /// The lower bound.
    #[getter]
    fn lb(&self) -> i64 {
        self.0.lb()
    }

    /// How many bytes apart items lie.
    #[getter]
    fn extent(&self) -> i64 {
        self.0.extent()
    }

    /// The displacement of an item's lowest byte.
    #[getter]
    fn true_lb(&self) -> i64 {
        self.0.true_lb()
    }

    /// The distance from an item's lowest byte to the end of its highest.
    #[getter]
    fn true_extent(&self) -> i64 {
        self.0.true_extent()
    }

    /// The lowest displacement that `count` items touch, and the one after the highest.
    #[pyo3(signature = (count = Natural(1)), text_signature = "($self, count=1)")]
    fn span(&self, count: Natural) -> Result<(i64, i64)> {
        let span = self.0.span(count.0)?;
        Ok((span.start, span.end))
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }

    pub fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("Datatype({})", PyString::new(py, &self.__str__()).repr()?))
    }

    /// By its notation, because the stored format leaves `dup` out and so does not always give an equal type.
    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.__str__(),))
    }
}

fn order_named(name: &str) -> PyResult<Order> {
    match name {
        "C" => Ok(Order::C),
        "F" => Ok(Order::Fortran),
        _ => Err(unknown_word(name, &["C", "F"])),
    }
}

fn distribution_named((name, block): &(String, Option<i64>)) -> PyResult<Distribution> {
    match name.as_str() {
        "block" => Ok(Distribution::Block(*block)),
        "cyclic" => Ok(Distribution::Cyclic(*block)),
        "none" => Ok(Distribution::None),
        _ => Err(unknown_word(name, &["block", "cyclic", "none"])),
    }
}
