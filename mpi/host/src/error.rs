//! What can go wrong.

use std::ffi::c_int;

use packjit_jit::guest::OutOfMemory;

/// The result of talking to the host MPI.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why the host MPI could not be reached, or a type could not be converted.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No object in the process defines MPI's functions.
    #[error("no MPI library is loaded")]
    NotLoaded,
    /// The dynamic loader's message.
    #[error("cannot load the MPI library: {0}")]
    Load(String),
    /// The library is not one of those in [`Abi`](crate::Abi).
    #[error("the MPI library has an unknown binary interface")]
    UnknownAbi,
    /// `MPI_Init` has not been called, or `MPI_Finalize` has.
    #[error("MPI is not initialised")]
    NotRunning,
    /// The library lacks this function.
    #[error("the MPI library has no {0}")]
    Missing(&'static str),
    /// A function returned an error code.
    #[error("{function} failed with code {code}")]
    Failed {
        /// The function's name.
        function: &'static str,
        /// What it returned.
        code: c_int,
    },
    /// The host's type is built from a predefined type or a constructor that packjit does not know.
    #[error("the type holds a predefined type or a constructor that packjit does not know")]
    UnknownType,
    /// The host lacks this predefined type, or gives it another size.
    #[error("the MPI has no type like {0}")]
    NoSuchType(packjit::Predefined),
    /// An argument is too large for the `int` that MPI takes, or a type for a [`Comparison`](crate::Comparison).
    #[error("{0} is too large")]
    TooLarge(i64),
    /// The standard ABI's `MPI_DISTRIBUTE_DFLT_DARG` is 19, so it has no darray with blocks of 19.
    #[error("the MPI reads a block size of {0} as the default")]
    ReservedBlockSize(c_int),
    /// Open MPI keeps no arguments for the types that it makes for itself.
    #[error("the MPI does not say how it made the type")]
    NoContents,
    /// The description is longer or deeper than the caller allowed.
    #[error("the type's description is too long")]
    TooLong,
    /// The host's size, true bounds or bytes are not those of the data that the constructors describe.
    #[error("the MPI moves other bytes than the type describes")]
    Disagrees,
    /// packjit refused the type.
    #[error(transparent)]
    Type(#[from] packjit::Error),
}

impl From<OutOfMemory> for Error {
    fn from(error: OutOfMemory) -> Error {
        Error::Type(error.into())
    }
}

pub(crate) fn int(value: i64) -> Result<c_int> {
    value.try_into().map_err(|_| Error::TooLarge(value))
}
