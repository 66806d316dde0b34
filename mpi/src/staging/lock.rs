//! The lock around staging's tables, each of which is held for a few nanoseconds.
//!
//! A small message takes several such locks, and one that keeps `fork` out would cost more than packing it.
//! That is not needed, since a child of `fork` stages nothing.

use std::cell::UnsafeCell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

pub struct SpinLock<T> {
    is_held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: `with` lets one thread at a time reach the value.
unsafe impl<T: Send> Sync for SpinLock<T> {}

impl<T> SpinLock<T> {
    pub const fn new(value: T) -> SpinLock<T> {
        SpinLock { is_held: AtomicBool::new(false), value: UnsafeCell::new(value) }
    }

    /// Runs `work` on the value. It must not call the host.
    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        while self.is_held.swap(true, Acquire) {
            std::thread::yield_now();
        }
        let _release = scopeguard::guard((), |()| self.is_held.store(false, Release));
        // SAFETY: this thread holds the lock.
        work(unsafe { &mut *self.value.get() })
    }
}
