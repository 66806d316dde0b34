//! Gathers short blocks from far apart, prefetching as it goes.

use super::vector::{Vector, prefetch};
use super::{Kernel, for_baseline};
use crate::operation::Operation;

/// How many blocks ahead user memory is prefetched. On Zen 5, 96 beat 32 by up to a half.
pub(crate) const LOOKAHEAD: usize = 96;
pub(crate) const LONGEST_BLOCK: u64 = 32;

pub(crate) struct Blocks {
    pub length: usize,
    /// Where the offsets in user memory count from.
    pub lowest: isize,
    /// The offset of each block in user memory and in the packed stream, and then [`LOOKAHEAD`] more.
    pub places: Vec<[u32; 2]>,
}

/// The kernel that packs, or else unpacks. A partial call needs blocks that are in their packed order.
pub(crate) fn kernel(operation: Operation, length: u64) -> usize {
    fn with<const WIDTH: usize>(is_packing: bool, is_exact: bool) -> usize {
        match (is_packing, is_exact) {
            (true, true) => for_baseline::<Gather<WIDTH, true, true>>(),
            (true, false) => for_baseline::<Gather<WIDTH, true, false>>(),
            (false, true) => for_baseline::<Gather<WIDTH, false, true>>(),
            (false, false) => for_baseline::<Gather<WIDTH, false, false>>(),
        }
    }
    let widths = [with::<1>, with::<2>, with::<4>, with::<8>, with::<16>, with::<32>];
    widths[length.ilog2() as usize](operation == Operation::Pack, length.is_power_of_two())
}

/// Each block is one move of `WIDTH` bytes if that is `EXACT`, and otherwise a second that ends with it.
struct Gather<const WIDTH: usize, const PACK: bool, const EXACT: bool>;

impl<const WIDTH: usize, const PACK: bool, const EXACT: bool> Kernel for Gather<WIDTH, PACK, EXACT> {
    type Parameters = Blocks;

    #[inline(always)]
    unsafe fn run<V: Vector>(
        to: *mut u8,
        from: *const u8,
        count: usize,
        blocks: &Blocks,
        first: usize,
        _: usize,
    ) {
        let (user, packed) = if PACK { (from.cast_mut(), to) } else { (to, from.cast_mut()) };
        let (user, packed) =
            (user.wrapping_offset(blocks.lowest), packed.wrapping_sub(first * blocks.length));
        let (places, rest) = (&blocks.places[first..first + count + LOOKAHEAD], blocks.length - WIDTH);
        for (&[in_user, in_packed], &[ahead, _]) in places.iter().zip(&places[LOOKAHEAD..]) {
            prefetch(user.wrapping_add(ahead as usize));
            let (user, packed) =
                (user.wrapping_add(in_user as usize), packed.wrapping_add(in_packed as usize));
            let (to, from) = if PACK { (packed, user) } else { (user, packed) };
            // SAFETY: this is one of the caller's blocks, and both moves lie within it.
            unsafe {
                to.copy_from_nonoverlapping(from, WIDTH);
                if !EXACT {
                    to.add(rest).copy_from_nonoverlapping(from.add(rest), WIDTH);
                }
            }
        }
    }
}
