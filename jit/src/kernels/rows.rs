//! Copies rows that are too long for a few of Cranelift's moves.

use super::vector::{Vector, prefetch};
use super::{CACHE_LINE, Kernel, for_avx2, for_avx512, for_level};
use crate::cpu::CpuLevel;

/// From this length on, `memcpy` was as fast as a loop or faster on Zen 5.
pub(crate) const SHORTEST_MEMCPY: usize = 2048;

/// Rows of one length.
pub(crate) struct Rows {
    pub length: usize,
    /// What each side moves on by from one row to the next, unless it is listed.
    pub to_step: isize,
    pub from_step: isize,
    pub list: Vec<i32>,
}

/// Where the rows are, and what the kernel's `count` and `first` count.
pub(crate) type Walk = u8;
/// Both sides go by their steps.
pub(crate) const STRIDED: Walk = 0;
/// The list has the offset of each row of the source, or of the destination.
pub(crate) const GATHERED: Walk = 1;
pub(crate) const SCATTERED: Walk = 2;
/// The list has three numbers for each strided stretch: its offset in the destination and in the
/// source, and its rows.
pub(crate) const STRETCHES: Walk = 3;

/// The kernel for rows of more than 32 bytes, at AVX2 or above.
pub(crate) fn kernel(length: usize, walk: Walk, level: CpuLevel) -> usize {
    fn with<const HEAD: usize, const TAIL: usize>(walk: Walk, level: CpuLevel) -> usize {
        match (walk, level) {
            (STRIDED, CpuLevel::Avx512) => for_avx512::<CopyRows<HEAD, TAIL, STRIDED>>(),
            (STRIDED, _) => for_avx2::<CopyRows<HEAD, TAIL, STRIDED>>(),
            (STRETCHES, CpuLevel::Avx512) => for_avx512::<CopyRows<HEAD, TAIL, STRETCHES>>(),
            (STRETCHES, _) => for_avx2::<CopyRows<HEAD, TAIL, STRETCHES>>(),
            (GATHERED, CpuLevel::Avx512) => for_avx512::<CopyRows<HEAD, TAIL, GATHERED>>(),
            (GATHERED, _) => for_avx2::<CopyRows<HEAD, TAIL, GATHERED>>(),
            // On Zen 5 a 64-byte store to an address from a table takes three times as long as two halves.
            _ => for_avx2::<CopyRows<HEAD, TAIL, SCATTERED>>(),
        }
    }
    let shape = match length {
        ..=40 => with::<32, 8>,
        41..=48 => with::<32, 16>,
        49..=64 => with::<32, 32>,
        65..=80 => with::<64, 16>,
        81..=96 => with::<64, 32>,
        97..=128 => with::<64, 64>,
        129..=160 => with::<128, 32>,
        161..=192 => with::<128, 64>,
        193..=256 => with::<192, 64>,
        _ => with::<0, 0>,
    };
    shape(walk, level)
}

/// Each row is a move of `HEAD` bytes and one of `TAIL` that ends with it, or a loop if they are 0.
struct CopyRows<const HEAD: usize, const TAIL: usize, const WALK: Walk>;

impl<const HEAD: usize, const TAIL: usize, const WALK: Walk> Kernel for CopyRows<HEAD, TAIL, WALK> {
    type Parameters = Rows;

    #[inline(always)]
    unsafe fn run<V: Vector>(
        to: *mut u8,
        from: *const u8,
        count: usize,
        rows: &Rows,
        first: usize,
        _: usize,
    ) {
        // SAFETY: the list has an entry for each trip, and the rest is the caller's.
        unsafe {
            if WALK != STRETCHES {
                return Self::rows::<V>(to, from, count, rows, first);
            }
            for &[to_offset, from_offset, count] in rows.list.as_chunks().0 {
                let (to, from) =
                    (to.wrapping_offset(to_offset as isize), from.wrapping_offset(from_offset as isize));
                Self::rows::<V>(to, from, count as usize, rows, 0);
            }
        }
    }
}

impl<const HEAD: usize, const TAIL: usize, const WALK: Walk> CopyRows<HEAD, TAIL, WALK> {
    #[inline(always)]
    unsafe fn rows<V: Vector>(
        mut to: *mut u8,
        mut from: *const u8,
        mut count: usize,
        rows: &Rows,
        first: usize,
    ) {
        let Rows { length, to_step, from_step, .. } = *rows;
        let mut listed = rows.list.as_ptr().wrapping_add(first);
        loop {
            // SAFETY: a listed walk has an offset for each row, and `kernel` chose moves that fit a row.
            unsafe {
                let target = if WALK == SCATTERED { to.wrapping_offset(*listed as isize) } else { to };
                let source = if WALK == GATHERED { from.wrapping_offset(*listed as isize) } else { from };
                if HEAD == 0 && length >= SHORTEST_MEMCPY {
                    target.copy_from_nonoverlapping(source, length);
                } else if HEAD == 0 {
                    copy_long::<V>(target, source, length);
                } else {
                    target.copy_from_nonoverlapping(source, HEAD);
                    target.add(length - TAIL).copy_from_nonoverlapping(source.add(length - TAIL), TAIL);
                }
            }
            to = if WALK == SCATTERED { to } else { to.wrapping_offset(to_step) };
            from = if WALK == GATHERED { from } else { from.wrapping_offset(from_step) };
            listed = listed.wrapping_add(1);
            // Unrolling gained nothing, and its set-up cost a tenth of a small call.
            count = opaque(count) - 1;
            if count == 0 {
                return;
            }
        }
    }
}

/// Copies at least two cache lines, with all stores but the first and the last aligned.
#[inline(always)]
unsafe fn copy_long<V: Vector>(to: *mut u8, from: *const u8, length: usize) {
    let (mut done, last) = (CACHE_LINE - to.addr() % CACHE_LINE, length - CACHE_LINE);
    // SAFETY: each line starts at or before `last`.
    unsafe {
        to.copy_from_nonoverlapping(from, CACHE_LINE);
        while done < last {
            for part in 0..CACHE_LINE / V::BYTES {
                V::load(from.add(done + part * V::BYTES)).store(to.add(done + part * V::BYTES));
            }
            // Or the compiler turns the loop back into a call to `memcpy`.
            done = opaque(done + CACHE_LINE);
        }
        to.add(last).copy_from_nonoverlapping(from.add(last), CACHE_LINE);
    }
}

/// A `memcpy` that writes past the caches. Its caller fences once it has made all its calls.
pub(crate) fn streaming_kernel(level: CpuLevel) -> usize {
    for_level::<Stream>(level)
}

struct Stream;

impl Kernel for Stream {
    type Parameters = ();

    #[inline(always)]
    unsafe fn run<V: Vector>(to: *mut u8, from: *const u8, length: usize, (): &(), _: usize, _: usize) {
        // A line that is streamed must not also be stored to, so the two ends are cut exactly.
        let head = length.min(to.addr().wrapping_neg() % CACHE_LINE);
        let tail = head + (length - head) / CACHE_LINE * CACHE_LINE;
        // SAFETY: the caller vouches for `length` bytes on both sides, and the lines are aligned.
        unsafe {
            to.copy_from_nonoverlapping(from, head);
            for line in (head..tail).step_by(CACHE_LINE) {
                prefetch(from.wrapping_add(line + 4096));
                for part in 0..CACHE_LINE / V::BYTES {
                    V::load(from.add(line + part * V::BYTES)).stream(to.add(line + part * V::BYTES));
                }
            }
            to.add(tail).copy_from_nonoverlapping(from.add(tail), length - tail);
        }
    }
}

/// Hides a loop's counter from the optimiser, which then neither unrolls nor replaces the loop.
#[inline(always)]
fn opaque(mut counter: usize) -> usize {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    // SAFETY: no instruction is emitted.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) counter, options(pure, nomem, nostack, preserves_flags))
    };
    counter
}
