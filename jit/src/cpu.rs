//! The processor that code is planned for.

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
    /// AVX-512 without its byte permutes: Skylake and Cascade Lake servers.
    Avx512Bw,
    /// AVX-512 with VBMI2: Ice Lake, Zen 4 and later.
    Avx512,
}

impl CpuLevel {
    /// The highest level that this processor has.
    pub fn detected() -> Self {
        detect()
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
    } else if !has!("avx512f", "avx512bw", "avx512dq", "avx512vl") {
        CpuLevel::Avx2
    } else if !has!("avx512vbmi", "avx512vbmi2") {
        CpuLevel::Avx512Bw
    } else {
        CpuLevel::Avx512
    }
}

#[cfg(not(target_arch = "x86_64"))]
fn detect() -> CpuLevel {
    if Architecture::HOST.is_some() { CpuLevel::Simd128 } else { CpuLevel::Baseline }
}

/// The sizes of a core's data caches, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Caches {
    /// The first level.
    pub l1: u64,
    /// The second level.
    pub l2: u64,
    /// The last level, which other cores share.
    pub l3: u64,
}

impl Caches {
    /// Those of a common server, for a system that does not tell.
    pub const TYPICAL: Self = Self { l1: 32 << 10, l2: 1 << 20, l3: 32 << 20 };

    /// Those of this machine.
    pub fn detected() -> Self {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            // SAFETY: `sysconf` only reads what the C library found out at start-up.
            let size = |name| u64::try_from(unsafe { libc::sysconf(name) }).ok().filter(|&size| size > 0);
            Self {
                l1: size(libc::_SC_LEVEL1_DCACHE_SIZE).unwrap_or(Self::TYPICAL.l1),
                l2: size(libc::_SC_LEVEL2_CACHE_SIZE).unwrap_or(Self::TYPICAL.l2),
                l3: size(libc::_SC_LEVEL3_CACHE_SIZE).unwrap_or(Self::TYPICAL.l3),
            }
        }
        #[cfg(not(all(target_os = "linux", target_env = "gnu")))]
        Self::TYPICAL
    }
}

/// What the planner knows of a processor: the features that it may use, and its caches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cpu {
    pub(crate) architecture: Architecture,
    /// It can rearrange the bytes of a 16-byte vector: SSSE3 or NEON.
    pub(crate) has_shuffles: bool,
    /// It has vectors of 32 bytes: AVX2.
    pub(crate) has_wide_vectors: bool,
    /// It has vectors of 64 bytes, and can load and store any of their bytes alone: AVX-512.
    pub(crate) has_masks: bool,
    /// It can move single bytes right across such a vector: VBMI and VBMI2.
    pub(crate) has_byte_permutes: bool,
    pub(crate) caches: Caches,
}

impl Cpu {
    /// `architecture` with those of its features that `level` allows.
    pub fn new(architecture: Architecture, level: CpuLevel, caches: Caches) -> Self {
        let on_x86 = |least| architecture == Architecture::X86_64 && level >= least;
        Self {
            architecture,
            has_shuffles: level >= CpuLevel::Simd128,
            has_wide_vectors: on_x86(CpuLevel::Avx2),
            has_masks: on_x86(CpuLevel::Avx512Bw),
            has_byte_permutes: on_x86(CpuLevel::Avx512),
            caches,
        }
    }
}
