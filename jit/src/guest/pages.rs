//! Memory straight from the kernel.

use std::ops::Range;
use std::{io, ptr};

/// The addresses of new writable pages, which take no memory until they are touched.
pub(crate) fn map(bytes: usize) -> io::Result<Range<usize>> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
    // SAFETY: a new anonymous mapping, wherever the kernel has room.
    match unsafe { libc::mmap(ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start.expose_provenance()..start.addr() + bytes),
    }
}

/// # Safety
/// The pages come from [`map`], and are no longer used.
pub(crate) unsafe fn unmap(pages: Range<usize>) {
    if !pages.is_empty() {
        // SAFETY: passed on from the caller.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut(pages.start), pages.len()) };
    }
}

/// For a large mapping of which little is touched: the kernel would fill two megabytes for one byte.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(crate) fn avoid_huge_pages(pages: Range<usize>) {
    #[cfg(target_os = "linux")]
    // SAFETY: this advice changes no contents.
    let _ = unsafe {
        libc::madvise(ptr::without_provenance_mut(pages.start), pages.len(), libc::MADV_NOHUGEPAGE)
    };
}
