//! The text form of a datatype.

mod error;
mod parse;
mod print;
mod scanner;
mod suggest;

pub use error::NotationError;
