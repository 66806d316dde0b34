//! Binds to the MPI in a process at run time, and converts between its datatypes and packjit's.
//!
//! It needs no MPI to compile and exports no `MPI_` symbol, so it sits beside any other binding.
//! It knows Open MPI 4 and 5, MPICH and its descendants, and the MPI 5 standard ABI.
//!
//! ```no_run
//! use packjit::Datatype;
//! use packjit_mpi_host::Host;
//!
//! // After `MPI_Init`.
//! let host = Host::find()?;
//! let column: Datatype = "vector(4, 1, 5, double)".parse()?;
//! let live = host.create(&column)?;
//! // SAFETY: `live` keeps the handle valid.
//! assert_eq!(unsafe { host.read(live.handle()) }?, column);
//! # Ok::<(), packjit_mpi_host::Error>(())
//! ```
#![cfg(target_os = "linux")]

mod abi;
mod comparison;
mod contents;
mod create;
mod error;
mod functions;
mod host;
mod library;
mod predefined;
mod read;
pub mod signature;
mod spell;

pub use abi::{Abi, Constants, Handle};
pub use comparison::Comparison;
pub use create::HostType;
pub use error::{Error, Result};
pub use functions::Functions;
pub use host::Host;
pub use library::{Library, for_each_object, object_at};
