//! Keeps `fork` from copying a lock that another thread holds, which the child could never take.
//!
//! All locks are taken inside one gate. Any number of threads can be inside at once; `fork` waits
//! until they have left, and keeps it shut until the child exists.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

static GATE: RwLock<()> = RwLock::new(());

// Neither has a destructor, which would keep the library loaded for as long as the thread lives.
thread_local! {
    /// Whether this thread is inside the gate, or has shut it.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
    static SHUT: Cell<Option<ManuallyDrop<RwLockWriteGuard<'static, ()>>>> = const { Cell::new(None) };
}

/// Runs `work` while no other thread forks. Calls may nest. `work` must not wait for the caller's code.
pub fn holding_off_fork<T>(work: impl FnOnce() -> T) -> T {
    let _gate = (!is_inside()).then(|| {
        super::loading::keep_linked();
        GATE.read().unwrap_or_else(PoisonError::into_inner)
    });
    super::with_flag(&IS_INSIDE, work)
}

pub(super) fn is_inside() -> bool {
    IS_INSIDE.get()
}

pub(super) extern "C" fn before_fork() {
    // A signal handler may fork from inside the gate, and must not wait for its own thread.
    if !is_inside() {
        SHUT.set(Some(ManuallyDrop::new(GATE.write().unwrap_or_else(PoisonError::into_inner))));
        // The handlers of other libraries run on this thread too, and may call us.
        IS_INSIDE.set(true);
    }
}

pub(super) extern "C" fn after_fork() {
    if let Some(gate) = SHUT.take() {
        IS_INSIDE.set(false);
        drop(ManuallyDrop::into_inner(gate));
    }
}
