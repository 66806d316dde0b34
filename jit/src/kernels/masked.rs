//! Moves an irregular list of blocks without a branch, as masked vectors. AVX-512 only.

use super::vector::{Vector, prefetch};
use super::{COPY, Kernel, PACK, UNPACK, for_avx512};
use crate::operation::Operation;

/// How many pieces ahead a large list is prefetched.
pub(crate) const LOOKAHEAD: usize = 48;
/// Messages that overflow the L2 cache are prefetched.
const SMALLEST_PREFETCHED: usize = 1 << 20;

/// Up to 64 bytes of user memory, of which `mask` are selected.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub(crate) struct Piece {
    pub mask: u64,
    pub offset: i32,
}

/// The kernel's `count` and `first` are in pieces. The list has [`LOOKAHEAD`] more after its last.
/// Unless `has_gaps`, every mask is a run of low bits.
pub(crate) fn kernel(operation: Operation, has_gaps: bool) -> usize {
    match (operation, has_gaps) {
        (Operation::Pack, false) => for_avx512::<Masked<PACK, false>>(),
        (Operation::Pack, true) => for_avx512::<Masked<PACK, true>>(),
        (Operation::Copy, _) => for_avx512::<Masked<COPY, false>>(),
        (_, false) => for_avx512::<Masked<UNPACK, false>>(),
        (_, true) => for_avx512::<Masked<UNPACK, true>>(),
    }
}

struct Masked<const WAY: u8, const GAPS: bool>;

impl<const WAY: u8, const GAPS: bool> Kernel for Masked<WAY, GAPS> {
    type Parameters = Vec<Piece>;

    #[inline(always)]
    unsafe fn run<V: Vector>(
        to: *mut u8,
        from: *const u8,
        count: usize,
        pieces: &Vec<Piece>,
        first: usize,
        footprint: usize,
    ) {
        // SAFETY: passed on from the caller.
        unsafe {
            match footprint {
                ..SMALLEST_PREFETCHED => {
                    Self::pieces::<V, false>(to, from, pieces.as_ptr().add(first), count)
                }
                _ => Self::pieces::<V, true>(to, from, pieces.as_ptr().add(first), count),
            }
        }
    }
}

impl<const WAY: u8, const GAPS: bool> Masked<WAY, GAPS> {
    #[inline(always)]
    unsafe fn pieces<V: Vector, const PREFETCH: bool>(
        to: *mut u8,
        from: *const u8,
        pieces: *const Piece,
        count: usize,
    ) {
        let (user, mut packed) = if WAY == PACK { (from.cast_mut(), to) } else { (to, from.cast_mut()) };
        for index in 0..count {
            // SAFETY: the list holds these pieces and its lookahead, and the masks name only selected
            // bytes on one side and as many packed ones on the other.
            unsafe {
                let Piece { mask, offset } = *pieces.add(index);
                let (at, length) = (user.wrapping_offset(offset as isize), mask.count_ones());
                let packed_mask = if GAPS { u64::MAX >> (64 - length) } else { mask };
                if PREFETCH {
                    let ahead = (*pieces.add(index + LOOKAHEAD)).offset as isize;
                    prefetch(user.wrapping_offset(ahead));
                    prefetch(packed.wrapping_offset(if WAY == COPY { ahead } else { 2048 }));
                }
                if WAY == COPY {
                    V::load_masked(packed.wrapping_offset(offset as isize), mask).store_masked(at, mask);
                    continue;
                }
                if WAY == PACK {
                    let bytes = V::load_masked(at, mask);
                    if GAPS { bytes.compress(mask) } else { bytes }.store_masked(packed, packed_mask);
                } else {
                    let bytes = V::load_masked(packed, packed_mask);
                    if GAPS { bytes.expand(mask) } else { bytes }.store_masked(at, mask);
                }
                packed = packed.wrapping_add(length as usize);
            }
        }
    }
}
