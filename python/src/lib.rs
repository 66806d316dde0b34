//! The native half of the Python package: it describes NumPy's arrays and Python's buffers to packjit.
//!
//! `copy` has the two functions that stand in for NumPy's, and `datatype` and `packer` have the classes.
//! What Python's tools know of them is in `packjit/_native.pyi`.

#![cfg(feature = "extension")]

mod arguments;
mod buffer;
mod copy;
mod datatype;
mod dtype;
mod error;
mod gil;
mod packer;
mod view;

// An array's shape and address are read without a lock, which is sound only under the GIL.
#[pyo3::pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use crate::copy::{ascontiguousarray, copy_statistics, copyto};
    #[pymodule_export]
    use crate::datatype::PyDatatype;
    #[pymodule_export]
    use crate::packer::PyPacker;

    #[pymodule_export]
    #[allow(non_upper_case_globals, reason = "Python's name for it")]
    const __version__: &str = env!("CARGO_PKG_VERSION");
}
