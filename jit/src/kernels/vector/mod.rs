//! The operations that kernels need of a vector register.

#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(target_arch = "aarch64", path = "neon.rs")]
#[cfg_attr(not(any(target_arch = "x86_64", target_arch = "aarch64")), path = "absent.rs")]
mod native;

#[cfg(not(target_arch = "x86_64"))]
pub(super) use native::{V128 as V256, V128 as V512};
pub(super) use native::{V128, fence, prefetch};
#[cfg(target_arch = "x86_64")]
pub(super) use native::{V256, V512};

/// One vector's worth of user memory, and what a shuffle takes from it.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Window {
    /// For each byte of the destination, the byte of the source that it takes.
    pub indices: [u8; 64],
    /// From the first record that the shuffle moves.
    pub offset: isize,
    /// The bytes that this window moves, on each side.
    pub user_mask: u64,
    pub packed_mask: u64,
}

impl Window {
    /// Picks nothing, which is what an index with its top bit set does.
    pub const EMPTY: Self = Self { indices: [0x80; 64], offset: 0, user_mask: 0, packed_mask: 0 };
}

/// A vector of one or more 16-byte lanes. Every method needs a processor that has it, and pointers
/// that are valid for the bytes that it names. None needs alignment unless it says so.
pub(super) trait Vector: Copy {
    const BYTES: usize;
    /// The next narrower vector, or this one if there is none.
    type Half: Vector;
    /// A [`Window`], in registers.
    type Picker: Copy;

    unsafe fn zero() -> Self;
    unsafe fn load(from: *const u8) -> Self;
    unsafe fn store(self, to: *mut u8);
    /// Stores past the caches, to an aligned address. [`fence`] has to follow.
    unsafe fn stream(self, to: *mut u8);

    /// Within each lane, interleaves the low halves and the high halves, in elements of `SIZE` bytes.
    unsafe fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2];
    /// Transposes the square whose rows are the lanes of the first few `rows`.
    unsafe fn transpose_lanes(rows: [Self; 4]) -> [Self; 4];

    unsafe fn picker(window: &Window) -> Self::Picker;
    /// Loads a window. Its gaps are masked out, or else read in `asm!`.
    unsafe fn load_window(from: *const u8, picker: Self::Picker) -> Self;
    /// The bytes that a window picks from `self`. The others are whatever [`Self::pick`] can replace.
    unsafe fn permute(self, picker: Self::Picker) -> Self;
    /// Adds the bytes that a further window picks from `source`.
    unsafe fn pick(self, source: Self, picker: Self::Picker) -> Self;

    /// Stores the first `length` bytes.
    #[inline(always)]
    unsafe fn store_first(self, to: *mut u8, length: usize) {
        let mut bytes = [0; 64];
        // SAFETY: no vector is longer than `bytes`, and the caller vouches for `length` bytes at `to`.
        unsafe {
            self.store(bytes.as_mut_ptr());
            to.copy_from_nonoverlapping(bytes.as_ptr(), length);
        }
    }

    /// Loads the bytes that `mask` names, and touches no other. Only AVX-512 has this and what follows.
    unsafe fn load_masked(_from: *const u8, _mask: u64) -> Self {
        unreachable!("planned only for AVX-512")
    }

    unsafe fn store_masked(self, _to: *mut u8, _mask: u64) {
        unreachable!("planned only for AVX-512")
    }

    /// Moves the bytes that `mask` names to the start.
    unsafe fn compress(self, _mask: u64) -> Self {
        unreachable!("planned only for AVX-512")
    }

    /// Undoes [`Self::compress`].
    unsafe fn expand(self, _mask: u64) -> Self {
        unreachable!("planned only for AVX-512")
    }
}
