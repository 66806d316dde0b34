//! How a program is asked to run, and how it turns out to.

use std::any::Any;

use crate::compile::{CompileError, Stage};
use crate::cpu::{Caches, CpuLevel};

/// When code is generated.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Mode {
    /// Packing and unpacking one item at commit, and every other routine and size of message on first use.
    #[default]
    Compile,
    /// Once the time spent interpreting the layout, in all its packers, would have paid for it.
    Lazy,
    /// Never.
    Interpret,
}

/// How a [`Program`](crate::Program) runs.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// When code is generated.
    pub mode: Mode,
    /// The highest level that may be used, if the processor has it.
    pub level: CpuLevel,
    /// How many threads share a large message: at least 1.
    pub threads: u32,
    /// The caches that plans are made for.
    pub caches: Caches,
    /// Which of the planner's candidates is taken, counted from the cheapest.
    pub rank: usize,
    /// The stages that are printed on standard error when a routine is first needed.
    pub dump: &'static [Stage],
    /// Makes the compiler panic, to test the fallback.
    pub sabotage: bool,
}

/// What moves the data.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Engine {
    /// Generated code, for this level of processor.
    #[strum(to_string = "compiled for {0}")]
    Compiled(CpuLevel),
    /// The interpreter, for this reason.
    #[strum(to_string = "interpreted, because {0}")]
    Interpreter(Fallback),
}

impl Engine {
    /// Whether it is generated code.
    pub fn is_compiled(&self) -> bool {
        matches!(self, Self::Compiled(_))
    }
}

/// Why the interpreter runs.
#[derive(Clone, Debug, PartialEq, Eq, strum::Display)]
#[non_exhaustive]
pub enum Fallback {
    /// [`Mode::Interpret`] was chosen.
    #[strum(to_string = "that was asked for")]
    Requested,
    /// [`Mode::Lazy`] was chosen, and the layout has not been used enough.
    #[strum(to_string = "compiling would not have paid yet")]
    NotYetPaid,
    /// The processor is neither x86-64 nor aarch64.
    #[strum(to_string = "there is no code generator for this processor")]
    UnknownCpu,
    /// The system refused executable memory, with this message.
    #[strum(to_string = "executable memory was refused: {0}")]
    NoExecutableMemory(String),
    /// The compiler failed, with this message.
    #[strum(to_string = "the compiler failed: {0}")]
    CompilerFailed(String),
    /// There was too little memory to compile.
    #[strum(to_string = "there was too little memory to compile")]
    OutOfMemory,
}

impl Fallback {
    pub(super) fn from_error(error: CompileError) -> Self {
        match error {
            CompileError::Memory(error) => Self::NoExecutableMemory(error.to_string()),
            CompileError::Cranelift(error) => Self::CompilerFailed(format!("{error:?}")),
        }
    }

    pub(super) fn from_panic(panic: Box<dyn Any + Send>) -> Self {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Self::CompilerFailed(message.unwrap_or("it panicked").to_owned())
    }
}
