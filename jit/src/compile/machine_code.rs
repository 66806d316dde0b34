//! From IR to machine code, once for each different function.
//!
//! Many layouts differ only in the kernel, the tables and the counts that they pass on. Those are
//! patched in afterwards, so such a layout commits without running Cranelift's back end, which is
//! three quarters of the time of a small commit.

use std::sync::{Arc, LazyLock};

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::function::FunctionStencil;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenError, Context, FinalizedMachReloc};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module, ModuleError, ModuleReloc, ModuleRelocTarget};
use quick_cache::sync::Cache;

use crate::cpu::Cpu;
use crate::lower::{PATCH_NAMESPACE, Patch};

/// Longer functions have sizes and strides in them, and hardly ever recur.
const MOST_INSTRUCTIONS_KEPT: usize = 32;
const FUNCTIONS_KEPT: usize = 128;

/// All that machine code depends on: a stencil is a function without its names.
#[derive(Clone, PartialEq, Hash)]
struct Source(Cpu, FunctionStencil);

// IR holds floats as bits, so every stencil equals itself.
impl Eq for Source {}

struct MachineCode {
    bytes: Vec<u8>,
    alignment: u64,
    relocations: Vec<FinalizedMachReloc>,
}

fn generate(context: &mut Context, isa: &dyn TargetIsa) -> Result<Arc<MachineCode>, CodegenError> {
    let buffer = &context.compile(isa, &mut ControlPlane::default()).map_err(|error| error.inner)?.buffer;
    let (bytes, relocations) = (buffer.data().to_vec(), buffer.relocs().to_vec());
    Ok(Arc::new(MachineCode { bytes, alignment: buffer.alignment.into(), relocations }))
}

/// Defines `id` as the function in `context`, with its `patches` filled in.
pub(super) fn define(
    module: &mut JITModule,
    id: FuncId,
    context: &mut Context,
    cpu: Cpu,
    patches: &[Patch],
) -> Result<(), Box<ModuleError>> {
    static KEPT: LazyLock<Cache<Source, Arc<MachineCode>>> = LazyLock::new(|| Cache::new(FUNCTIONS_KEPT));
    let code = match context.func.dfg.num_insts() {
        ..=MOST_INSTRUCTIONS_KEPT => KEPT
            .get_or_insert_with(&Source(cpu, context.func.stencil.clone()), || {
                generate(context, module.isa())
            }),
        _ => generate(context, module.isa()),
    };
    let code = code.map_err(ModuleError::Compilation)?;

    let (mut bytes, mut calls) = (code.bytes.clone(), Vec::new());
    for relocation in &code.relocations {
        match ModuleReloc::from_mach_reloc(relocation, &context.func, id) {
            ModuleReloc {
                name: ModuleRelocTarget::User { namespace: PATCH_NAMESPACE, index },
                kind: Reloc::Abs8,
                offset,
                addend,
            } => {
                let value = patches[index as usize].value().wrapping_add_signed(addend);
                bytes[offset as usize..][..8].copy_from_slice(&value.to_ne_bytes());
            }
            call => calls.push(call),
        }
    }
    Ok(module.define_function_bytes(id, code.alignment, &bytes, &calls)?)
}
