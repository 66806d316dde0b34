//! Why a call goes to the host unchanged, in the words of the report.

use packjit_jit::guest::OutOfMemory;
use packjit_mpi_host::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Reason {
    #[error("the data is contiguous")]
    Contiguous,
    #[error("not used enough yet to pay for compiling")]
    Cold,
    #[error("the MPI is as fast with this layout and size")]
    Unprofitable,
    #[error("the layer does not stage this function")]
    Function,
    #[error("the MPI moves the blocks one by one, without packing")]
    BlockByBlock,
    #[error("the communicator has its own error handler")]
    ErrorHandler,
    #[error("the program frees receives that are under way")]
    FreesReceives,
    #[error("no staging buffer is free within the limit")]
    NoStaging,
    #[error("the packed data has no safe type")]
    NoDenseType,
    #[error("this MPI would cut contiguous data inside an element")]
    SplitsElements,
    #[error("this MPI does not poll a request in every call that tests it")]
    NotPolled,
    #[error("source and destination overlap")]
    Overlap,
    #[error("the buffer may be a GPU's")]
    Device,
    #[error("the arguments are the MPI's to judge")]
    Arguments,
    #[error("the MPI moves other bytes than the type describes")]
    Differs,
    #[error("the type is too large to compare with the MPI's")]
    TooLarge,
    #[error("MPICH can crash on a struct with an empty member")]
    EmptyMember,
    #[error("the MPI made the type for itself")]
    Internal,
    #[error("the type holds something that packjit does not know")]
    Unsupported,
    #[error("the type's description is too long")]
    TooLong,
    #[error("no code can be generated here")]
    NoCompiler,
    #[error("out of memory")]
    NoMemory,
}

impl From<Error> for Reason {
    fn from(error: Error) -> Reason {
        match error {
            Error::TooLong => Reason::TooLong,
            Error::Disagrees => Reason::Differs,
            Error::TooLarge(_) => Reason::TooLarge,
            Error::NoContents => Reason::Internal,
            Error::Type(error) => error.into(),
            _ => Reason::Unsupported,
        }
    }
}

impl From<packjit::Error> for Reason {
    fn from(error: packjit::Error) -> Reason {
        match error {
            packjit::Error::OutOfMemory { .. } => Reason::NoMemory,
            packjit::Error::BadEnvironment { .. } => Reason::NoCompiler,
            _ => Reason::Unsupported,
        }
    }
}

impl From<OutOfMemory> for Reason {
    fn from(_: OutOfMemory) -> Reason {
        Reason::NoMemory
    }
}
