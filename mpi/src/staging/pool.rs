//! Staging buffers, which are reused and whose total size is bounded.

use std::mem::ManuallyDrop;

use memmap2::{Advice, MmapMut};

use super::lock::SpinLock;
use crate::settings::settings;

/// An inaccessible stretch after each buffer, a whole number of pages on any CPU. Open MPI copies all of a
/// message that is too long straight into a contiguous receive, and keeps to its length only if that faults.
const GUARD_BYTES: usize = 64 << 10;
/// The smallest buffer, which also bounds the number of mappings.
const MIN_BYTES: usize = 64 << 10;

struct Pool {
    /// The buffers not in use, by the logarithm of their size.
    idle: [Vec<MmapMut>; 32],
    /// The size of all buffers, in use or not.
    total: usize,
}

static POOL: SpinLock<Pool> = SpinLock::new(Pool { idle: [const { Vec::new() }; _], total: 0 });

fn capacity(mapping: &MmapMut) -> usize {
    mapping.len() - GUARD_BYTES
}

impl Pool {
    /// Makes room for `bytes` more, and gives the idle buffers that had to go.
    fn reserve(&mut self, bytes: usize, limit: usize) -> Option<Vec<MmapMut>> {
        let idle: usize = self.idle.iter().enumerate().map(|(class, idle)| idle.len() << class).sum();
        if self.total - idle + bytes > limit {
            return None;
        }
        let mut evicted = Vec::new();
        while self.total + bytes > limit {
            let mapping = self.idle.iter_mut().rev().find_map(Vec::pop)?;
            self.total -= capacity(&mapping);
            evicted.push(mapping);
        }
        self.total += bytes;
        Some(evicted)
    }
}

/// A buffer on loan from the pool. Its address never changes.
pub struct Loan {
    mapping: ManuallyDrop<MmapMut>,
    len: usize,
}

impl Loan {
    /// `None` if `len` does not fit in an `int`, or in what the buffers in use leave of the limit. Before the
    /// pool grows, `reclaim` may bring buffers back.
    pub fn take(len: usize, reclaim: impl FnOnce()) -> Option<Loan> {
        i32::try_from(len).ok()?;
        let capacity = len.next_power_of_two().max(MIN_BYTES);
        let idle = || POOL.with(|pool| pool.idle[capacity.ilog2() as usize].pop());
        let mapping = idle().or_else(|| {
            reclaim();
            idle().or_else(|| map(capacity))
        });
        Some(Loan { mapping: ManuallyDrop::new(mapping?), len })
    }

    pub fn capacity(&self) -> usize {
        capacity(&self.mapping)
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.mapping[..self.len]
    }
}

#[cold]
fn map(capacity: usize) -> Option<MmapMut> {
    // The MPIs hook munmap and take their own locks in it, so ours is released first.
    drop(POOL.with(|pool| pool.reserve(capacity, settings().staging_limit))?);
    let mapping = MmapMut::map_anon(capacity + GUARD_BYTES).ok().filter(|mapping| {
        // SAFETY: the guard is the end of this mapping, and `bytes` never reaches it.
        unsafe {
            libc::mprotect(mapping.as_ptr().add(capacity).cast_mut().cast(), GUARD_BYTES, libc::PROT_NONE)
                == 0
        }
    });
    match &mapping {
        // The kernel pins each page to copy it to another rank, so fewer pages are faster.
        Some(mapping) => _ = mapping.advise_range(Advice::HugePage, 0, capacity),
        None => POOL.with(|pool| pool.total -= capacity),
    }
    mapping
}

impl Drop for Loan {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mapping = unsafe { ManuallyDrop::take(&mut self.mapping) };
        POOL.with(|pool| pool.idle[capacity(&mapping).ilog2() as usize].push(mapping));
    }
}
