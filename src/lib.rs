//! Packs and unpacks MPI-style derived datatypes with code generated for each type.
//!
//! A [`Datatype`] says where elements lie in memory: a column of a matrix, a face of a grid, some
//! fields of a struct. [`commit`](Datatype::commit) compiles it to native code, and gives a [`Packer`]
//! that moves those elements to and from a contiguous buffer. No MPI is needed.
//!
//! ```
//! use packjit::{Datatype, Order};
//!
//! let grid = [[1, 2, 3], [4, 5, 6], [7, 8, 9]];
//! let corner = Datatype::subarray(&[3, 3], &[2, 2], &[1, 1], Order::C, &Datatype::INT)?.commit()?;
//!
//! let mut packed = [0; 4];
//! corner.pack(&grid, 1, &mut packed)?;
//! assert_eq!(packed, [5, 6, 8, 9]);
//! # Ok::<(), packjit::Error>(())
//! ```
//!
//! Every call checks its whole access first, so one that fails has written nothing. The bytes between
//! the elements are never written.
//!
//! | To | Use |
//! |---|---|
//! | Describe a layout | The constructors of [`Datatype`], or [`Datatype::parse`] |
//! | Move a whole message | [`Packer::pack`], [`Packer::unpack`] |
//! | Move part of one | [`Packer::pack_range`], [`Packer::reader`], [`Packer::writer`] |
//! | Find where the bytes lie | [`Packer::pieces`], [`Packer::io_slices`], [`Packer::typed_pieces`] |
//! | Copy without packing | [`Packer::copy`], [`Packer::copy_within`], [`Packer::copy_to`] |
//! | Convert or reduce on the way | [`Packer::pack_external`], [`Packer::accumulate`] |
//! | Pack Rust structs and arrays | [`Pack`](trait@Pack), [`SlicePacker`], [`TypedPacker`] |
//! | Send a type to another process | [`Datatype::encode`], [`Datatype::decode`] |
//! | Choose or inspect the engine | [`Options`], [`Packer::engine`], [`Packer::dump`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` (default) | The `packjit` command. A library has no use for it: set `default-features = false` |
//! | `derive` | `#[derive(Pack, Unpack)]` |
//! | `ndarray` | `ArrayPacker` and `Datatype::of_array`, for ndarray 0.17 |
//! | `num-complex` | [`Pack`](trait@Pack) and [`Unpack`](trait@Unpack) for `Complex` |

#![warn(missing_debug_implementations, clippy::missing_errors_doc, clippy::missing_panics_doc)]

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
pub use error::{Error, NotationError, Result};
pub use packer::{
    Cursor, Destination, Options, Packer, Part, Parts, Piece, Pieces, Reader, Routine, Source, TypedPiece,
    TypedPieces, Writer,
};
#[cfg(feature = "derive")]
pub use packjit_derive::{Pack, Unpack};
pub use packjit_jit::{Architecture, CpuLevel, Engine, Fallback, Index, Mode, Reduction, Stage};
#[cfg(feature = "ndarray")]
pub use typed::ArrayPacker;
pub use typed::{__discriminant, __fields, Collection, Pack, SlicePacker, TypedPacker, Unpack};

#[cfg(all(doctest, feature = "derive", feature = "ndarray"))]
#[doc = include_str!("../docs/rust.md")]
struct Guide;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
