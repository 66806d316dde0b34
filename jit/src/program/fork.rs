//! Keeps `fork` from copying a lock that another thread holds, which the child could never take.

use std::cell::Cell;
use std::sync::{MutexGuard, Once, PoisonError, RwLock, RwLockWriteGuard};

use crate::compile::{Pool, lock_pool};

static GATE: RwLock<()> = RwLock::new(());

type Held = (RwLockWriteGuard<'static, ()>, MutexGuard<'static, Pool>);

thread_local!(static HELD: Cell<Option<Held>> = const { Cell::new(None) });

extern "C" fn before_fork() {
    let gate = GATE.write().unwrap_or_else(PoisonError::into_inner);
    let _ = HELD.try_with(|held| held.set(Some((gate, lock_pool()))));
}

extern "C" fn after_fork() {
    let _ = HELD.try_with(Cell::take);
}

/// Runs `work`, which may use the cache and the compiler, while no thread forks. It must not nest.
pub(super) fn holding_off<T>(work: impl FnOnce() -> T) -> T {
    static REGISTERED: Once = Once::new();
    REGISTERED.call_once(|| {
        // SAFETY: the handlers only take and release this crate's locks.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(after_fork)) };
    });
    let _gate = GATE.read().unwrap_or_else(PoisonError::into_inner);
    work()
}
