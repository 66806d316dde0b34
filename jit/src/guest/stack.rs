//! Stacks of our own, for work that needs more than a caller may have.
//!
//! Task runtimes give a fibre as little as 32 KiB, and nothing tells how much of it is left. So the
//! work always moves to one of these stacks, which are kept for the next call.

use std::cell::Cell;

use corosensei::stack::{DefaultStack, Stack};

use super::memory::{self, OutOfMemory};
use super::{Lock, pages, with_flag};

/// Enough for types that are nested to the limit. Only the pages that are touched take memory.
const STACK_BYTES: usize = 4 << 20;

static SPARE: Lock<Vec<DefaultStack>> = Lock::new(Vec::new());

thread_local!(static IS_ON_OWN_STACK: Cell<bool> = const { Cell::new(false) });

/// Runs `work` on a large stack, and within [`memory::catching`]. Calls may nest.
///
/// `work` must not call the caller's code, which may expect its own stack.
pub fn on_own_stack<T>(work: impl FnOnce() -> T) -> Result<T, OutOfMemory> {
    if IS_ON_OWN_STACK.get() {
        return memory::catching(work);
    }
    let mut stack = SPARE.with(Vec::pop).map_or_else(new_stack, Ok)?;
    let outcome = corosensei::on_stack(&mut stack, || with_flag(&IS_ON_OWN_STACK, || memory::catching(work)));
    SPARE.with(|spare| spare.push(stack));
    outcome
}

fn new_stack() -> Result<DefaultStack, OutOfMemory> {
    let stack = DefaultStack::new(STACK_BYTES).map_err(|_| OutOfMemory { bytes: STACK_BYTES })?;
    pages::avoid_huge_pages(stack.limit().get()..stack.base().get());
    Ok(stack)
}

pub(super) fn release_spares() {
    SPARE.with(std::mem::take);
}
