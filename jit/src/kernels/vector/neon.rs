//! NEON.

#![expect(unsafe_op_in_unsafe_fn, reason = "each method is an intrinsic or two, under the trait's contract")]

use std::arch::aarch64::*;
use std::arch::asm;

use super::{Vector, Window};

pub(in crate::kernels) type V128 = uint8x16_t;

/// A hint, which may name any address.
#[inline(always)]
pub(in crate::kernels) fn prefetch(address: *const u8) {
    // SAFETY: every aarch64 processor has it, and it cannot fault.
    unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(readonly, nostack, preserves_flags)) }
}

/// There is nothing to order: see `stream`.
#[inline(always)]
pub(in crate::kernels) fn fence() {}

impl Vector for V128 {
    const BYTES: usize = 16;
    type Half = Self;
    type Picker = Self;

    #[inline(always)]
    unsafe fn zero() -> Self {
        vdupq_n_u8(0)
    }

    #[inline(always)]
    unsafe fn load(from: *const u8) -> Self {
        vld1q_u8(from)
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8) {
        vst1q_u8(to, self);
    }

    /// Arm cores go over to streaming by themselves when whole lines are written in a row.
    #[inline(always)]
    unsafe fn stream(self, to: *mut u8) {
        self.store(to);
    }

    #[inline(always)]
    unsafe fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
        macro_rules! zip_as {
            ($from_bytes:ident, $low:ident, $high:ident, $to_bytes:ident) => {{
                let (a, b) = ($from_bytes(self), $from_bytes(other));
                [$to_bytes($low(a, b)), $to_bytes($high(a, b))]
            }};
        }
        match SIZE {
            1 => [vzip1q_u8(self, other), vzip2q_u8(self, other)],
            2 => zip_as!(vreinterpretq_u16_u8, vzip1q_u16, vzip2q_u16, vreinterpretq_u8_u16),
            4 => zip_as!(vreinterpretq_u32_u8, vzip1q_u32, vzip2q_u32, vreinterpretq_u8_u32),
            _ => zip_as!(vreinterpretq_u64_u8, vzip1q_u64, vzip2q_u64, vreinterpretq_u8_u64),
        }
    }

    #[inline(always)]
    unsafe fn transpose_lanes(rows: [Self; 4]) -> [Self; 4] {
        rows
    }

    #[inline(always)]
    unsafe fn picker(window: &Window) -> Self {
        Self::load(window.indices.as_ptr())
    }

    #[inline(always)]
    unsafe fn load_window(from: *const u8, _: Self) -> Self {
        let bytes;
        asm!("ldr {:q}, [{}]", out(vreg) bytes, in(reg) from, options(pure, readonly, nostack, preserves_flags));
        bytes
    }

    #[inline(always)]
    unsafe fn permute(self, picker: Self) -> Self {
        vqtbl1q_u8(self, picker)
    }

    #[inline(always)]
    unsafe fn pick(self, source: Self, picker: Self) -> Self {
        vqtbx1q_u8(self, source, picker)
    }
}
