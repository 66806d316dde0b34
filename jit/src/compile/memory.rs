//! Pages for generated code, which are never writable and executable at once.
//!
//! They come from the writable end of large regions, and stay executable once they are freed.
//! Neighbouring pages with equal protection are one mapping to the kernel, so the number of mappings
//! does not grow with the number of routines, however they are freed.

use std::io;
use std::ptr;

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
    pub address: usize,
    pub length: usize,
}

impl Pages {
    pub fn writable(bytes: usize) -> io::Result<Self> {
        let length = bytes.next_power_of_two().max(page_bytes());
        let Some(address) = POOL.with(|pool| pool.free[length.ilog2() as usize].pop()) else {
            return Ok(Self { address: POOL.with(|pool| pool.take_unused(length))?, length });
        };
        let pages = Self { address, length };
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

    /// Writes `code` at the start of pages that are still writable, and makes them executable instead.
    pub fn seal(&self, code: &[u8]) -> io::Result<()> {
        assert!(code.len() <= self.length);
        // SAFETY: the pages are ours alone, and have room.
        unsafe {
            self.start().cast::<u8>().copy_from_nonoverlapping(code.as_ptr(), code.len());
            instruction_cache::clear_cache(self.start(), code.len()).map_err(io::Error::other)?;
        }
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
