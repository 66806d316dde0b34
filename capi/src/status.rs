//! Error codes, and each thread's last message.

use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use packjit::Error;
use packjit_jit::guest;

/// What a function returns.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum Status {
    /// Success.
    None = 0,
    /// A pointer is null.
    Null = 1,
    /// An argument, or a `PACKJIT_` environment variable, has a value that it cannot have.
    Argument = 2,
    /// Text is not in the notation.
    Syntax = 3,
    /// A size or bound does not fit in 64 bits.
    Overflow = 4,
    /// A type nests too deeply.
    TooDeep = 5,
    /// A buffer is too short.
    Buffer = 6,
    /// A range ends past the packed stream or starts inside an element where it must not, or an index names no item.
    Range = 7,
    /// Bytes are not a stored type that this machine can read.
    Encoding = 8,
    /// A value does not fit in its conversion to or from external32.
    Value = 9,
    /// The operation is not defined on the type.
    Unsupported = 10,
    /// Two types do not hold the same sequence of basic types.
    Signature = 11,
    /// An attribute's callback failed.
    Callback = 12,
    /// Memory that the call needs was refused.
    Memory = 13,
    /// A bug in packjit.
    Internal = 14,
}

/// A failure whose message has been stored, so that only a code passes through the callers.
pub(crate) struct Failure(Status);

pub(crate) type Outcome<T> = Result<T, Failure>;

thread_local!(static LAST_ERROR: RefCell<CString> = RefCell::default());

/// Text for C, in which a zero byte cannot stand.
pub(crate) fn c_string(text: impl ToString) -> CString {
    CString::new(text.to_string().replace('\0', "\u{fffd}")).unwrap_or_default()
}

impl Failure {
    #[cold]
    pub fn new(status: Status, message: impl Display) -> Failure {
        // A thread that is ending may have lost its slot already.
        let _ = LAST_ERROR.try_with(|last| last.replace(c_string(message)));
        Failure(status)
    }

    #[cold]
    pub fn null(name: &str) -> Failure {
        Failure::new(Status::Null, format_args!("{name} is null"))
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Failure {
        use Error::*;
        let status = match error.cause() {
            Notation(_) => Status::Syntax,
            Overflow { .. } => Status::Overflow,
            TooDeep => Status::TooDeep,
            PackedTooShort { .. } | OutsideBuffer { .. } => Status::Buffer,
            RangePastEnd { .. } | BackwardRange { .. } | InsideElement { .. } | IndexOutOfRange { .. } => {
                Status::Range
            }
            BadEncoding { .. } | EncodingVersion { .. } | ForeignFormat { .. } => Status::Encoding,
            ValueDoesNotFit { .. } => Status::Value,
            NoExternal32 | MixedElements { .. } | UndefinedReduction { .. } | NoArithmetic { .. } => {
                Status::Unsupported
            }
            UnequalElementCounts { .. } | SignaturesDiffer { .. } => Status::Signature,
            OutOfMemory { .. } => Status::Memory,
            EnginesDiffer { .. } => Status::Internal,
            _ => Status::Argument,
        };
        Failure::new(status, error)
    }
}

impl From<guest::OutOfMemory> for Failure {
    #[cold]
    fn from(lack: guest::OutOfMemory) -> Failure {
        Error::from(lack).into()
    }
}

/// The body of every function that can fail. No panic leaves it.
#[inline(always)]
pub(crate) fn guard(body: impl FnOnce() -> Outcome<()>) -> c_int {
    let panicked =
        |_| Err(Failure::new(Status::Internal, "packjit panicked, and said why on standard error"));
    match catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked) {
        Ok(()) => Status::None as c_int,
        Err(Failure(status)) => status as c_int,
    }
}

/// The message of this thread's last failure, or "". It is valid until the thread's next failure.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_last_error() -> *const c_char {
    LAST_ERROR.try_with(|last| last.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// The version of the library, such as "0.1.0".
#[unsafe(no_mangle)]
pub extern "C" fn packjit_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
