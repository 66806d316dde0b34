//! The requests whose messages are staged, from when they are posted until they complete or are freed.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use packjit_mpi_host::{Error, Handle, Host};

use crate::staged::Staged;

/// Room for an `MPI_Status` of any ABI.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct Status(pub [c_int; 8]);

impl Status {
    /// The program's own statuses, or `spare` if it has asked to ignore them.
    #[inline]
    pub fn or_spare(host: &Host, statuses: *mut c_int, spare: *mut Status) -> *mut c_int {
        if statuses as usize == host.constants.status_ignore { spare.cast() } else { statuses }
    }
}

pub struct Tracked {
    pub staged: Staged,
    pub is_persistent: bool,
    /// Whether the host may still use the staging buffer. Once a receive is delivered the program may change
    /// the data, so it is never delivered twice.
    pub is_under_way: bool,
}

impl Tracked {
    /// # Safety
    /// As for [`Staged::finish`].
    unsafe fn finish(&mut self, code: c_int, status: *const c_int) {
        if std::mem::take(&mut self.is_under_way) {
            // SAFETY: passed on to the caller.
            unsafe { self.staged.finish(code, status) };
        }
    }
}

#[derive(Default)]
struct Requests {
    live: HashMap<Handle, Tracked>,
    /// Freed by the program while under way. The layer keeps the host's request, to see it complete.
    orphans: Vec<(Handle, Tracked)>,
}

/// These spare the calls that have nothing to do with staging a lock.
static ANY_LIVE: AtomicBool = AtomicBool::new(false);
static ANY_ORPHANS: AtomicBool = AtomicBool::new(false);

/// Never held across a call to the host, whose callbacks may call back in.
fn requests() -> MutexGuard<'static, Requests> {
    static REQUESTS: LazyLock<Mutex<Requests>> = LazyLock::new(Mutex::default);
    REQUESTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sends that are already complete may share a handle, so a newcomer replaces whatever had it.
pub fn track(handle: Handle, tracked: Tracked) {
    let mut requests = requests();
    let replaced = requests.live.insert(handle, tracked);
    ANY_LIVE.store(true, Release);
    drop(requests);
    drop(replaced);
}

/// The staged ones among the requests of one call. They are out of the table while the call runs, because
/// another thread can be given a handle as soon as the host has freed it.
pub struct Taken {
    host: &'static Host,
    array: *const Handle,
    /// Each with its index and the handle that it had, in the order of the indices.
    pub requests: Vec<(usize, Handle, Tracked)>,
}

impl Taken {
    /// `None` if no request is staged.
    ///
    /// # Safety
    /// `array` is null, or holds `count` requests for as long as the result lives.
    #[inline]
    pub unsafe fn from(host: &'static Host, array: *const Handle, count: c_int) -> Option<Taken> {
        if !ANY_LIVE.load(Acquire) || array.is_null() {
            return None;
        }
        let mut table = requests();
        let take = |index| {
            // SAFETY: the index is below `count`.
            let handle = unsafe { host.abi.load(array, index) };
            Some((index, handle, table.live.remove(&handle)?))
        };
        let requests: Vec<_> = (0..count.max(0) as usize).filter_map(take).collect();
        ANY_LIVE.store(!table.live.is_empty(), Release);
        (!requests.is_empty()).then(|| Taken { host, array, requests })
    }

    /// Ends the request at `index`, if it is staged.
    ///
    /// # Safety
    /// As for [`Staged::finish`].
    pub unsafe fn finish(&mut self, index: usize, code: c_int, status: *const c_int) {
        if let Ok(at) = self.requests.binary_search_by_key(&index, |request| request.0) {
            // SAFETY: passed on to the caller.
            unsafe { self.requests[at].2.finish(code, status) };
        }
    }
}

impl Drop for Taken {
    /// Puts back those that the host has not freed, under the handles that they now have.
    fn drop(&mut self) {
        for (index, _, mut tracked) in self.requests.drain(..) {
            // SAFETY: `from` read the same index, and the array is still there.
            let handle = unsafe { self.host.abi.load(self.array, index) };
            if handle != self.host.constants.request_null {
                track(handle, tracked);
            } else if tracked.is_under_way {
                // When one request fails, Open MPI frees all that have failed and reports only the one.
                tracked.staged.salvage();
            }
        }
    }
}

/// Takes over a request that the program has freed while it was under way.
pub fn adopt(handle: Handle, tracked: Tracked) {
    let mut requests = requests();
    requests.orphans.push((handle, tracked));
    ANY_ORPHANS.store(true, Release);
}

fn take_orphans() -> Vec<(Handle, Tracked)> {
    let mut requests = requests();
    ANY_ORPHANS.store(false, Release);
    std::mem::take(&mut requests.orphans)
}

/// Delivers the freed receives that have completed. Any call may be how the program learns of that.
#[inline]
pub fn settle() {
    if ANY_ORPHANS.load(Acquire) {
        test_orphans();
    }
}

#[cold]
fn test_orphans() {
    let Ok(host) = Host::find() else { return };
    for (mut handle, mut tracked) in take_orphans() {
        let (mut done, mut status) = (0, Status::default());
        // SAFETY: the request is ours alone, and the status is the one that it fills.
        unsafe {
            let code = match host.functions.Test(&mut handle, &mut done, status.0.as_mut_ptr()) {
                Ok(()) if done == 0 => {
                    adopt(handle, tracked);
                    continue;
                }
                Err(Error::Failed { code, .. }) => code,
                _ => 0,
            };
            tracked.finish(code, status.0.as_ptr());
            if tracked.is_persistent && handle != host.constants.request_null {
                _ = host.functions.Request_free(&mut handle);
            }
        }
    }
}

/// Runs `MPI_Finalize`, which finishes the freed requests that are still under way.
pub fn finalize(host: &Host, finalize: impl FnOnce() -> c_int) -> c_int {
    settle();
    let mut orphans = take_orphans();
    for (handle, _) in &mut orphans {
        // SAFETY: the request is ours alone, and its staging buffer outlives `finalize`.
        _ = unsafe { host.functions.Request_free(handle) };
    }
    let code = finalize();
    for (_, mut tracked) in orphans {
        tracked.staged.salvage();
    }
    code
}
