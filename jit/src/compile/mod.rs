//! Turns a plan into native code: each function is lowered and compiled, and then all are linked into pages.

mod cranelift;
mod isa;
mod listing;
mod memory;

use std::io::{self, Write};
use std::ops::Range;

use cranelift_codegen::CodegenError;
pub use listing::Stage;
pub(crate) use listing::listing;
use memory::Pages;

use crate::cpu::Cpu;
use crate::description::Node;
use crate::guest::memory::{collect, extend};
use crate::kernels::Entry;
use crate::lower::clif::Patch;
use crate::lower::x86;
use crate::operation::Operation;
use crate::plan::{Plan, Role, Tables};

/// A function starts a cache line, which the constants of a leaf count on.
const FUNCTION_ALIGNMENT: usize = 64;

pub(crate) enum CompileError {
    Cranelift(CodegenError),
    /// Executable memory was refused.
    Memory(io::Error),
}

/// A compiled plan, with the memory that it runs in and reads.
pub(crate) struct Code {
    whole: Vec<(Operation, Entry)>,
    numbered: Vec<Entry>,
    /// By the id of the node, in order.
    by_node: Vec<(usize, Entry)>,
    /// The memory that it keeps alive.
    pub bytes: usize,
    _pages: Option<Pages>,
    _tables: Tables,
}

impl Code {
    /// The function for a whole message.
    pub fn whole(&self, operation: Operation) -> Option<Entry> {
        self.whole.iter().find(|&&(known, _)| known == operation).map(|&(_, entry)| entry)
    }

    #[inline]
    pub fn numbered(&self, number: usize) -> Option<Entry> {
        self.numbered.get(number).copied()
    }

    /// The function for some trips of a node.
    #[inline(always)]
    pub fn trips_of(&self, node: &Node) -> Option<Entry> {
        self.by_node.binary_search_by_key(&node.id(), |&(id, _)| id).ok().map(|found| self.by_node[found].1)
    }
}

/// Frees all that is kept only for the next compilation.
pub(crate) fn release_spares() {
    cranelift::release_spares();
    isa::release_spares();
    memory::release_spares();
}

/// The machine code of one function, before it has an address.
struct Unlinked {
    bytes: Vec<u8>,
    entry: usize,
    /// Where eight bytes are still to be filled in, and with what.
    patches: Vec<(usize, Patch)>,
}

/// Compiles for this process. `label` goes into the names that `perf` shows.
pub(crate) fn compile(plan: Plan, cpu: Cpu, label: u32) -> Result<Code, CompileError> {
    let (mut code, mut patches, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for function in &plan.functions {
        let unlinked = if function.is_leaf {
            let leaf = x86::encode(function, cpu);
            Unlinked { bytes: leaf.bytes, entry: leaf.entry, patches: Vec::new() }
        } else {
            cranelift::compile(function, cpu).map_err(CompileError::Cranelift)?
        };
        let start = code.len().next_multiple_of(FUNCTION_ALIGNMENT);
        let padding = std::iter::repeat_n(0, start - code.len());
        extend(&mut code, padding.chain(unlinked.bytes));
        patches.extend(unlinked.patches.into_iter().map(|(at, patch)| (start + at, patch)));
        places.push((start..code.len(), start + unlinked.entry));
    }

    let pages =
        (!code.is_empty()).then(|| Pages::writable(code.len())).transpose().map_err(CompileError::Memory)?;
    let base = pages.as_ref().map_or(0, |pages| pages.address);
    for (at, patch) in patches {
        let value = match patch {
            Patch::Function(number) => base + places[number].1,
            Patch::Symbol(symbol) => symbol.address,
            Patch::Number(number) => number as usize,
        };
        code[at..at + 8].copy_from_slice(&value.to_ne_bytes());
    }
    pages.iter().try_for_each(|pages| pages.seal(&code)).map_err(CompileError::Memory)?;
    // A profile without names is no reason to fail.
    let _ = name_for_perf(&plan, places.iter().map(|(bytes, _)| base + bytes.start..base + bytes.end), label);

    // SAFETY: both machines emit functions of this type, in the platform's C convention.
    let entry = |&(_, entry): &(_, usize)| unsafe {
        std::mem::transmute::<*const (), Entry>(std::ptr::with_exposed_provenance(base + entry))
    };
    let entries = plan.entries.get_or_init(|| collect(places.iter().map(entry)));
    let (mut whole, mut numbered, mut by_node) = (Vec::new(), Vec::new(), Vec::new());
    for &(role, number) in &plan.roles {
        match role {
            Role::Whole(operation) => whole.push((operation, entries[number])),
            Role::Numbered(_) => numbered.push(entries[number]),
            Role::Trips(id) => by_node.push((id, entries[number])),
        }
    }
    by_node.sort_unstable_by_key(|&(id, _)| id);
    let bytes = plan.tables.bytes + pages.as_ref().map_or(0, |pages| pages.length);
    Ok(Code { whole, numbered, by_node, bytes, _pages: pages, _tables: plan.tables })
}

/// `perf record` sets the variable, and reads the file.
fn name_for_perf(plan: &Plan, functions: impl Iterator<Item = Range<usize>>, label: u32) -> io::Result<()> {
    if std::env::var_os("PERF_BUILDID_DIR").is_none() {
        return Ok(());
    }
    let line = |(number, bytes): (usize, Range<usize>)| {
        format!("{:x} {:x} packjit_{}_{label:08x}\n", bytes.start, bytes.len(), plan.name(number))
    };
    let mut map = std::fs::File::options()
        .create(true)
        .append(true)
        .open(format!("/tmp/perf-{}.map", std::process::id()))?;
    map.write_all(functions.enumerate().map(line).collect::<String>().as_bytes())
}
