//! The text form of a datatype.

mod characters;
mod locate;
mod parse;
mod print;
mod scanner;
mod suggest;
