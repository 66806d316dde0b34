//! Packs and unpacks MPI-style derived datatypes with code generated for each type.

mod datatype;
mod encoding;
mod error;
pub mod limits;
mod notation;
mod packer;
mod signature;
mod translate;
mod typed;

pub use datatype::{
    Constructor, Contents, Datatype, Distribution, Float, Order, Predefined, ReductionClass, Scalar,
};
pub use error::{Error, Result};
pub use notation::NotationError;
pub use packer::{
    Cursor, Destination, Options, Packer, Piece, Pieces, Reader, Routine, Source, TypedPiece, TypedPieces,
    Writer,
};
#[cfg(feature = "derive")]
pub use packjit_derive::{Pack, Unpack};
pub use packjit_jit::{Architecture, CpuLevel, Engine, Fallback, Mode, Reduction, Stage};
#[cfg(feature = "ndarray")]
pub use typed::ArrayPacker;
pub use typed::{__fields, Collection, Pack, SlicePacker, TypedPacker, Unpack};
