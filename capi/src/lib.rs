//! The C library. cbindgen makes its header from these modules, so their comments speak to C programmers.

#![allow(clippy::missing_safety_doc, reason = "the header states the contract once, in cbindgen.toml")]

pub mod attributes;
pub mod boundary;
pub mod constructors;
pub mod contents;
pub mod cursor;
pub mod formats;
pub mod indexed;
pub mod operations;
pub mod packer;
pub mod parts;
pub mod pieces;
pub mod queries;
pub mod reduce;
pub mod status;
pub mod types;
