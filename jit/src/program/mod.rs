//! A layout that is ready to run: the front of this crate.

mod cache;
mod execute;
mod fit;
mod settings;
mod shortcut;
mod verify;

use std::fs::File;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::fd::FromRawFd;
use std::sync::Arc;

use strum::VariantArray;

pub(crate) use cache::release_cache;
use cache::{Key, Slot};
use execute::Call;
pub use settings::{Engine, Fallback, Mode, Settings};
pub use shortcut::Direct;
use shortcut::Shortcut;

use crate::compile::{Code, Stage, listing};
use crate::cpu::{Architecture, Cpu, CpuLevel};
use crate::description::{Element, Layout, Node};
use crate::guest::{Memo, OutOfMemory, holding_float_exceptions, memory, on_own_stack};
use crate::kernels::elements;
use crate::operation::{Operation, Reduction};
use crate::plan::{Items, Routine};

/// Why a call failed. It has left the destination as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// The two engines disagreed.
    Mismatch {
        /// The first byte that differs, counted among those that the call writes, in type-map order.
        byte: usize,
    },
    /// There was no memory to ready the routine, or to check the call.
    OutOfMemory(OutOfMemory),
}

impl From<OutOfMemory> for Failure {
    fn from(lack: OutOfMemory) -> Self {
        Self::OutOfMemory(lack)
    }
}

/// Items of one layout, one extent apart, and the routines that have been needed for them so far.
pub struct Program {
    /// One for each operation, filled when it is compiled.
    shortcuts: [Shortcut; 3 + Reduction::VARIANTS.len()],
    layout: Layout,
    extent: i64,
    settings: Settings,
    /// What every call is checked against, if that was asked for.
    reference: Option<Layout>,
    slots: [Memo<Arc<Slot>>; 4 + Reduction::VARIANTS.len()],
}

impl Program {
    /// Compiles nothing yet. `layout` is normalised; `reference` is the same before that.
    pub fn new(layout: Layout, extent: i64, mut settings: Settings, reference: Option<Layout>) -> Self {
        settings.level = settings.level.min(CpuLevel::detected());
        Self { shortcuts: Default::default(), layout, extent, settings, reference, slots: Default::default() }
    }

    /// The layout of one item.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether `operation` is defined on `element`. A program is run only with those that are.
    pub fn supports(operation: Operation, element: Element) -> bool {
        elements::kernel(operation, element, CpuLevel::Baseline).is_some()
    }

    /// Readies a routine as its first use would: it is compiled now in [`Mode::Compile`] or with
    /// `even_if_lazy`.
    pub fn prepare(&self, routine: Routine, even_if_lazy: bool) -> Result<(), OutOfMemory> {
        if let Some(slot) = self.slot(routine)? {
            self.code(slot, routine, || even_if_lazy);
        }
        Ok(())
    }

    /// What would run a routine, which this readies.
    pub fn engine(&self, routine: Routine) -> Engine {
        let Ok(slot) = self.prepare(routine, false).and_then(|()| self.slot(routine)) else {
            return Engine::Interpreter(Fallback::OutOfMemory);
        };
        match (slot.map(|slot| slot.outcome()), self.settings.mode) {
            (_, Mode::Interpret) => Engine::Interpreter(Fallback::Requested),
            (Some(None), Mode::Compile) => Engine::Interpreter(Fallback::OutOfMemory),
            (Some(None), _) => Engine::Interpreter(Fallback::NotYetPaid),
            (Some(Some(Err(fallback))), _) => Engine::Interpreter(fallback.clone()),
            (None | Some(Some(Ok(_))), _) => Engine::Compiled(self.settings.level),
        }
    }

    /// The text of one stage of a routine, for `cpu`.
    pub fn dump(&self, stage: Stage, routine: Routine, cpu: Cpu) -> Result<String, OutOfMemory> {
        let print = || {
            let Some(item) = self.layout.node.as_ref().filter(|_| stage != Stage::Loops) else {
                return memory::to_string(&self.layout);
            };
            let plan = Slot::private(self.key(item, routine)).plan(cpu);
            if stage == Stage::Plan {
                memory::to_string(plan)
            } else {
                listing(&plan, cpu, stage == Stage::Asm)
            }
        };
        on_own_stack(|| holding_float_exceptions(print))
    }

    /// Generated code that does all of [`Self::run`] in one call, if there is some yet. Where there is,
    /// `count` is not 0, and the packed size and every displacement fit an `i64`. `first_byte` is the
    /// caller's own copy of `self.first_byte(0)`.
    #[inline]
    pub fn direct(&self, operation: Operation, count: usize, first_byte: usize) -> Option<Direct> {
        self.shortcuts[Shortcut::index(operation)].direct(operation, count, first_byte)
    }

    /// The address of the byte that is packed first.
    #[inline]
    pub fn first_byte(&self, base: usize) -> usize {
        base.wrapping_add(self.layout.offset as usize)
    }

    /// Carries out `operation` on `count` items at `base`. For a copy, `packed` is the source's base.
    ///
    /// # Safety
    /// The packed size and the span of the items fit an `i64`. Each side is valid for the bytes that
    /// `operation` reads and writes there, its provenance is exposed, and those that are written are
    /// not also on the other side.
    pub unsafe fn run(
        &self,
        operation: Operation,
        base: usize,
        packed: usize,
        count: u64,
    ) -> Result<(), Failure> {
        let (routine, packed) = match operation {
            Operation::Pack | Operation::Unpack => (Routine::PackAndUnpack, packed),
            Operation::Copy => (Routine::Copy, self.first_byte(packed)),
            Operation::Accumulate(reduction) => (Routine::Accumulate(reduction), packed),
        };
        // SAFETY: passed on from the caller.
        unsafe {
            self.execute(
                routine,
                operation,
                base,
                packed,
                count,
                0..count * self.layout.size(),
                |call, items| {
                    call.whole(items, count);
                },
            )
        }
    }

    /// Packs or unpacks `bytes` of the packed stream of `count` items. `packed` is where they start.
    ///
    /// # Safety
    /// As for [`Self::run`]; `bytes` lie within the stream and cut no element that is converted.
    pub unsafe fn run_range(
        &self,
        operation: Operation,
        base: usize,
        packed: usize,
        count: u64,
        bytes: Range<u64>,
    ) -> Result<(), Failure> {
        let routine = if operation == Operation::Pack { Routine::PackRange } else { Routine::UnpackRange };
        // SAFETY: passed on from the caller.
        unsafe {
            self.execute(routine, operation, base, packed, count, bytes.clone(), |call, items| {
                call.range(&items.all, bytes)
            })
        }
    }

    /// Where in the packed stream the first value is that packing or unpacking `bytes` cannot convert.
    ///
    /// # Safety
    /// As for [`Self::run_range`], but nothing is written.
    pub unsafe fn first_misfit(
        &self,
        operation: Operation,
        base: usize,
        packed: usize,
        bytes: Range<u64>,
    ) -> Result<Option<u64>, OutOfMemory> {
        let Some(slot) = self.slot(Routine::PackAndUnpack)?.filter(|_| !bytes.is_empty()) else {
            return Ok(None);
        };
        // SAFETY: passed on from the caller.
        Ok(unsafe { fit::first_misfit(operation, &slot.items.all, self.first_byte(base), packed, bytes) })
    }

    /// Whether [`Self::first_misfit`] can find anything. This visits the whole description.
    pub fn can_misfit(&self, operation: Operation) -> bool {
        self.layout.elements().any(|element| fit::can_misfit(operation, element))
    }

    #[expect(clippy::too_many_arguments, reason = "the two public forms differ only in `body`")]
    unsafe fn execute(
        &self,
        routine: Routine,
        operation: Operation,
        base: usize,
        packed: usize,
        count: u64,
        bytes: Range<u64>,
        body: impl FnOnce(Call, &Items),
    ) -> Result<(), Failure> {
        let Some(slot) = self.slot(routine)?.filter(|_| !bytes.is_empty()) else { return Ok(()) };
        let code = self.code(slot, routine, || {
            let item = slot.items.item.summary();
            slot.has_earned_compiling((bytes.end - bytes.start) / (item.size / item.runs))
        });
        let call = Call { operation, user: self.first_byte(base), packed, code };
        match &self.reference {
            None => {
                body(call, &slot.items);
                Ok(())
            }
            // SAFETY: the reference selects the same bytes, for which the caller vouches.
            Some(reference) => unsafe {
                verify::compare(call, &reference.clone().repeated(count, self.extent), bytes, || {
                    body(call, &slot.items)
                })
            },
        }
    }

    /// `None` if the layout is empty.
    fn slot(&self, routine: Routine) -> Result<Option<&Arc<Slot>>, OutOfMemory> {
        let Some(item) = &self.layout.node else { return Ok(None) };
        let cell = &self.slots[match routine {
            Routine::PackAndUnpack => 0,
            Routine::PackRange => 1,
            Routine::UnpackRange => 2,
            Routine::Copy => 3,
            Routine::Accumulate(reduction) => 4 + reduction as usize,
        }];
        let find = || {
            self.print_stages(routine);
            let key = self.key(item, routine);
            let is_private = self.settings.mode == Mode::Interpret || self.settings.sabotage;
            if is_private { Slot::private(key) } else { Slot::shared(key) }
        };
        cell.get_or_try_init(|| on_own_stack(find)).map(Some)
    }

    fn key(&self, item: &Node, routine: Routine) -> Key {
        Key { item: item.clone(), extent: self.extent, routine, level: self.settings.level }
    }

    /// The slot's code, compiled now if it is time. In lazy mode `is_due` says whether it is.
    fn code<'a>(
        &self,
        slot: &'a Arc<Slot>,
        routine: Routine,
        is_due: impl FnOnce() -> bool,
    ) -> Option<&'a Code> {
        let mode = self.settings.mode;
        if slot.outcome().is_none() && (mode == Mode::Compile || mode == Mode::Lazy && is_due()) {
            slot.compile(self.settings.sabotage);
        }
        let code = slot.outcome()?.as_ref().ok()?;
        for operation in routine.operations().filter(|_| self.reference.is_none()) {
            self.shortcuts[Shortcut::index(operation)].open(operation, code, &slot.items, self.layout.offset);
        }
        Some(code)
    }

    fn print_stages(&self, routine: Routine) {
        let Some(architecture) = Architecture::HOST else { return };
        // SAFETY: the descriptor is only borrowed. `std::io::stderr` has a lock that a child can inherit.
        let mut standard_error = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDERR_FILENO) });
        for &stage in self.settings.dump {
            let text = self.dump(stage, routine, Cpu::new(architecture, self.settings.level));
            let text = text.as_deref().unwrap_or("there is too little memory to print it\n");
            let extent = self.extent;
            let report = format_args!("packjit: {stage} of {routine:?}, extent {extent}\n{text}");
            // One write, so that the reports of two threads do not mix.
            let _ = memory::catching(|| standard_error.write_all(memory::to_string(report).as_bytes()));
        }
    }
}
