//! Committing a type, and asking what runs it.

use std::ffi::{c_char, c_int};
use std::mem::MaybeUninit;

use packjit::CpuLevel;

use crate::boundary::{answer, choice, long_c_string, required};
use crate::reduce::reduction;
use crate::status::{Outcome, c_string, guard};
use crate::types::{Type, datatype};

/// A committed type. It never changes, and any number of threads may use it at once.
pub struct Packer(pub(crate) packjit::Packer);

/// Refuses a null packer.
#[inline]
pub(crate) fn committed(handle: Option<&Packer>) -> Outcome<&packjit::Packer> {
    Ok(&required(handle, "packer")?.0)
}

/// When code is generated.
#[repr(C)]
pub enum Mode {
    /// As `PACKJIT_MODE` says, or else at commit.
    Default = 0,
    /// At commit.
    Compile = 1,
    /// Once it has paid for itself.
    Lazy = 2,
    /// Never.
    Interpret = 3,
}

/// How much of a processor's vector unit may be used.
#[repr(C)]
pub enum Cpu {
    /// As much as the processor has and `PACKJIT_CPU` allows.
    Default = 0,
    /// What every processor of the architecture has.
    Baseline = 1,
    /// SSE4.2 or NEON.
    Simd128 = 2,
    /// AVX2.
    Avx2 = 3,
    /// AVX-512 with VBMI2.
    Avx512 = 4,
    /// AVX-512 without VBMI, which is less than `PACKJIT_CPU_AVX512`.
    Avx512bw = 5,
}

/// Whether every call is checked against the interpreter, which is many times slower.
#[repr(C)]
pub enum Verify {
    /// As `PACKJIT_VERIFY` says, or else not.
    Default = 0,
    /// It is.
    On = 1,
    /// It is not.
    Off = 2,
}

/// Choices at commit. All zeros are the defaults.
#[repr(C)]
pub struct Options {
    /// A `packjit_mode`.
    pub mode: c_int,
    /// A `packjit_cpu`.
    pub max_cpu: c_int,
    /// A `packjit_verify`.
    pub verify: c_int,
}

/// What a packer compiles as a unit.
#[repr(C)]
pub enum Routine {
    /// `packjit_pack` and `packjit_unpack`.
    PackAndUnpack = 0,
    /// `packjit_pack_range`.
    PackRange = 1,
    /// `packjit_unpack_range`.
    UnpackRange = 2,
    /// `packjit_copy`.
    Copy = 3,
    /// `packjit_pack_external` and `packjit_unpack_external`.
    External32 = 4,
    /// Add a `packjit_reduce` to this for `packjit_accumulate`.
    Accumulate = 32,
}

/// A stage of the compiler.
#[repr(C)]
pub enum Stage {
    /// The normalised loop description.
    Loops = 0,
    /// The loops and blocks that were chosen, and the candidates that lost.
    Plan = 1,
    /// Cranelift IR.
    Clif = 2,
    /// Assembly.
    Asm = 3,
}

/// An instruction set that the compiler can emit.
#[repr(C)]
pub enum Architecture {
    /// 64-bit x86.
    X86_64 = 0,
    /// 64-bit Arm.
    Aarch64 = 1,
}

fn cpu_level(value: c_int) -> Outcome<Option<CpuLevel>> {
    use CpuLevel::{Avx2, Avx512, Avx512Bw, Baseline, Simd128};
    choice(
        &[None, Some(Baseline), Some(Simd128), Some(Avx2), Some(Avx512), Some(Avx512Bw)],
        value,
        "packjit_cpu",
    )
}

fn routine_of(value: c_int) -> Outcome<packjit::Routine> {
    use packjit::Routine::{Accumulate, Copy, External32, PackAndUnpack, PackRange, UnpackRange};
    match value.saturating_sub(Routine::Accumulate as c_int) {
        ..0 => choice(&[PackAndUnpack, PackRange, UnpackRange, Copy, External32], value, "packjit_routine"),
        added => reduction(added).map(Accumulate),
    }
}

fn stage_of(value: c_int) -> Outcome<packjit::Stage> {
    use packjit::Stage::{Asm, Clif, Loops, Plan};
    choice(&[Loops, Plan, Clif, Asm], value, "packjit_stage")
}

impl Options {
    fn resolve(&self) -> Outcome<packjit::Options> {
        use packjit::Mode::{Compile, Interpret, Lazy};
        let mode = choice(&[None, Some(Compile), Some(Lazy), Some(Interpret)], self.mode, "packjit_mode")?;
        let verify = choice(&[None, Some(true), Some(false)], self.verify, "packjit_verify")?;
        let options = mode.into_iter().fold(packjit::Options::new(), packjit::Options::mode);
        let options = verify.into_iter().fold(options, packjit::Options::verify);
        Ok(cpu_level(self.max_cpu)?.into_iter().fold(options, packjit::Options::max_cpu_level))
    }
}

/// Compiles a type, or finds its layout in the cache. The packer outlives the type.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_commit(
    r#type: Option<&Type>,
    packer: Option<&mut MaybeUninit<*mut Packer>>,
) -> c_int {
    packjit_commit_with(r#type, None, packer)
}

/// `packjit_commit` with options, which may be null.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_commit_with(
    r#type: Option<&Type>,
    options: Option<&Options>,
    packer: Option<&mut MaybeUninit<*mut Packer>>,
) -> c_int {
    packjit_commit_threaded(r#type, options, 0, packer)
}

/// `packjit_commit_with` for a packer that shares each large pack, unpack and copy among `threads` threads, of which
/// the caller's is one. 0 stands for what `PACKJIT_THREADS` says, or else 1.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_commit_threaded(
    r#type: Option<&Type>,
    options: Option<&Options>,
    threads: usize,
    packer: Option<&mut MaybeUninit<*mut Packer>>,
) -> c_int {
    answer(packer, || {
        let options = options.map(Options::resolve).transpose()?.unwrap_or_default();
        let options = if threads == 0 { options } else { options.threads(threads) };
        Ok(Box::into_raw(Box::new(Packer(datatype(r#type)?.commit_with(&options)?))))
    })
}

/// Frees a packer. Its cursors go on working. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_free(packer: Option<Box<Packer>>) {
    drop(packer);
}

/// The type that was committed, without its name or attributes, for the caller to free.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_type(
    packer: Option<&Packer>,
    r#type: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    answer(r#type, || Ok(Type::handle(committed(packer)?.datatype().clone())))
}

/// Whether compiled code packs and unpacks. Unless it is null, `description` gets the level of processor, or why
/// the interpreter runs; free it with `packjit_string_free`.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_engine(
    packer: Option<&Packer>,
    compiled: Option<&mut MaybeUninit<bool>>,
    description: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    answer(compiled, || {
        let engine = committed(packer)?.engine();
        if let Some(description) = description {
            description.write(c_string(&engine).into_raw());
        }
        Ok(engine.is_compiled())
    })
}

/// Compiles a `packjit_routine` for one item now instead of on first use. Unless it is null, `compiled` says whether that worked.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_prepare(
    packer: Option<&Packer>,
    routine: c_int,
    compiled: Option<&mut MaybeUninit<bool>>,
) -> c_int {
    packjit_packer_prepare_for(packer, routine, 1, compiled)
}

/// `packjit_packer_prepare` for `count` items. Counts within a factor of about four share their code.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_prepare_for(
    packer: Option<&Packer>,
    routine: c_int,
    count: usize,
    compiled: Option<&mut MaybeUninit<bool>>,
) -> c_int {
    guard(|| {
        let engine = committed(packer)?.prepare_for(routine_of(routine)?, count)?;
        compiled.unwrap_or(&mut MaybeUninit::uninit()).write(engine.is_compiled());
        Ok(())
    })
}

/// The smallest range of `count` items, in packed bytes, that runs at full speed.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_natural_range(
    packer: Option<&Packer>,
    count: usize,
    bytes: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(bytes, || Ok(committed(packer)?.natural_range(count)?))
}

/// Whether `count` items are proved to name no byte twice.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_is_disjoint(
    packer: Option<&Packer>,
    count: usize,
    disjoint: Option<&mut MaybeUninit<bool>>,
) -> c_int {
    answer(disjoint, || Ok(committed(packer)?.is_disjoint(count)))
}

/// The text of a `packjit_stage` of packing and unpacking. Free it with `packjit_string_free`.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_dump(
    packer: Option<&Packer>,
    stage: c_int,
    text: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    answer(text, || {
        let (packer, architecture) =
            (committed(packer)?, packjit::Architecture::HOST.unwrap_or(packjit::Architecture::X86_64));
        long_c_string(packer.dump_for(
            stage_of(stage)?,
            packjit::Routine::PackAndUnpack,
            architecture,
            packer.cpu_level(),
        )?)
    })
}

/// `packjit_packer_dump` for any `packjit_routine`, `packjit_architecture` and `packjit_cpu`.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_packer_dump_for(
    packer: Option<&Packer>,
    stage: c_int,
    routine: c_int,
    architecture: c_int,
    cpu: c_int,
    text: Option<&mut MaybeUninit<*mut c_char>>,
) -> c_int {
    use packjit::Architecture::{Aarch64, X86_64};
    answer(text, || {
        let packer = committed(packer)?;
        let architecture = choice(&[X86_64, Aarch64], architecture, "packjit_architecture")?;
        let level = cpu_level(cpu)?.unwrap_or(packer.cpu_level());
        long_c_string(packer.dump_for(stage_of(stage)?, routine_of(routine)?, architecture, level)?)
    })
}
