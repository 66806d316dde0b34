//! Carries out an operation on the items that a list names, which the caller gives with each call.

use std::ops::{BitOr, Sub};

use super::execute::Call;
use super::{Direct, Failure, Program, verify};
use crate::cpu::CpuLevel;
use crate::guest::memory;
use crate::interpreter::interpret;
use crate::operation::Operation;
use crate::plan::{LOOKAHEAD_ROWS, Routine};

/// An integer that can number items: `u32`, `i32`, `u64`, `i64`, `usize` or `isize`.
pub trait Index: sealed::Index {}

mod sealed {
    pub trait Index: Copy {
        /// The signed integer of the same size, whose arithmetic wraps.
        type Bits: Copy
            + Default
            + PartialOrd
            + super::BitOr<Output = Self::Bits>
            + super::Sub<Output = Self::Bits>;
        fn bits(self) -> Self::Bits;
        /// `None` if the signed integer cannot hold it.
        fn bits_of(number: i64) -> Option<Self::Bits>;
        fn value(self) -> i128;
    }
}

macro_rules! indices {
    ($($index:ty as $signed:ty),*) => {$(
        impl Index for $index {}

        impl sealed::Index for $index {
            type Bits = std::num::Wrapping<$signed>;

            #[inline(always)]
            fn bits(self) -> Self::Bits {
                std::num::Wrapping(self as $signed)
            }

            #[inline(always)]
            fn bits_of(number: i64) -> Option<Self::Bits> {
                <$signed>::try_from(number).ok().map(std::num::Wrapping)
            }

            #[inline(always)]
            fn value(self) -> i128 {
                self as i128
            }
        }
    )*};
}

indices!(u32 as i32, i32 as i32, u64 as i64, i64 as i64, usize as isize, isize as isize);

/// Whether every index is from 0 to `last`, if there are at least `LANES`. It takes only what every vector unit has.
#[inline(always)]
fn are_within<I: Index, const LANES: usize>(indices: &[I], last: I::Bits) -> Option<bool> {
    let signs_of = |lanes: &[I; LANES]| lanes.map(|index| index.bits() | (last - index.bits()));
    // The last lanes may overlap others, which is quicker than taking the rest one by one.
    let signs =
        indices.as_chunks().0.iter().map(signs_of).fold(signs_of(indices.last_chunk()?), |all, more| {
            std::array::from_fn(|lane| all[lane] | more[lane])
        });
    Some(signs.into_iter().fold(I::Bits::default(), BitOr::bitor) >= I::Bits::default())
}

#[cfg_attr(target_arch = "x86_64", target_feature(enable = "avx2"))]
unsafe fn are_within_by_wide_vectors<I: Index>(indices: &[I], last: I::Bits) -> Option<bool> {
    are_within::<I, 16>(indices, last)
}

/// Whether neighbours in the list share cache lines, judged from its middle. Prefetching each would be a waste.
fn is_dense(indices: &[impl Index], extent: i64) -> bool {
    let near = |sample: &[_; 17]| {
        let distance = |pair: &[_]| sealed::Index::value(pair[0]).abs_diff(sealed::Index::value(pair[1]));
        sample.windows(2).map(distance).sum::<u128>() * u128::from(extent.unsigned_abs()) < 16 * 32
    };
    indices[indices.len() / 2..].first_chunk().is_some_and(near)
}

impl Program {
    /// The place in the list, and the value, of the first index that names none of `items` items.
    #[inline(always)]
    pub fn first_stray<I: Index>(&self, indices: &[I], items: usize) -> Option<(usize, i128)> {
        let last = i64::try_from(items).ok().and_then(|items| I::bits_of(items - 1));
        let is_fine =
            last.and_then(|last| match indices.len() >= 32 && self.settings.level >= CpuLevel::Avx2 {
                // SAFETY: the level is never above the processor's.
                true => unsafe { are_within_by_wide_vectors(indices, last) },
                false => are_within::<I, 4>(indices, last),
            });
        let mut values = indices.iter().map(|index| index.value()).enumerate();
        if is_fine == Some(true) {
            None
        } else {
            values.find(|(_, value)| !(0..items as i128).contains(value))
        }
    }

    /// As [`Self::direct`], for [`Self::run_indexed`]. Where there is a call, the packed size fits an `i64`.
    #[inline]
    pub fn direct_indexed(
        &self,
        operation: Operation,
        items: usize,
        indices: &[impl Index],
    ) -> Option<Direct> {
        self.shortcuts.listed(operation, items, indices, self.layout.offset as usize)
    }

    /// Carries out `operation`, which is no copy, on those of `items` items at `base` that `indices` name.
    ///
    /// # Safety
    /// As for [`Self::run`] on `items` items, but the packed side holds one for each index. No index is a
    /// [stray](Self::first_stray).
    pub unsafe fn run_indexed<I: Index>(
        &self,
        operation: Operation,
        base: usize,
        packed: usize,
        items: u64,
        indices: &[I],
    ) -> Result<(), Failure> {
        let (routine, bytes) =
            (Routine::Indexed(operation, size_of::<I>() as u8), indices.len() as u64 * self.layout.size());
        let Some((variant, slot)) = self.ready(routine, items, bytes)? else { return Ok(()) };
        self.open_shortcuts(variant);
        let (call, item) = (Call { code: slot.code(), ..self.call(operation, base, packed) }, &slot.job.item);
        let offset_of = |index: &I| index.value() as i64 * self.extent;
        // SAFETY: each index names one of the items, for which the caller vouches.
        let run = || unsafe {
            let Some(code) = call.code else {
                for (number, index) in (0..).zip(indices) {
                    let (user, packed) = call.at(offset_of(index), number * item.size());
                    interpret(operation, item, user, packed, 0..item.trips());
                }
                return;
            };
            // The second function prefetches, so it has to stop short of the end of the list.
            let early = match code.numbered(1) {
                Some(_) if !is_dense(indices, self.extent) => {
                    indices.len().saturating_sub(LOOKAHEAD_ROWS as usize)
                }
                _ => 0,
            };
            for (function, first, end) in [(1, 0, early), (0, early, indices.len())] {
                if let Some(entry) = code.numbered(function).filter(|_| first < end) {
                    let (user, packed) = call.at(0, first as u64 * item.size());
                    let (to, from) = operation.destination_first(user, packed);
                    entry(to, from, end - first, indices[first..].as_ptr().expose_provenance());
                }
            }
        };
        let Some(reference) = &self.reference else {
            run();
            return Ok(());
        };
        let listed = memory::catching(|| reference.clone().at_each(indices.iter().map(offset_of)))?;
        let call = Call { user: call.user.wrapping_add(offset_of(&indices[0]) as usize), ..call };
        // SAFETY: the reference selects the same bytes.
        unsafe { verify::compare(call, &listed, 0..bytes, run) }
    }
}
