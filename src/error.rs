//! Why a call failed.

use packjit_jit::guest::OutOfMemory;

use crate::{Predefined, Reduction};

/// The result of a call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. A call that fails has written nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what its fields mean")]
pub enum Error {
    /// A count, length, size or rank is negative or otherwise too small.
    #[error("{argument} must be at least {least}, but is {value}")]
    TooSmall { argument: &'static str, value: i64, least: i64 },

    /// Two lists that describe the same blocks or dimensions differ in length.
    #[error("`{first}` and `{second}` must be equally long, but have {first_len} and {second_len} entries")]
    UnequalLists { first: &'static str, first_len: usize, second: &'static str, second_len: usize },

    /// An order or a distribution was given as a number that stands for none.
    #[error("{value} is not a valid value for `{argument}`")]
    UnknownKeyword { argument: &'static str, value: i64 },

    /// A subarray reaches past the end of its array. Dimensions count from 0.
    #[error(
        "the subarray does not fit in dimension {dimension}: start {start} plus subsize {subsize} exceeds size {size}"
    )]
    SubarrayDoesNotFit { dimension: usize, start: i64, subsize: i64, size: i64 },

    /// One block for each process does not cover a dimension of a darray. Dimensions count from 0.
    #[error(
        "the darray does not fit in dimension {dimension}: {processes} blocks of {block} do not cover size {size}"
    )]
    DarrayDoesNotFit { dimension: usize, processes: i64, block: i64, size: i64 },

    /// The process grid of a darray does not hold as many processes as its group.
    #[error("the entries of `processes` must multiply to the group's size, {size}")]
    WrongProcessGrid { size: i64 },

    /// The rank of a darray is not in its group.
    #[error("rank {rank} is not in a group of {size} processes")]
    RankOutOfRange { rank: i64, size: i64 },

    /// A size, bound or offset does not fit in a signed 64-bit integer.
    #[error("{quantity} overflows 64 bits")]
    Overflow { quantity: &'static str },

    /// Constructors nest deeper than [`MAX_NESTING`](crate::limits::MAX_NESTING).
    #[error("the type nests more than {} levels deep", crate::limits::MAX_NESTING)]
    TooDeep,

    /// Bytes are not an encoded datatype, or no longer one.
    #[error("the bytes are not an encoded datatype: {fault}")]
    BadEncoding { fault: &'static str },

    /// A datatype was encoded in another version of the stored format.
    #[error(
        "the datatype is encoded in version {found} of the format, but this library reads version {supported}"
    )]
    EncodingVersion { found: u8, supported: u8 },

    /// A datatype was encoded on a platform where one of its elements has another size or format.
    #[error("`{predefined}` is {there} where the datatype was encoded, but {here} here")]
    ForeignFormat { predefined: Predefined, there: Box<str>, here: Box<str> },

    /// The packed buffer is shorter than the message.
    #[error("the message takes {needed} packed bytes, but the packed buffer has {len}")]
    PackedTooShort { needed: usize, len: usize },

    /// The items reach outside the slice that should hold them. Bytes count from its start.
    #[error("the items span bytes {from}..{to}, but the buffer has bytes 0..{len}")]
    OutsideBuffer { from: i64, to: i64, len: usize },

    /// A range ends past the end of the packed stream.
    #[error("{len} bytes at offset {offset} reach past the end of the packed stream, at {size}")]
    RangePastEnd { offset: usize, len: usize, size: usize },

    /// A range ends before it starts.
    #[error("the range starts at {start}, but ends at {end}")]
    BackwardRange { start: usize, end: usize },

    /// A range of external32 or of typed pieces starts inside an element.
    #[error("offset {offset} of the stream is inside an element")]
    InsideElement { offset: usize },

    /// Mutable slices were asked of items that are not [proved disjoint](crate::Packer::is_disjoint).
    #[error("{count} items may name a byte twice, so they cannot be lent as mutable slices")]
    MayOverlap { count: usize },

    /// The two sides of a copy do not hold equally many basic elements.
    #[error("the source has {source_count} elements, but the destination has {destination_count}")]
    UnequalElementCounts { source_count: usize, destination_count: usize },

    /// The two sides of a copy hold different basic types. Elements count from 0.
    #[error("element {element} is `{from}` in the source, but `{to}` in the destination")]
    SignaturesDiffer { element: usize, from: Predefined, to: Predefined },

    /// A [selection](crate::TypedPacker::selecting) could reach padding or part of an element.
    #[error("a selection must be built from the element's datatype alone, at multiples of its extent")]
    NotWholeElements,

    /// A message holds more items than the slice that a [`SlicePacker`](crate::SlicePacker) should fill.
    #[error("the message holds {items} items, but the slice has room for {len}")]
    SliceTooShort { items: usize, len: usize },

    /// A derived datatype does not match its Rust type, as when an enum has two `repr`s.
    #[error(
        "the datatype derived for `{rust_type}` does not match its size of {size} bytes: check its `repr`"
    )]
    WrongRustLayout { rust_type: &'static str, size: usize },

    /// An array has other lengths or strides than the one that its packer was made for.
    #[error("the array has {found}, but the packer is for {committed}")]
    WrongArrayShape { found: Box<str>, committed: Box<str> },

    /// A value cannot be represented on the other side of a conversion to or from external32.
    #[error("the value at offset {offset} of the external32 stream is too large to be converted")]
    ValueDoesNotFit { offset: usize },

    /// The platform's `long double` is neither x87 nor binary128.
    #[error("`long_double` has no external32 conversion on this platform")]
    NoExternal32,

    /// A reduction was asked of a type that is built from more than one predefined type.
    #[error("`{reduction}` needs a type whose elements are all of one predefined type")]
    MixedElements { reduction: Reduction },

    /// MPI does not define a reduction on a predefined type.
    #[error("MPI does not define `{reduction}` on `{predefined}`")]
    UndefinedReduction { reduction: Reduction, predefined: Predefined },

    /// A reduction was asked of floats that are neither single nor double precision.
    #[error("there is no arithmetic on `{predefined}`: only on floats of 4 and 8 bytes")]
    NoArithmetic { predefined: Predefined },

    /// Memory that the call needs was refused.
    #[error("out of memory: {bytes} more bytes were needed")]
    OutOfMemory { bytes: usize },

    /// With [`Options::verify`](crate::Options::verify), the two engines disagreed. That is a bug in packjit.
    #[error("compiled code and the interpreter differ at byte {byte} of the message")]
    EnginesDiffer { byte: usize },

    /// An index of an indexed call names no item.
    #[error("index {index}, at position {position} of the list, is not among the {items} items")]
    IndexOutOfRange { index: i128, position: usize, items: usize },

    /// A number of threads or of parts is 0, or more than [`MAX_THREADS`](crate::limits::MAX_THREADS).
    #[error("there must be from 1 to {} threads or parts, not {size}", crate::limits::MAX_THREADS)]
    BadTeamSize { size: usize },

    /// A list of indices was given to a packer that has its own [selection](crate::TypedPacker::selecting).
    #[error("this needs a packer for every element of a slice, not one for a selection")]
    HasSelection,

    /// A packed message ends inside an item.
    #[error("the {len} packed bytes are not a whole number of items of {item_size} bytes")]
    NotWholeItems { len: usize, item_size: usize },

    /// One of the environment variables that [`Options`](crate::Options) lists has an unknown value.
    #[error("{variable} is {value:?}, but must be one of: {}", allowed.join(", "))]
    BadEnvironment { variable: &'static str, value: Box<str>, allowed: &'static [&'static str] },

    /// Text does not describe a valid datatype.
    #[error(transparent)]
    Notation(Box<NotationError>),
}

impl Error {
    /// The constructor's own error if this one only adds a place in the notation, and otherwise `self`.
    pub fn cause(&self) -> &Error {
        match self {
            Error::Notation(located) => located.refusal.as_ref().unwrap_or(self),
            _ => self,
        }
    }
}

impl From<OutOfMemory> for Error {
    fn from(OutOfMemory { bytes }: OutOfMemory) -> Self {
        Error::OutOfMemory { bytes }
    }
}

impl From<Error> for std::io::Error {
    fn from(error: Error) -> Self {
        Self::other(error)
    }
}

/// What is wrong with some notation, and where. It prints as a message, the line, and a caret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}, column {column}: {message}\n  {before}{after}\n  {:>width$}", "^", width = before.chars().count() + 1)]
pub struct NotationError {
    pub(crate) line: usize,
    pub(crate) column: usize,
    pub(crate) message: String,
    pub(crate) before: String,
    pub(crate) after: String,
    /// The constructor's error, if the text is well formed but its arguments were refused.
    pub(crate) refusal: Option<Error>,
}

impl NotationError {
    /// The line, counting from 1.
    pub fn line(&self) -> usize {
        self.line
    }

    /// The character within the line, counting from 1.
    pub fn column(&self) -> usize {
        self.column
    }

    /// What is wrong, without the place.
    pub fn message(&self) -> &str {
        &self.message
    }
}

/// Refuses a `value` below `least`.
#[inline]
pub(crate) fn at_least(least: i64, argument: &'static str, value: i64) -> Result<()> {
    if value < least { Err(Error::TooSmall { argument, value, least }) } else { Ok(()) }
}

/// Turns the outcome of checked arithmetic on `quantity` into an error.
#[inline]
pub(crate) fn fits<T>(quantity: &'static str, outcome: Option<T>) -> Result<T> {
    match outcome {
        Some(value) => Ok(value),
        None => Err(Error::Overflow { quantity }),
    }
}
