//! The engine behind [packjit](https://docs.rs/packjit): loop descriptions, their interpreter and
//! their compiler. It knows nothing of MPI types, and checks no buffer: it trusts the addresses that it is given.
//!
//! A [`Layout`] is built, normalised, and given to a [`Program`], which plans it, lowers it to machine code and
//! runs it. `docs/architecture.md` follows one type through these stages, and has a glossary.
//! Programs use the `packjit` crate instead of this one.

#[cfg(target_endian = "big")]
compile_error!("packjit converts to external32 by swapping bytes, so it needs a little-endian processor");

mod compile;
mod cpu;
mod description;
pub mod guest;
mod interpreter;
mod kernels;
mod lower;
mod normalise;
mod operation;
mod plan;
mod program;

pub use compile::Stage;
pub use cpu::{Architecture, Caches, Cpu, CpuLevel};
pub use description::{Element, Layout, Number, Run, Runs};
pub use operation::{Operation, Reduction};
pub use plan::Routine;
pub use program::{Direct, Engine, Failure, Fallback, Index, Mode, Program, Settings, compiling_nanoseconds};
