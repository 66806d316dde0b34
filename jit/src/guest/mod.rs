//! What it takes to live inside someone else's process.
//!
//! The caller may be on a fibre with 32 KiB of stack, may trap on floating-point exceptions, may have
//! a cap on its memory, and may fork or unload us at any time. Every crate of packjit meets those
//! cases with the tools here:
//!
//! | To | Use |
//! |---|---|
//! | Recurse over a type, or compile | [`on_own_stack`] |
//! | Make anything that grows with the user's lists | [`memory`] |
//! | Share state between threads | [`Lock`] and [`Memo`], never the standard library's locks and cells |
//! | Compute with floats, or call a library that does | [`holding_float_exceptions`] |

mod floats;
mod fork;
mod loading;
pub mod memory;
pub(crate) mod pages;
mod stack;
mod sync;

use std::cell::Cell;
use std::thread::LocalKey;

pub use floats::holding_float_exceptions;
pub use fork::holding_off_fork;
pub(crate) use loading::stay_loaded;
pub use memory::OutOfMemory;
pub use stack::on_own_stack;
pub use sync::{Lock, Memo};

/// Runs `work` with one of this thread's flags set, and puts the flag back even if `work` unwinds.
#[inline]
fn with_flag<T>(flag: &'static LocalKey<Cell<bool>>, work: impl FnOnce() -> T) -> T {
    let _restore = scopeguard::guard(flag.replace(true), |before| flag.set(before));
    work()
}
