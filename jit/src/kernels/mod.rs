//! Loops in Rust that generated code calls, for what Cranelift cannot express: vectors wider than
//! 128 bits, masks, prefetching and streaming stores.
//!
//! Each is written once over [`vector::Vector`], and compiled for every width.

pub(crate) mod elements;
pub(crate) mod gather;
pub(crate) mod masked;
pub(crate) mod planes;
pub(crate) mod rows;
pub(crate) mod shuffle;
pub(crate) mod transpose;
mod vector;
pub(crate) mod x87;

use vector::Vector;
pub(crate) use vector::Window;

use crate::cpu::CpuLevel;

const CACHE_LINE: usize = 64;

/// The operations that only move bytes, as a const parameter.
const PACK: u8 = 0;
const UNPACK: u8 = 1;
const COPY: u8 = 2;

/// A loop that generated code calls.
trait Kernel {
    type Parameters;

    /// `footprint` is about how much cache the whole message takes, of which this may be a small part.
    ///
    /// # Safety
    /// The processor has `V`, and both sides are valid for trips `first..first + count` of the loop
    /// that `parameters` were worked out for. `count` is not 0.
    unsafe fn run<V: Vector>(
        to: *mut u8,
        from: *const u8,
        count: usize,
        parameters: &Self::Parameters,
        first: usize,
        footprint: usize,
    );
}

macro_rules! entry_point {
    ($name:ident, $vector:ident $(, $features:literal)?) => {
        /// The address of `K` for one width of vector. Off x86 only a dump asks for the wide ones.
        fn $name<K: Kernel>() -> usize {
            $(#[cfg_attr(target_arch = "x86_64", target_feature(enable = $features))])?
            unsafe extern "C" fn run<K: Kernel>(to: *mut u8, from: *const u8, count: usize, parameters: &K::Parameters, first: usize, footprint: usize) {
                // SAFETY: the planner asks only for levels that the processor has; the rest is the caller's.
                unsafe { K::run::<vector::$vector>(to, from, count, parameters, first, footprint) }
            }
            run::<K> as *const () as usize
        }
    };
}

entry_point!(for_baseline, V128);
entry_point!(for_simd128, V128, "sse4.2");
entry_point!(for_avx2, V256, "avx2,bmi1,bmi2,popcnt");
entry_point!(for_avx512, V512, "avx512f,avx512bw,avx512vl,avx512vbmi,avx512vbmi2,bmi1,bmi2,popcnt");

/// The address of `K`, which shuffles no bytes, for the widest vectors of `level`.
fn for_level<K: Kernel>(level: CpuLevel) -> usize {
    match level {
        CpuLevel::Baseline | CpuLevel::Simd128 => for_baseline::<K>(),
        CpuLevel::Avx2 => for_avx2::<K>(),
        CpuLevel::Avx512 => for_avx512::<K>(),
    }
}
