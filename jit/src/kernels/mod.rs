//! Loops in Rust that generated code calls, for what Cranelift cannot express.

pub(crate) mod elements;
pub(crate) mod x87;
