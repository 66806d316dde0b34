//! Packs and unpacks MPI-style derived datatypes with code generated for each type.

mod datatype;
mod encoding;
mod error;
pub mod limits;
mod notation;

pub use datatype::{
    Constructor, Contents, Datatype, Distribution, Float, Order, Predefined, ReductionClass, Scalar,
};
pub use error::{Error, Result};
pub use notation::NotationError;
