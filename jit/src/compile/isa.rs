//! Cranelift's description of each processor, built once.

use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use target_lexicon::{Aarch64Architecture, Triple};

use crate::cpu::{Architecture, Cpu};
use crate::guest::Lock;

/// Cranelift's vectors are 128 bits wide, so AVX-512 adds nothing to these.
const WITH_SHUFFLES: &[&str] = &["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"];
const WITH_WIDE_VECTORS: &[&str] = &["has_avx", "has_avx2", "has_bmi1", "has_bmi2"];

static BUILT: Lock<Vec<(Cpu, OwnedTargetIsa)>> = Lock::new(Vec::new());

pub(super) fn for_cpu(cpu: Cpu) -> OwnedTargetIsa {
    BUILT.with(|built| match built.iter().find(|(known, _)| *known == cpu) {
        Some((_, isa)) => isa.clone(),
        None => built.push_mut((cpu, build(cpu))).1.clone(),
    })
}

pub(super) fn release_spares() {
    BUILT.with(std::mem::take);
}

fn build(cpu: Cpu) -> OwnedTargetIsa {
    let mut flags = settings::builder();
    for (name, value) in [
        // The planner unrolls and folds constants itself; the optimiser only adds compile time.
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("unwind_info", "false"),
        ("log2_min_function_alignment", "6"),
    ] {
        flags.set(name, value).expect("a setting that Cranelift has");
    }
    let architecture = match cpu.architecture {
        Architecture::X86_64 => target_lexicon::Architecture::X86_64,
        Architecture::Aarch64 => target_lexicon::Architecture::Aarch64(Aarch64Architecture::Aarch64),
    };
    let mut builder =
        isa::lookup(Triple { architecture, ..Triple::host() }).expect("both back ends are built in");
    if cpu.architecture == Architecture::X86_64 {
        let groups = [(cpu.has_shuffles, WITH_SHUFFLES), (cpu.has_wide_vectors, WITH_WIDE_VECTORS)];
        for feature in groups.into_iter().filter(|(is_there, _)| *is_there).flat_map(|(_, names)| names) {
            builder.enable(feature).expect("a feature that Cranelift has");
        }
    }
    builder.finish(settings::Flags::new(flags)).expect("settings that go together")
}
