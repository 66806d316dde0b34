//! Running out of memory without ending the process.
//!
//! Rust's collections abort when they cannot grow. Whatever grows with the user's lists is therefore
//! grown with [`MakeRoom`], [`push`] or [`collect`], which unwind to the nearest [`catching`] instead.
//! No panic hook runs. Outside [`catching`] they abort as the collections do.
//!
//! Boxes, `Arc`s and other libraries cannot fail in that way. For them, some memory is kept in hand:
//! they are announced with [`will_allocate`], and each mebibyte we check that there is plenty left.

use std::alloc::{Layout, handle_alloc_error};
use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hash};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::pages::{map, unmap};

const BYTES_BETWEEN_CHECKS: usize = 1 << 20;
/// Several times the bytes between checks, since allocators round up and take memory in large steps.
const BYTES_IN_HAND: usize = 8 << 20;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
    static BYTES_SINCE_CHECK: Cell<usize> = const { Cell::new(0) };
}

/// Memory was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OutOfMemory {
    /// How much was asked for.
    pub bytes: usize,
}

/// Runs `work`, and abandons it if a function of this module finds no memory. Panics pass through.
#[inline]
pub fn catching<T>(work: impl FnOnce() -> T) -> Result<T, OutOfMemory> {
    super::with_flag(&IS_CATCHING, || catch_unwind(AssertUnwindSafe(work)))
        .map_err(|payload| *payload.downcast().unwrap_or_else(|panic| resume_unwind(panic)))
}

impl OutOfMemory {
    /// Unwinds to the nearest [`catching`], or aborts if there is none.
    #[cold]
    pub fn raise(self) -> ! {
        if can_unwind() {
            resume_unwind(Box::new(self));
        }
        handle_alloc_error(Layout::array::<u8>(self.bytes).unwrap_or(Layout::new::<u8>()))
    }
}

fn can_unwind() -> bool {
    cfg!(panic = "unwind") && IS_CATCHING.get()
}

/// Announces about `bytes` of allocations that cannot fail gracefully, and fails now if they might.
#[inline]
pub fn will_allocate(bytes: usize) {
    keep_memory_in_hand(bytes, bytes);
}

/// Counts `bytes` towards the next check. Of those, `pending` are yet to be allocated.
#[inline]
fn keep_memory_in_hand(bytes: usize, pending: usize) {
    BYTES_SINCE_CHECK.set(BYTES_SINCE_CHECK.get().saturating_add(bytes));
    if BYTES_SINCE_CHECK.get() >= BYTES_BETWEEN_CHECKS && can_unwind() {
        // Asks the kernel, as a request this large would change how the allocator serves the caller.
        let bytes = pending.saturating_add(BYTES_IN_HAND);
        let pages = map(bytes).unwrap_or_else(|_| OutOfMemory { bytes }.raise());
        // SAFETY: nothing else knows of these pages.
        unsafe { unmap(pages) };
        BYTES_SINCE_CHECK.set(0);
    }
}

/// A collection that can grow without aborting.
pub trait MakeRoom {
    /// Sees to it that `more` entries can be added without allocating.
    fn make_room(&mut self, more: usize);
}

macro_rules! make_room {
    ($([$($generics:tt)*] $collection:ty, of $entry:ty;)*) => {$(
        impl<$($generics)*> MakeRoom for $collection {
            #[inline]
            fn make_room(&mut self, more: usize) {
                if self.capacity() - self.len() < more {
                    let bytes = self.len().saturating_add(more).saturating_mul(size_of::<$entry>());
                    grown(bytes, self.try_reserve(more).is_ok());
                }
            }
        }
    )*};
}

make_room! {
    [] String, of u8;
    [T] Vec<T>, of T;
    [T: Eq + Hash, S: BuildHasher] HashSet<T, S>, of T;
    [K: Eq + Hash, V, S: BuildHasher] HashMap<K, V, S>, of (K, V);
}

fn grown(bytes: usize, succeeded: bool) {
    if succeeded { keep_memory_in_hand(bytes, 0) } else { OutOfMemory { bytes }.raise() }
}

/// `Vec::with_capacity`, without aborting.
#[inline]
pub fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let mut list = Vec::new();
    list.make_room(capacity);
    list
}

/// `Vec::push`, without aborting.
#[inline]
pub fn push<T>(list: &mut Vec<T>, entry: T) {
    list.make_room(1);
    list.push(entry);
}

/// `Vec::extend`, without aborting.
#[inline]
pub fn extend<T>(list: &mut Vec<T>, entries: impl IntoIterator<Item = T>) {
    let entries = entries.into_iter();
    let (fewest, most) = entries.size_hint();
    list.make_room(fewest);
    if most == Some(fewest) { list.extend(entries) } else { entries.for_each(|entry| push(list, entry)) }
}

/// `Iterator::collect`, without aborting.
#[inline]
pub fn collect<T>(entries: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut list = Vec::new();
    extend(&mut list, entries);
    list
}

/// Collects until the first error, without aborting.
#[inline]
pub fn try_collect<T, E>(entries: impl ExactSizeIterator<Item = Result<T, E>>) -> Result<Vec<T>, E> {
    let mut list = with_capacity(entries.len());
    for entry in entries {
        list.push(entry?);
    }
    Ok(list)
}

/// `HashSet::insert`, without aborting.
#[inline]
pub fn insert<T: Eq + Hash>(set: &mut HashSet<T, impl BuildHasher>, entry: T) -> bool {
    set.make_room(1);
    set.insert(entry)
}

/// `ToString::to_string`, without aborting. An error from `value` is taken for a lack of memory too.
pub fn to_string(value: impl std::fmt::Display) -> String {
    struct Text(String);
    impl std::fmt::Write for Text {
        fn write_str(&mut self, more: &str) -> std::fmt::Result {
            self.0.make_room(more.len());
            self.0.write_str(more)
        }
    }
    let mut text = Text(String::new());
    match std::fmt::write(&mut text, format_args!("{value}")) {
        Ok(()) => text.0,
        Err(_) => OutOfMemory { bytes: BYTES_IN_HAND }.raise(),
    }
}
