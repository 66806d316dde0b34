//! Precompiled loops that generated code calls, where code for one type would gain nothing or grow too large.

pub(crate) mod elements;
pub(crate) mod fragments;
pub(crate) mod members;
pub(crate) mod x87;

/// A generated function. It makes `count` trips from `first` on, if its plan leaves them to the caller, and
/// returns 0, so that a C function can end by jumping to it.
pub(crate) type Entry = unsafe extern "C" fn(to: usize, from: usize, count: usize, first: usize) -> i32;
