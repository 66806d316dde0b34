//! From IR to machine code, once for each different function.
//!
//! Many layouts differ only in the kernel, the tables and the counts that they pass on. Those are
//! patched in afterwards, so such a layout commits without running Cranelift's back end, which is
//! three quarters of the time of a small commit.

use std::sync::Arc;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::function::FunctionStencil;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenError, Context, FinalizedMachReloc};
use cranelift_jit::JITModule;
use cranelift_module::{FuncId, Module, ModuleError, ModuleReloc, ModuleRelocTarget};
use quick_cache::unsync::Cache;

use crate::cpu::Cpu;
use crate::guest::{Lock, memory};
use crate::lower::{PATCH_NAMESPACE, Patch};

/// Longer functions have sizes and strides in them, and hardly ever recur.
const MOST_INSTRUCTIONS_KEPT: usize = 32;
const FUNCTIONS_KEPT: usize = 128;

/// A generous guess at what the back end allocates for each instruction.
const BYTES_PER_INSTRUCTION: usize = 2 << 10;

static KEPT: Lock<Option<Cache<Source, Arc<MachineCode>>>> = Lock::new(None);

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
    memory::will_allocate(context.func.dfg.num_insts() * BYTES_PER_INSTRUCTION);
    let buffer = &context.compile(isa, &mut ControlPlane::default()).map_err(|error| error.inner)?.buffer;
    let (bytes, relocations) = (buffer.data().to_vec(), buffer.relocs().to_vec());
    Ok(Arc::new(MachineCode { bytes, alignment: buffer.alignment.into(), relocations }))
}

fn find_or_generate(
    context: &mut Context,
    isa: &dyn TargetIsa,
    cpu: Cpu,
) -> Result<Arc<MachineCode>, CodegenError> {
    let source = Source(cpu, context.func.stencil.clone());
    if let Some(code) = KEPT.with(|kept| kept.as_ref()?.get(&source).cloned()) {
        return Ok(code);
    }
    let code = generate(context, isa)?;
    KEPT.with(|kept| kept.get_or_insert_with(|| Cache::new(FUNCTIONS_KEPT)).insert(source, code.clone()));
    Ok(code)
}

pub(super) fn release_spares() {
    KEPT.with(Option::take);
}

/// Defines `id` as the function in `context`, with its `patches` filled in.
pub(super) fn define(
    module: &mut JITModule,
    id: FuncId,
    context: &mut Context,
    cpu: Cpu,
    patches: &[Patch],
) -> Result<(), Box<ModuleError>> {
    let code = match context.func.dfg.num_insts() {
        ..=MOST_INSTRUCTIONS_KEPT => find_or_generate(context, module.isa(), cpu),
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
