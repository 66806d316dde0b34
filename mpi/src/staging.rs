//! Staging buffers, which are reused and whose total size is bounded.

use std::mem::ManuallyDrop;
use std::sync::{Mutex, MutexGuard, PoisonError};

use memmap2::{Advice, MmapMut};

use crate::settings::SETTINGS;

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

fn pool() -> MutexGuard<'static, Pool> {
    static POOL: Mutex<Pool> = Mutex::new(Pool { idle: [const { Vec::new() }; _], total: 0 });
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

fn capacity(mapping: &MmapMut) -> usize {
    mapping.len() - GUARD_BYTES
}

impl Pool {
    /// Makes room for `bytes` more, and gives the idle buffers that had to go.
    fn reserve(&mut self, bytes: usize, limit: usize) -> Option<Vec<MmapMut>> {
        let mut evicted = Vec::new();
        if self.total + bytes > limit {
            let idle: usize = self.idle.iter().enumerate().map(|(class, idle)| idle.len() << class).sum();
            if self.total - idle + bytes > limit {
                return None;
            }
        }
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
pub struct Staging {
    mapping: ManuallyDrop<MmapMut>,
    len: usize,
}

impl Staging {
    /// `None` if `len` does not fit in an `int`, or in what the buffers in use leave of the limit.
    pub fn take(len: usize) -> Option<Staging> {
        i32::try_from(len).ok()?;
        let capacity = len.next_power_of_two().max(MIN_BYTES);
        let reused = pool().idle[capacity.ilog2() as usize].pop();
        Some(Staging { mapping: ManuallyDrop::new(reused.or_else(|| Staging::map(capacity))?), len })
    }

    #[cold]
    fn map(capacity: usize) -> Option<MmapMut> {
        // The MPIs hook munmap and take their own locks in it, so ours is released first.
        let evicted = pool().reserve(capacity, SETTINGS.staging_limit)?;
        drop(evicted);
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
            None => pool().total -= capacity,
        }
        mapping
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        &mut self.mapping[..self.len]
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mapping = unsafe { ManuallyDrop::take(&mut self.mapping) };
        pool().idle[capacity(&mapping).ilog2() as usize].push(mapping);
    }
}
