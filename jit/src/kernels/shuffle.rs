//! Moves several small records at a time: one vector on the packed side, against a few windows of
//! user memory.

use super::vector::{Vector, Window, prefetch};
use super::{COPY, Kernel, PACK, UNPACK, for_avx2, for_avx512, for_simd128};
use crate::operation::Operation;

pub(crate) const MOST_WINDOWS: usize = 4;

/// On Zen 5, prefetching gained from 64 KiB up, and doubled the speed of masked stores to DRAM, where
/// prefetching the packed side as well lost a tenth. 4 KiB ahead beat 1 KiB by up to a fifth.
const PREFETCHED: std::ops::Range<usize> = 64 << 10..8 << 20;
pub(crate) const PREFETCH_DISTANCE: usize = 4096;

pub(crate) struct Group {
    pub windows: [Window; MOST_WINDOWS],
    pub records: usize,
    /// From one record to the next, on each side.
    pub stride: isize,
    pub packed_stride: isize,
    /// How far ahead user memory is prefetched.
    pub ahead: isize,
}

/// The kernel for vectors of `width` bytes. It needs at least one group of records. Only 64-byte
/// vectors can leave a gap unwritten, so the others only pack.
pub(crate) fn kernel(operation: Operation, width: usize, windows: usize) -> usize {
    fn with<const N: usize>(operation: Operation, width: usize) -> usize {
        match (operation, width) {
            (Operation::Pack, 16) => for_simd128::<Shuffle<N, PACK>>(),
            (Operation::Pack, 32) => for_avx2::<Shuffle<N, PACK>>(),
            (Operation::Pack, _) => for_avx512::<Shuffle<N, PACK>>(),
            (Operation::Copy, _) => for_avx512::<Shuffle<N, COPY>>(),
            _ => for_avx512::<Shuffle<N, UNPACK>>(),
        }
    }
    [with::<1>, with::<2>, with::<3>, with::<MOST_WINDOWS>][windows - 1](operation, width)
}

struct Shuffle<const WINDOWS: usize, const WAY: u8>;

/// A [`Group`], in registers.
struct Mover<V: Vector, const WINDOWS: usize, const WAY: u8> {
    windows: [(isize, u64, V::Picker); WINDOWS],
    packed_bytes: usize,
    /// How far ahead each side is prefetched.
    prefetched: Option<(isize, usize)>,
}

impl<V: Vector, const WINDOWS: usize, const WAY: u8> Mover<V, WINDOWS, WAY> {
    /// Moves one group. Unless `EXACT`, a whole vector of the packed side is read or written.
    #[inline(always)]
    unsafe fn group<const EXACT: bool>(&self, user: *mut u8, packed: *mut u8) {
        if let Some((ahead, packed_ahead)) = self.prefetched {
            for (offset, ..) in self.windows {
                prefetch(user.wrapping_offset(offset).wrapping_offset(ahead));
                if WAY == COPY {
                    prefetch(packed.wrapping_offset(offset).wrapping_offset(ahead));
                }
            }
            if WAY != COPY {
                prefetch(packed.wrapping_add(packed_ahead));
            }
        }
        // SAFETY: the planner keeps each window to bytes that may be touched, and `run` asks for a
        // whole packed vector only where the message has one.
        unsafe {
            let mut vector = match WAY {
                UNPACK if EXACT => V::load_masked(packed, u64::MAX >> (64 - self.packed_bytes)),
                UNPACK => V::load(packed),
                _ => V::zero(),
            };
            for (index, (offset, mask, picker)) in self.windows.into_iter().enumerate() {
                let window = user.wrapping_offset(offset);
                match WAY {
                    PACK if index == 0 => vector = V::load_window(window, picker).permute(picker),
                    PACK => vector = vector.pick(V::load_window(window, picker), picker),
                    UNPACK => vector.permute(picker).store_masked(window, mask),
                    _ => V::load_masked(packed.wrapping_offset(offset), mask).store_masked(window, mask),
                }
            }
            match WAY {
                PACK if EXACT && self.packed_bytes < V::BYTES => {
                    vector.store_first(packed, self.packed_bytes)
                }
                PACK => vector.store(packed),
                _ => {}
            }
        }
    }
}

impl<const WINDOWS: usize, const WAY: u8> Kernel for Shuffle<WINDOWS, WAY> {
    type Parameters = Group;

    #[inline(always)]
    unsafe fn run<V: Vector>(
        to: *mut u8,
        from: *const u8,
        count: usize,
        group: &Group,
        _: usize,
        footprint: usize,
    ) {
        // SAFETY: passed on from the caller. There are two calls so that each is compiled without the test.
        unsafe {
            if footprint < PREFETCHED.start {
                return Self::groups::<V>(to, from, count, group, None);
            }
            let packed_ahead = if footprint < PREFETCHED.end { PREFETCH_DISTANCE / 2 } else { 0 };
            Self::groups::<V>(to, from, count, group, Some((group.ahead, packed_ahead)));
        }
    }
}

impl<const WINDOWS: usize, const WAY: u8> Shuffle<WINDOWS, WAY> {
    #[inline(always)]
    unsafe fn groups<V: Vector>(
        to: *mut u8,
        from: *const u8,
        count: usize,
        group: &Group,
        prefetched: Option<(isize, usize)>,
    ) {
        let (mut user, mut packed) = if WAY == PACK { (from.cast_mut(), to) } else { (to, from.cast_mut()) };
        let Group { records, stride, packed_stride, .. } = *group;
        let (step, packed_step) = (records as isize * stride, records as isize * packed_stride);
        let last = (count - records) as isize;
        let (last_user, last_packed) =
            (user.wrapping_offset(last * stride), packed.wrapping_offset(last * packed_stride));
        // SAFETY: every group lies within the `count` records. The first loop stops a vector short
        // of the end of the packed bytes, and the last group backs up so as to end with them.
        unsafe {
            let mut windows = [(0, 0, V::picker(&group.windows[0])); WINDOWS];
            for (held, window) in windows.iter_mut().zip(&group.windows) {
                *held = (window.offset, window.user_mask, V::picker(window));
            }
            let mover = Mover::<V, WINDOWS, WAY> { windows, packed_bytes: packed_step as usize, prefetched };
            // Progress is counted in packed bytes, or in records for a copy, which has none.
            let (size, reach) = if WAY == COPY { (1, records) } else { (packed_stride as usize, V::BYTES) };
            let mut remaining = count * size;
            macro_rules! advance {
                () => {
                    (user, packed) = (user.wrapping_offset(step), packed.wrapping_offset(packed_step));
                    remaining -= records * size;
                };
            }
            while remaining > reach {
                mover.group::<false>(user, packed);
                advance!();
            }
            while remaining > records * size {
                mover.group::<true>(user, packed);
                advance!();
            }
            mover.group::<true>(last_user, last_packed);
        }
    }
}
