//! Why a call goes to the host unchanged.

use packjit_mpi_host::Quirk;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
pub enum Reason {
    #[error("the data is contiguous")]
    Contiguous,
    #[error("not used enough yet to pay for compiling")]
    Cold,
    #[error("not yet known to be committed")]
    Unproven,
    #[error("staging does not pay at this size")]
    Unprofitable,
    #[error("the buffer cannot safely be read, so staging cannot be timed")]
    Untimed,
    #[error("no staging buffer is free within the limit")]
    NoStaging,
    #[error("the type holds a predefined type or a constructor that packjit does not know")]
    Unsupported,
    #[error("the type's description is too long")]
    TooLong,
    #[error("the MPI's size or true bounds do not match the type's constructors")]
    Disagrees,
    #[error(transparent)]
    Quirk(Quirk),
    #[error("no code can be generated here")]
    NoCompiler,
    #[error("a GPU runtime is loaded, and the buffer may not be host memory")]
    MaybeGpu,
    #[error("a request could complete behind the layer's back")]
    HiddenCompletion,
    #[error("the arguments are the MPI's to judge")]
    Arguments,
}
