//! Turns a plan into native code, or into text.

mod isa;
mod machine_code;
mod memory;

use std::any::Any;
use std::fmt::Write;

use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::UserFuncName;
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Linkage, Module, ModuleError, default_libcall_names};

use memory::{Lender, Pages};

use crate::cpu::Cpu;
use crate::guest::Lock;
use crate::lower::{Count, Emitter, PATCH_NAMESPACE, Patch, entry_signature};
use crate::operation::Operation;
use crate::plan::{Plan, Role};

/// A generated function. It returns 0, so that a C function can end by jumping to it.
pub(crate) type Entry = unsafe extern "C" fn(user: usize, packed: usize, count: usize, first: usize) -> i32;

/// A stage on the way from a type to its code.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
    strum::VariantNames,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[non_exhaustive]
pub enum Stage {
    /// The normalised loop description.
    Loops,
    /// The strategy that was chosen for each loop.
    Plan,
    /// Cranelift IR.
    Clif,
    /// Machine code, as assembly.
    Asm,
}

/// One function of a compiled routine.
#[derive(Clone, Copy)]
pub(crate) struct Compiled {
    pub entry: Entry,
    /// A partial call starts and ends at a multiple of this many trips, or at the end of the node.
    pub granule: u64,
}

/// A compiled routine, with the memory that it runs in and reads.
pub(crate) struct Code {
    functions: foldhash::HashMap<(Operation, Role), Compiled>,
    /// The memory that it keeps alive.
    pub bytes: usize,
    _pages: Vec<Pages>,
    _tables: Vec<Box<dyn Any + Send + Sync>>,
}

impl Code {
    pub fn function(&self, operation: Operation, role: Role) -> Option<Compiled> {
        self.functions.get(&(operation, role)).copied()
    }
}

/// Cranelift's buffers. Reusing them saves a fifth of the time of a small compilation.
struct Workspace {
    context: Context,
    builder: FunctionBuilderContext,
}

static WORKSPACES: Lock<Vec<Box<Workspace>>> = Lock::new(Vec::new());

/// Frees all that is kept only for the next compilation.
pub(crate) fn release_spares() {
    WORKSPACES.with(std::mem::take);
    isa::release_spares();
    machine_code::release_spares();
    memory::release_spares();
}

impl Workspace {
    /// A workspace that `work` leaves by a panic is not used again.
    fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        let kept = WORKSPACES.with(Vec::pop);
        let mut workspace = kept.unwrap_or_else(|| {
            Box::new(Self { context: Context::new(), builder: FunctionBuilderContext::new() })
        });
        let result = work(&mut workspace);
        WORKSPACES.with(|kept| kept.push(workspace));
        result
    }

    /// Leaves the IR of function number `index` in the context, and returns its patches.
    fn lower(&mut self, plan: &Plan, index: usize, isa: &dyn TargetIsa) -> Vec<Patch> {
        self.context.clear();
        self.context.func.name = UserFuncName::user(0, index as u32);
        self.context.func.signature = entry_signature(isa.default_call_conv());
        let builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder);
        let function = &plan.functions[index];
        let mut emitter = Emitter {
            builder,
            operation: function.operation,
            message: (Count::Fixed(1), 0),
            needs_fence: false,
            patches: Vec::new(),
        };
        plan.emit(function, &mut emitter);
        emitter.builder.finalize(isa.frontend_config());
        emitter.patches
    }
}

/// Compiles for this process. `label` goes into the names that `perf` shows.
pub(crate) fn compile(plan: Plan, cpu: Cpu, label: u32) -> Result<Code, Box<ModuleError>> {
    let (isa, lender) = (isa::for_cpu(cpu), Lender::default());
    let mut builder = JITBuilder::with_isa(isa.clone(), default_libcall_names());
    builder.memory_provider(Box::new(lender.clone()));
    let mut module = JITModule::new(builder);

    // Functions call each other by number, and a module numbers them as they are declared.
    let signature = entry_signature(isa.default_call_conv());
    let mut ids: Vec<FuncId> = Vec::new();
    for (index, function) in plan.functions.iter().enumerate() {
        let name = format!("packjit_{}_{}_{label:08x}", plan.name(index), function.step.strategy);
        ids.push(module.declare_function(&name, Linkage::Local, &signature)?);
    }
    Workspace::with(|workspace| {
        ids.iter().enumerate().try_for_each(|(index, &id)| {
            let patches = workspace.lower(&plan, index, &*isa);
            machine_code::define(&mut module, id, &mut workspace.context, cpu, &patches)
        })
    })?;
    module.finalize_definitions()?;

    let functions = plan.functions.iter().zip(ids).map(|(function, id)| {
        // SAFETY: the function was declared with `entry_signature`, in the platform's C convention.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(id)) };
        ((function.operation, function.role), Compiled { entry, granule: function.step.granule() })
    });
    let (functions, pages) = (functions.collect(), lender.take_back());
    let bytes = plan.table_bytes + pages.iter().map(|pages| pages.length).sum::<usize>();
    Ok(Code { functions, bytes, _pages: pages, _tables: plan.tables })
}

/// The IR of every function or, with `assemble`, its machine code.
pub(crate) fn listing(plan: &Plan, cpu: Cpu, assemble: bool) -> String {
    let (isa, mut text) = (isa::for_cpu(cpu), String::new());
    Workspace::with(|workspace| {
        for index in 0..plan.functions.len() {
            let _ = writeln!(text, "; u0:{index} is {}(user, packed, count, first)", plan.name(index));
            let patches = workspace.lower(plan, index, &*isa);
            for (reference, name) in workspace.context.func.params.user_named_funcs() {
                let _ = match patches.get(name.index as usize).filter(|_| name.namespace == PATCH_NAMESPACE) {
                    Some(Patch::Symbol(symbol)) => {
                        writeln!(text, "; {reference} is the address of {}", symbol.name)
                    }
                    Some(Patch::Number(number)) => writeln!(text, "; {reference} is {number}"),
                    None => writeln!(text, "; {reference} is {}", plan.name(name.index as usize)),
                };
            }
            workspace.context.set_disasm(assemble);
            let body = match assemble {
                false => workspace.context.func.to_string(),
                true => match workspace.context.compile(&*isa, &mut ControlPlane::default()) {
                    Ok(code) => code.vcode.clone().unwrap_or_default(),
                    Err(error) => format!("; {}", error.inner),
                },
            };
            let _ = writeln!(text, "{body}");
        }
    });
    text
}
