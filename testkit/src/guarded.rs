//! Buffers between inaccessible pages.

use std::ops::{Deref, DerefMut, Range};
use std::{ptr, slice};

use libc::{PROT_NONE, PROT_READ, PROT_WRITE};

/// Wider than most strides in the tests, and a multiple of any page size.
const GUARD_BYTES: usize = 1 << 18;
const CANARY: u8 = 0xc5;

/// Where a buffer lies in its pages.
#[derive(Clone, Copy, Debug)]
pub enum Placement {
    /// It starts this many bytes after an inaccessible page.
    AfterGuard(u8),
    /// It ends where an inaccessible page starts.
    BeforeGuard,
}

/// A buffer with inaccessible pages on both sides, and a known value in the rest of its own pages.
pub struct Guarded {
    pages: *mut [u8],
    window: Range<usize>,
}

fn page_bytes() -> usize {
    // SAFETY: `sysconf` only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

impl Guarded {
    /// `len` bytes of zeros, which take no memory until they are written.
    pub fn new(len: usize) -> Self {
        let room = (len + usize::from(u8::MAX)).next_multiple_of(page_bytes());
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping, wherever the kernel has room.
        let mapping = unsafe { libc::mmap(ptr::null_mut(), room + 2 * GUARD_BYTES, PROT_NONE, flags, -1, 0) };
        assert_ne!(mapping, libc::MAP_FAILED, "{}", std::io::Error::last_os_error());
        let pages = ptr::slice_from_raw_parts_mut(mapping.cast::<u8>().wrapping_add(GUARD_BYTES), room);
        // A sparse message would fill a huge page for each of its blocks.
        #[cfg(target_os = "linux")]
        // SAFETY: advice on the pages that were just mapped.
        let _ = unsafe { libc::madvise(pages.cast(), room, libc::MADV_NOHUGEPAGE) };
        let guarded = Self { pages, window: 0..len };
        guarded.protect(0..room, PROT_READ | PROT_WRITE);
        guarded
    }

    /// Moves the buffer, and fills it with `bytes`.
    pub fn load(&mut self, placement: Placement, bytes: &[u8]) {
        let start = match placement {
            Placement::AfterGuard(distance) => distance.into(),
            Placement::BeforeGuard => self.pages.len() - self.len(),
        };
        self.window = start..start + self.len();
        self.surroundings().into_iter().for_each(|side| side.fill(CANARY));
        self.copy_from_slice(bytes);
    }

    /// Asserts that the buffer holds `expected`, and that nothing round it was written since
    /// [`load`](Self::load).
    #[track_caller]
    pub fn assert_holds(&mut self, expected: &[u8], name: &str) {
        let stray = self.surroundings().map(|side| side.iter().fold(0, |any, byte| any | (byte ^ CANARY)));
        assert!(stray == [0, 0], "a byte outside {name} was written");
        if **self != *expected {
            let mut wrong = (0..self.len()).filter(|&i| self[i] != expected[i]);
            let (first, more) = (wrong.next().unwrap(), wrong.count());
            let shown = first..self.len().min(first + 16);
            let (found, expected) = (&self[shown.clone()], &expected[shown]);
            panic!("byte {first} and {more} more of {name} are wrong: {found:02x?}, not {expected:02x?}");
        }
    }

    /// Runs `work` on the buffer's address, while each page that lies within one of `gaps` is inaccessible.
    pub fn hiding<T>(&mut self, gaps: &[Range<usize>], work: impl FnOnce(*mut u8) -> T) -> T {
        let page = page_bytes();
        for gap in gaps {
            let (start, end) = (self.window.start + gap.start, self.window.start + gap.end);
            self.protect(start.next_multiple_of(page)..end / page * page, PROT_NONE);
        }
        let outcome = work(self.as_start());
        self.protect(0..self.pages.len(), PROT_READ | PROT_WRITE);
        outcome
    }

    fn as_start(&self) -> *mut u8 {
        self.pages.cast::<u8>().wrapping_add(self.window.start)
    }

    fn surroundings(&mut self) -> [&mut [u8]; 2] {
        // SAFETY: the pages are ours, and accessible outside `hiding`.
        let (before, rest) = unsafe { &mut *self.pages }.split_at_mut(self.window.start);
        [before, &mut rest[self.window.len()..]]
    }

    fn protect(&self, bytes: Range<usize>, protection: libc::c_int) {
        if !bytes.is_empty() {
            assert!(bytes.end <= self.pages.len());
            let start = self.pages.cast::<u8>().wrapping_add(bytes.start);
            // SAFETY: the assertion keeps this within our pages, of which nothing is borrowed.
            assert_eq!(unsafe { libc::mprotect(start.cast(), bytes.len(), protection) }, 0);
        }
    }
}

impl Deref for Guarded {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the window lies within our pages.
        unsafe { slice::from_raw_parts(self.as_start(), self.window.len()) }
    }
}

impl DerefMut for Guarded {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the window lies within our pages.
        unsafe { slice::from_raw_parts_mut(self.as_start(), self.window.len()) }
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        let mapping = self.pages.cast::<u8>().wrapping_sub(GUARD_BYTES);
        // SAFETY: this is the mapping that `new` made.
        unsafe { libc::munmap(mapping.cast(), self.pages.len() + 2 * GUARD_BYTES) };
    }
}
