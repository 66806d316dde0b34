//! The processor that code is planned for.

use std::sync::LazyLock;

/// An instruction set that the compiler can emit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(ascii_case_insensitive)]
#[non_exhaustive]
pub enum Architecture {
    /// 64-bit x86.
    #[strum(to_string = "x86_64", serialize = "x86-64", serialize = "amd64")]
    X86_64,
    /// 64-bit Arm.
    #[strum(to_string = "aarch64", serialize = "arm64")]
    Aarch64,
}

impl Architecture {
    /// That of this process, if the compiler supports it.
    pub const HOST: Option<Self> = if cfg!(target_arch = "x86_64") {
        Some(Self::X86_64)
    } else if cfg!(target_arch = "aarch64") {
        Some(Self::Aarch64)
    } else {
        None
    };
}

/// How much of a processor's vector unit may be used. Each level includes those before it.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum CpuLevel {
    /// What every processor of the architecture has: 16-byte moves, but no byte shuffles.
    Baseline,
    /// SSE4.2 or NEON.
    Simd128,
    /// AVX2, with BMI2.
    Avx2,
    /// AVX-512 with VBMI2: Ice Lake, Zen 4 and later.
    Avx512,
}

impl CpuLevel {
    /// The highest level that this processor has.
    pub fn detected() -> Self {
        static DETECTED: LazyLock<CpuLevel> = LazyLock::new(detect);
        *DETECTED
    }
}

#[cfg(target_arch = "x86_64")]
fn detect() -> CpuLevel {
    macro_rules! has {
        ($($feature:tt),*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    if !has!("sse3", "ssse3", "sse4.1", "sse4.2", "popcnt") {
        CpuLevel::Baseline
    } else if !has!("avx", "avx2", "bmi1", "bmi2") {
        CpuLevel::Simd128
    } else if !has!("avx512f", "avx512bw", "avx512vl", "avx512vbmi", "avx512vbmi2") {
        CpuLevel::Avx2
    } else {
        CpuLevel::Avx512
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> CpuLevel {
    if Architecture::HOST.is_some() { CpuLevel::Simd128 } else { CpuLevel::Baseline }
}

/// An architecture and a level that it can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cpu {
    pub(crate) architecture: Architecture,
    pub(crate) level: CpuLevel,
}

impl Cpu {
    /// `architecture` at `level`, or at its highest level if it has no such thing.
    pub fn new(architecture: Architecture, level: CpuLevel) -> Self {
        match architecture {
            Architecture::X86_64 => Self { architecture, level },
            Architecture::Aarch64 => Self { architecture, level: level.min(CpuLevel::Simd128) },
        }
    }
}
