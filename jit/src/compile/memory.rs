//! Pages for generated code, which are never writable and executable at once.
//!
//! They come from the writable end of large regions, and stay executable once they are freed.
//! Neighbouring pages with equal protection are one mapping to the kernel, so the number of mappings
//! does not grow with the number of routines, however they are freed.

use std::io;
use std::ptr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cranelift_jit::{BranchProtection, JITMemoryKind, JITMemoryProvider};
use cranelift_module::{ModuleError, ModuleResult};
use libc::{PROT_EXEC, PROT_READ, PROT_WRITE};
use wasmtime_internal_jit_icache_coherence as instruction_cache;

use crate::guest::{Lock, pages};

const REGION_BYTES: usize = 16 << 20;

fn page_bytes() -> usize {
    // SAFETY: `sysconf` only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

struct Pool {
    /// Addresses of free stretches, by the logarithm of their length.
    free: [Vec<usize>; usize::BITS as usize],
    unused: std::ops::Range<usize>,
}

static POOL: Lock<Pool> =
    Lock::new(Pool { free: [const { Vec::new() }; usize::BITS as usize], unused: 0..0 });

impl Pool {
    /// Pages that have never been used, and so are writable.
    fn take_unused(&mut self, length: usize) -> io::Result<usize> {
        if self.unused.len() < length {
            let region = pages::map(length.max(REGION_BYTES))?;
            pages::avoid_huge_pages(region.clone());
            self.replace_unused(region);
        }
        self.unused.start += length;
        Ok(self.unused.start - length)
    }

    fn replace_unused(&mut self, region: std::ops::Range<usize>) {
        // SAFETY: these pages were never handed out.
        unsafe { pages::unmap(std::mem::replace(&mut self.unused, region)) };
    }
}

/// Unmaps all pages that hold no live code.
pub(super) fn release_spares() {
    POOL.with(|pool| {
        pool.replace_unused(0..0);
        for (logarithm, free) in pool.free.iter_mut().enumerate() {
            let (length, mut free) = (1 << logarithm, std::mem::take(free));
            free.sort_unstable();
            for touching in free.chunk_by(|&low, &high| low + length == high) {
                // SAFETY: the pages were free, and the pool has now forgotten them.
                unsafe { pages::unmap(touching[0]..touching[0] + touching.len() * length) };
            }
        }
    });
}

/// A stretch of pages, which goes back to the pool when it is dropped.
pub(super) struct Pages {
    address: usize,
    pub length: usize,
    used: usize,
}

impl Pages {
    fn writable(bytes: usize) -> io::Result<Self> {
        let length = bytes.next_power_of_two().max(page_bytes());
        let Some(address) = POOL.with(|pool| pool.free[length.ilog2() as usize].pop()) else {
            return Ok(Self { address: POOL.with(|pool| pool.take_unused(length))?, length, used: 0 });
        };
        let pages = Self { address, length, used: 0 };
        pages.protect(PROT_READ | PROT_WRITE).map(|()| pages)
    }

    fn start(&self) -> *mut libc::c_void {
        ptr::with_exposed_provenance_mut(self.address)
    }

    fn protect(&self, protection: libc::c_int) -> io::Result<()> {
        // SAFETY: these pages are ours alone, and nothing runs in them until they are sealed.
        match unsafe { libc::mprotect(self.start(), self.length, protection) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    fn seal(&self) -> io::Result<()> {
        // SAFETY: the range is mapped, and holds the code that was just written.
        unsafe { instruction_cache::clear_cache(self.start(), self.used) }.map_err(io::Error::other)?;
        self.protect(PROT_READ | PROT_EXEC)?;
        instruction_cache::pipeline_flush_mt().map_err(io::Error::other)
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the last user of the code is gone. This gives the memory back and keeps the mapping.
        unsafe { libc::madvise(self.start(), self.length, libc::MADV_DONTNEED) };
        POOL.with(|pool| pool.free[self.length.ilog2() as usize].push(self.address));
    }
}

/// Lends pages to a `JITModule`, so that they outlive it.
#[derive(Clone, Default)]
pub(super) struct Lender(Arc<Mutex<Vec<Pages>>>);

impl Lender {
    fn lent(&self) -> MutexGuard<'_, Vec<Pages>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn take_back(self) -> Vec<Pages> {
        std::mem::take(&mut self.lent())
    }
}

impl JITMemoryProvider for Lender {
    fn allocate(&mut self, size: usize, align: u64, _: JITMemoryKind) -> io::Result<*mut u8> {
        let mut lent = self.lent();
        let start = |pages: &Pages| pages.used.next_multiple_of(align as usize);
        let pages = match lent.last_mut() {
            Some(pages) if start(pages) + size <= pages.length => pages,
            _ => lent.push_mut(Pages::writable(size)?),
        };
        let start = start(pages);
        pages.used = start + size;
        Ok(pages.start().cast::<u8>().wrapping_add(start))
    }

    unsafe fn free_memory(&mut self) {
        self.lent().clear();
    }

    fn finalize(&mut self, _: BranchProtection) -> ModuleResult<()> {
        self.lent().iter().try_for_each(Pages::seal).map_err(|err| ModuleError::Allocation { err })
    }
}
