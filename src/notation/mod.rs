//! The text form of a datatype.

mod error;
mod parse;
mod print;
mod scanner;

pub use error::NotationError;
