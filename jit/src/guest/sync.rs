//! A lock and a once-cell that a child of `fork` never finds taken.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::holding_off_fork;

/// A mutex that is never held while another thread forks.
#[derive(Debug, Default)]
pub struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    /// A lock around `value`.
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    /// Runs `work` on the value. It must not wait for the caller's code, as `fork` waits for it.
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        holding_off_fork(|| work(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner)))
    }
}

/// A value that is worked out on first use. Threads that race each work it out, and one result is kept.
#[derive(Debug)]
pub struct Memo<T>(OnceLock<T>);

impl<T> Memo<T> {
    /// An empty memo.
    pub const fn new() -> Self {
        Self(OnceLock::new())
    }

    /// The value, if it has been worked out.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// The value, from `make` if there is none yet.
    #[inline]
    pub fn get_or_init(&self, make: impl FnOnce() -> T) -> &T {
        self.get().unwrap_or_else(|| self.keep(make()))
    }

    /// The value, from `make` if there is none yet. After an error the next call tries again.
    #[inline]
    pub fn get_or_try_init<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        self.get().map_or_else(|| Ok(self.keep(make()?)), Ok)
    }

    #[cold]
    fn keep(&self, value: T) -> &T {
        holding_off_fork(|| self.0.get_or_init(|| value))
    }
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self::new()
    }
}
