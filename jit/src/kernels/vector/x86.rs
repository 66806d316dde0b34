//! SSE, AVX2 and AVX-512.

#![expect(unsafe_op_in_unsafe_fn, reason = "each method is an intrinsic or two, under the trait's contract")]

use std::arch::asm;
use std::arch::x86_64::*;

use super::{Vector, Window};

pub(in crate::kernels) type V128 = __m128i;
pub(in crate::kernels) type V256 = __m256i;
pub(in crate::kernels) type V512 = __m512i;

/// A hint, which may name any address.
#[inline(always)]
pub(in crate::kernels) fn prefetch(address: *const u8) {
    // SAFETY: every x86-64 processor has it, and it cannot fault.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

/// Orders streaming stores before what follows.
#[inline(always)]
pub(in crate::kernels) fn fence() {
    // SAFETY: every x86-64 processor has it.
    unsafe { _mm_sfence() }
}

/// The methods that differ between widths only in the names of their intrinsics.
macro_rules! alike {
    ($zero:ident $load:ident $store:ident $stream:ident $($size:pat => $low:ident $high:ident),*) => {
        const BYTES: usize = size_of::<Self>();

        #[inline(always)]
        unsafe fn zero() -> Self {
            $zero()
        }

        #[inline(always)]
        unsafe fn load(from: *const u8) -> Self {
            $load(from.cast())
        }

        #[inline(always)]
        unsafe fn store(self, to: *mut u8) {
            $store(to.cast(), self);
        }

        #[inline(always)]
        unsafe fn stream(self, to: *mut u8) {
            $stream(to.cast(), self);
        }

        #[inline(always)]
        unsafe fn zip<const SIZE: usize>(self, other: Self) -> [Self; 2] {
            match SIZE {
                $($size => [$low(self, other), $high(self, other)],)*
            }
        }
    };
}

impl Vector for V128 {
    type Half = Self;
    type Picker = Self;

    alike!(_mm_setzero_si128 _mm_loadu_si128 _mm_storeu_si128 _mm_stream_si128
        1 => _mm_unpacklo_epi8 _mm_unpackhi_epi8, 2 => _mm_unpacklo_epi16 _mm_unpackhi_epi16,
        4 => _mm_unpacklo_epi32 _mm_unpackhi_epi32, _ => _mm_unpacklo_epi64 _mm_unpackhi_epi64);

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
        asm!("movdqu {}, [{}]", out(xmm_reg) bytes, in(reg) from, options(pure, readonly, nostack, preserves_flags));
        bytes
    }

    #[inline(always)]
    unsafe fn permute(self, picker: Self) -> Self {
        _mm_shuffle_epi8(self, picker)
    }

    #[inline(always)]
    unsafe fn pick(self, source: Self, picker: Self) -> Self {
        _mm_or_si128(self, source.permute(picker))
    }
}

impl Vector for V256 {
    type Half = V128;
    type Picker = Self;

    alike!(_mm256_setzero_si256 _mm256_loadu_si256 _mm256_storeu_si256 _mm256_stream_si256
        1 => _mm256_unpacklo_epi8 _mm256_unpackhi_epi8, 2 => _mm256_unpacklo_epi16 _mm256_unpackhi_epi16,
        4 => _mm256_unpacklo_epi32 _mm256_unpackhi_epi32, _ => _mm256_unpacklo_epi64 _mm256_unpackhi_epi64);

    #[inline(always)]
    unsafe fn transpose_lanes([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        [_mm256_permute2x128_si256::<0x20>(a, b), _mm256_permute2x128_si256::<0x31>(a, b), c, d]
    }

    /// AVX2 crosses lanes only in whole 4-byte words, so each word's last index speaks for it. The
    /// shift keeps its top bit, which says that the word is not picked.
    #[inline(always)]
    unsafe fn picker(window: &Window) -> Self {
        _mm256_srai_epi32::<26>(Self::load(window.indices.as_ptr()))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    unsafe fn load_window(from: *const u8, _: Self) -> Self {
        let bytes;
        asm!("vmovdqu {}, [{}]", out(ymm_reg) bytes, in(reg) from, options(pure, readonly, nostack, preserves_flags));
        bytes
    }

    #[inline(always)]
    unsafe fn permute(self, picker: Self) -> Self {
        _mm256_permutevar8x32_epi32(self, picker)
    }

    #[inline(always)]
    unsafe fn pick(self, source: Self, picker: Self) -> Self {
        let words = _mm256_castsi256_ps(source.permute(picker));
        _mm256_castps_si256(_mm256_blendv_ps(words, _mm256_castsi256_ps(self), _mm256_castsi256_ps(picker)))
    }
}

impl Vector for V512 {
    type Half = V256;
    type Picker = (Self, u64, u64);

    alike!(_mm512_setzero_si512 _mm512_loadu_si512 _mm512_storeu_si512 _mm512_stream_si512
        1 => _mm512_unpacklo_epi8 _mm512_unpackhi_epi8, 2 => _mm512_unpacklo_epi16 _mm512_unpackhi_epi16,
        4 => _mm512_unpacklo_epi32 _mm512_unpackhi_epi32, _ => _mm512_unpacklo_epi64 _mm512_unpackhi_epi64);

    #[inline(always)]
    unsafe fn transpose_lanes([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let (ab_low, ab_high) = (_mm512_shuffle_i32x4::<0x44>(a, b), _mm512_shuffle_i32x4::<0xee>(a, b));
        let (cd_low, cd_high) = (_mm512_shuffle_i32x4::<0x44>(c, d), _mm512_shuffle_i32x4::<0xee>(c, d));
        [
            _mm512_shuffle_i32x4::<0x88>(ab_low, cd_low),
            _mm512_shuffle_i32x4::<0xdd>(ab_low, cd_low),
            _mm512_shuffle_i32x4::<0x88>(ab_high, cd_high),
            _mm512_shuffle_i32x4::<0xdd>(ab_high, cd_high),
        ]
    }

    #[inline(always)]
    unsafe fn picker(window: &Window) -> Self::Picker {
        (Self::load(window.indices.as_ptr()), window.user_mask, window.packed_mask)
    }

    #[inline(always)]
    unsafe fn load_window(from: *const u8, (_, user_mask, _): Self::Picker) -> Self {
        Self::load_masked(from, user_mask)
    }

    #[inline(always)]
    unsafe fn pick(self, source: Self, (indices, _, packed_mask): Self::Picker) -> Self {
        _mm512_mask_permutexvar_epi8(self, packed_mask, indices, source)
    }

    #[inline(always)]
    unsafe fn store_first(self, to: *mut u8, length: usize) {
        self.store_masked(to, _bzhi_u64(u64::MAX, length as u32));
    }

    #[inline(always)]
    unsafe fn load_masked(from: *const u8, mask: u64) -> Self {
        _mm512_maskz_loadu_epi8(mask, from.cast())
    }

    #[inline(always)]
    unsafe fn store_masked(self, to: *mut u8, mask: u64) {
        _mm512_mask_storeu_epi8(to.cast(), mask, self);
    }

    #[inline(always)]
    unsafe fn permute(self, (indices, ..): Self::Picker) -> Self {
        _mm512_permutexvar_epi8(indices, self)
    }

    // These two merge into their input: on Zen the zeroing forms wait for the register's last value.
    #[inline(always)]
    unsafe fn compress(self, mask: u64) -> Self {
        _mm512_mask_compress_epi8(self, mask, self)
    }

    #[inline(always)]
    unsafe fn expand(self, mask: u64) -> Self {
        _mm512_mask_expand_epi8(self, mask, self)
    }
}
