//! Runs Cranelift on one function, or finds that it has compiled the same IR before.
//!
//! Many functions differ only in the callees, the tables and the counts that they pass on. Those are patched in
//! afterwards, so such a function needs no run of the back end, which takes most of the time of a small commit.

use std::sync::Arc;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::ExternalName;
use cranelift_codegen::ir::function::FunctionStencil;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenError, Context, FinalizedRelocTarget};
use cranelift_frontend::FunctionBuilderContext;
use quick_cache::unsync::Cache;

use super::{Unlinked, isa};
use crate::cpu::Cpu;
use crate::guest::{Lock, memory};
use crate::lower::clif::{self, Patch};
use crate::plan::Function;

/// Longer functions have sizes and strides in them, and hardly ever recur.
const MOST_INSTRUCTIONS_KEPT: usize = 96;
const FUNCTIONS_KEPT: usize = 128;
/// A generous guess at what the back end allocates for each instruction.
const BYTES_PER_INSTRUCTION: usize = 2 << 10;

/// All that machine code depends on: a stencil is a function without its names.
#[derive(Clone, PartialEq, Hash)]
struct Source(Cpu, FunctionStencil);

// IR holds floats as bits, so every stencil equals itself.
impl Eq for Source {}

struct MachineCode {
    bytes: Vec<u8>,
    /// Where each patch goes, and its number.
    holes: Vec<(usize, usize)>,
}

static KEPT: Lock<Option<Cache<Source, Arc<MachineCode>>>> = Lock::new(None);
/// Cranelift's buffers. Reusing them saves a fifth of the time of a small compilation.
static WORKSPACES: Lock<Vec<Box<(Context, FunctionBuilderContext)>>> = Lock::new(Vec::new());

pub(super) fn release_spares() {
    KEPT.with(Option::take);
    WORKSPACES.with(std::mem::take);
}

/// Gives `work` the IR of `function`, and its patches. A workspace that is left by a panic is not used again.
pub(super) fn with_ir<T>(
    function: &Function,
    cpu: Cpu,
    work: impl FnOnce(&mut Context, &dyn TargetIsa, Vec<Patch>) -> T,
) -> T {
    let mut workspace = WORKSPACES
        .with(Vec::pop)
        .unwrap_or_else(|| Box::new((Context::new(), FunctionBuilderContext::new())));
    let ((context, builder), isa) = (&mut *workspace, isa::for_cpu(cpu));
    context.clear();
    let patches = clif::emit(function, &mut context.func, builder, &*isa);
    let result = work(context, &*isa, patches);
    WORKSPACES.with(|kept| kept.push(workspace));
    result
}

pub(super) fn compile(function: &Function, cpu: Cpu) -> Result<Unlinked, CodegenError> {
    with_ir(function, cpu, |context, isa, patches| {
        let code = match context.func.dfg.num_insts() {
            ..=MOST_INSTRUCTIONS_KEPT => find_or_generate(context, isa, cpu)?,
            _ => generate(context, isa)?,
        };
        let patches = code.holes.iter().map(|&(at, number)| (at, patches[number])).collect();
        Ok(Unlinked { bytes: code.bytes.clone(), entry: 0, patches })
    })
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

fn generate(context: &mut Context, isa: &dyn TargetIsa) -> Result<Arc<MachineCode>, CodegenError> {
    memory::will_allocate(context.func.dfg.num_insts() * BYTES_PER_INSTRUCTION);
    let buffer = &context.compile(isa, &mut ControlPlane::default()).map_err(|error| error.inner)?.buffer;
    // Names are declared in the order of their patches.
    let holes = buffer.relocs().iter().map(|relocation| {
        match (&relocation.target, relocation.kind, relocation.addend) {
            (FinalizedRelocTarget::ExternalName(ExternalName::User(name)), Reloc::Abs8, 0) => {
                Ok((relocation.offset as usize, name.as_u32() as usize))
            }
            _ => Err(CodegenError::Unsupported(format!("{relocation:?}"))),
        }
    });
    Ok(Arc::new(MachineCode { holes: holes.collect::<Result<_, _>>()?, bytes: buffer.data().to_vec() }))
}
