//! The threads that large messages are shared with.
//!
//! The caller takes parts as the workers do, and waits only for parts that a worker has begun. So a call ends
//! even if no worker ever wakes: when they are busy, when they could not be started, or in a child of `fork`.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

use crate::guest::{Lock, on_own_stack, stay_loaded};

/// A part is short, so the caller spins for about this long before it offers its core to others.
const SPINS_BEFORE_YIELDING: u32 = 2000;

/// A pool, the process whose threads it has, and how many. Pools are never freed.
type Known = (Option<&'static ThreadPool>, u32, u32);

static POOLS: Lock<Vec<Known>> = Lock::new(Vec::new());

/// One call. Workers may come upon it long after it has ended, and then find no part left.
struct Task {
    work: *const (dyn Fn(u32) + Sync),
    parts: u32,
    begun: AtomicU32,
    ended: AtomicU32,
}

// SAFETY: `work` is `Sync`, and is only called while `run` waits for that call.
unsafe impl Send for Task {}
// SAFETY: as above.
unsafe impl Sync for Task {}

impl Task {
    fn make(&self, part: u32) {
        // SAFETY: `run` does not return before every part has ended.
        unsafe { (*self.work)(part) };
        self.ended.fetch_add(1, Ordering::Release);
    }

    fn help(&self) {
        while let Some(part) =
            Some(self.begun.fetch_add(1, Ordering::Relaxed)).filter(|&part| part < self.parts)
        {
            self.make(part);
        }
    }
}

/// Calls `work` once for each part, on up to that many threads. It must not panic.
pub(super) fn run(parts: u32, work: &(dyn Fn(u32) + Sync)) {
    // SAFETY: only the lifetime changes, and `Task::make` says why it holds.
    let work = unsafe { std::mem::transmute::<&(dyn Fn(u32) + Sync), &'static (dyn Fn(u32) + Sync)>(work) };
    // The first part is always the caller's, whose cache may still hold it from the last call.
    let task = Arc::new(Task { work, parts, begun: AtomicU32::new(1), ended: AtomicU32::new(0) });
    if let Some(pool) = pool_of(parts - 1) {
        for task in std::iter::repeat_n(task.clone(), parts as usize - 1) {
            pool.spawn(move || task.help());
        }
    }
    task.make(0);
    task.help();
    for spins in (0..).take_while(|_| task.ended.load(Ordering::Acquire) < parts) {
        if spins < u64::from(SPINS_BEFORE_YIELDING) {
            std::hint::spin_loop()
        } else {
            std::thread::yield_now()
        }
    }
}

/// `None` if the system refuses the threads. A child of `fork` has none of its parent's, and starts its own.
fn pool_of(workers: u32) -> Option<&'static ThreadPool> {
    let process = std::process::id();
    POOLS.with(|pools| match pools.iter().find(|known| (known.1, known.2) == (process, workers)) {
        Some(&(pool, ..)) => pool,
        None => pools.push_mut((on_own_stack(|| start(workers)).ok().flatten(), process, workers)).0,
    })
}

fn start(workers: u32) -> Option<&'static ThreadPool> {
    stay_loaded();
    let builder =
        ThreadPoolBuilder::new().num_threads(workers as usize).thread_name(|_| "packjit".to_owned());
    // Workers inherit this mask, so the program's signals keep going to its own threads.
    let (mut blocked, mut before) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read.
    let pool = unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        [libc::SIGSEGV, libc::SIGBUS]
            .into_iter()
            .for_each(|fault| _ = libc::sigdelset(blocked.as_mut_ptr(), fault));
        libc::pthread_sigmask(libc::SIG_SETMASK, blocked.as_ptr(), before.as_mut_ptr());
        let pool = builder.build();
        libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut());
        pool
    };
    pool.ok().map(|pool| &*Box::leak(Box::new(pool)))
}
