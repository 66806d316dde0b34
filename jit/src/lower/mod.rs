//! Turns the steps of a plan into instructions.
//!
//! Loops and addressing are lowered once, in [`steps`], to the few operations of a [`Machine`]. There are two
//! machines. [`clif`] emits Cranelift IR, and takes any step on any processor. [`x86`] encodes the *leaves*:
//! single nests whose blocks need what Cranelift lacks, which is vectors of over 16 bytes, masks, prefetches
//! and streaming stores.

pub(crate) mod clif;
mod steps;
pub(crate) mod x86;

use crate::plan::{Block, Callee, List, Sides, Symbol};

/// An integer register, which can be assigned to again and again.
type Variable = usize;
type Label = usize;

#[derive(Clone, Copy)]
enum Operand {
    Constant(i64),
    Variable(Variable),
    Address(Symbol),
}

#[derive(Clone, Copy)]
enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    And,
    ShiftRight,
}

/// How an unsigned number compares with an operand.
#[derive(Clone, Copy)]
enum Condition {
    Below,
    AtLeast,
    Equal,
    NotEqual,
    SharesNoBit,
    SharesABit,
}

/// What the places of a block count from.
#[derive(Clone, Copy)]
struct Bases {
    sides: Sides<Variable>,
    /// The list that it may read, and the address of the current row.
    list: Option<(List, Variable)>,
}

trait Machine {
    /// The destination, the source, the number of trips given, and the first of them.
    fn arguments(&self) -> [Variable; 4];
    fn variable(&mut self, value: Operand) -> Variable;
    fn release(&mut self, variable: Variable);
    /// A variable that keeps its value only until the next block.
    fn scratch(&mut self) -> Variable;

    fn set(&mut self, variable: Variable, value: Operand);
    fn compute(&mut self, variable: Variable, arithmetic: Arithmetic, operand: Operand);
    /// Adds `factor * scale`.
    fn add_product(&mut self, variable: Variable, factor: Variable, scale: i64);
    /// Loads an unsigned number of `width` bytes.
    fn read(&mut self, variable: Variable, address: Variable, offset: i32, width: u8);

    fn label(&mut self) -> Label;
    /// `is_hot` marks the top of an innermost loop.
    fn place(&mut self, label: Label, is_hot: bool);
    fn jump(&mut self, label: Label);
    fn branch(&mut self, variable: Variable, condition: Condition, operand: Operand, label: Label);

    /// `streams` needs a destination that starts a cache line.
    fn block(&mut self, block: &Block, bases: Bases, prefetched: &Sides<Vec<i64>>, streams: bool);
    fn call(&mut self, callee: Callee, arguments: [Operand; 4]);
}
