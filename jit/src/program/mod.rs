//! A layout that is ready to run: the front of this crate.
//!
//! A call finds the [`Variant`] for its routine and its count, has that compiled if it is due, and runs it.
//! [`readying`] has the first two steps, and [`execute`] the last.

mod between;
mod cache;
mod dump;
mod execute;
mod fit;
mod indexed;
mod parts;
mod pool;
mod readying;
mod settings;
mod shortcut;
mod slot;
mod variants;
mod verify;

use std::ops::Range;

pub(crate) use cache::release_cache;
use execute::Call;
pub use indexed::Index;
pub use settings::{Engine, Fallback, Mode, Settings};
pub use shortcut::Direct;
use shortcut::Shortcuts;
pub use slot::compiling_nanoseconds;
use variants::Variants;

use crate::cpu::CpuLevel;
use crate::description::{Element, Layout};
use crate::guest::{Memo, OutOfMemory, memory, on_own_stack};
use crate::kernels::elements;
use crate::operation::Operation;
use crate::plan::{Message, Routine, natural_range};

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
    /// They point into `variants`.
    shortcuts: Shortcuts,
    layout: Layout,
    extent: i64,
    settings: Settings,
    /// What every call is checked against, if that was asked for.
    reference: Option<Layout>,
    variants: Variants,
    disjoint_items: Memo<u64>,
}

impl Program {
    /// Compiles nothing yet. `layout` is normalised; `reference` is the same before that.
    pub fn new(layout: Layout, extent: i64, mut settings: Settings, reference: Option<Layout>) -> Self {
        settings.level = settings.level.min(CpuLevel::detected());
        Self {
            shortcuts: Shortcuts::default(),
            layout,
            extent,
            settings,
            reference,
            variants: Variants::default(),
            disjoint_items: Memo::new(),
        }
    }

    /// The layout of one item.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Whether `operation` is defined on `element`. A program is run only with those that are.
    pub fn supports(operation: Operation, element: Element) -> bool {
        elements::kernel(operation, element).is_some()
    }

    /// The smallest range of `count` items that runs at full speed. Their packed size fits an `i64`.
    pub fn natural_range(&self, count: u64) -> Result<u64, OutOfMemory> {
        memory::catching(|| {
            self.layout.node.as_ref().map_or(0, |item| natural_range(item, self.extent, count))
        })
    }

    /// The most items that are proved to name no byte twice.
    pub fn disjoint_items(&self) -> Result<u64, OutOfMemory> {
        self.disjoint_items
            .get_or_try_init(|| on_own_stack(|| self.layout.disjoint_copies(self.extent)))
            .copied()
    }

    /// The compiled entry point for a whole message, or `None` until [`Self::run`] has found it. Where there is one,
    /// `count` is not 0, and the packed size and every displacement fit an `i64`. `first_byte` is the
    /// caller's own copy of `self.first_byte(0)`.
    #[inline]
    pub fn direct(&self, operation: Operation, count: usize, first_byte: usize) -> Option<Direct> {
        self.shortcuts.direct(operation, count, first_byte)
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
        // SAFETY: passed on from the caller.
        unsafe {
            if self.settings.threads > 1 && self.try_on_pool(operation, base, packed, count)? {
                return Ok(());
            }
            self.run_alone(operation, base, packed, count)
        }
    }

    /// [`Self::run`], on the caller's thread.
    unsafe fn run_alone(
        &self,
        operation: Operation,
        base: usize,
        packed: usize,
        count: u64,
    ) -> Result<(), Failure> {
        let (routine, bytes) = (Routine::whole(operation), 0..count * self.layout.size());
        // SAFETY: passed on from the caller.
        unsafe {
            self.execute(routine, self.call(operation, base, packed), count, bytes, |call, message| {
                call.whole(message, count)
            })
        }
    }

    /// Carries out `operation` on `bytes` of the packed stream of `count` items. `packed` is where they start
    /// or, for a copy, the source's base.
    ///
    /// # Safety
    /// As for [`Self::run`]; `bytes` lie within the stream and cut no element that is converted.
    #[inline(always)]
    pub unsafe fn run_range(
        &self,
        operation: Operation,
        base: usize,
        packed: usize,
        count: u64,
        bytes: Range<u64>,
    ) -> Result<(), Failure> {
        let call = self.call(operation, base, packed);
        // SAFETY: passed on from the caller.
        unsafe {
            self.execute(Routine::Range(operation), call, count, bytes.clone(), |call, message| {
                call.range(&message.root, bytes)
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
        count: u64,
        bytes: Range<u64>,
    ) -> Result<Option<u64>, OutOfMemory> {
        let Some((_, slot)) = self.variant(Routine::PackAndUnpack, count)?.filter(|_| !bytes.is_empty())
        else {
            return Ok(None);
        };
        // SAFETY: passed on from the caller.
        Ok(unsafe { fit::first_misfit(operation, &slot.message.root, self.first_byte(base), packed, bytes) })
    }

    /// Whether [`Self::first_misfit`] can find anything. This visits the whole description.
    pub fn can_misfit(&self, operation: Operation) -> bool {
        self.layout.elements().any(|element| fit::can_misfit(operation, element))
    }

    #[inline]
    fn call(&self, operation: Operation, base: usize, packed: usize) -> Call<'static> {
        Call {
            operation,
            user: self.first_byte(base),
            packed: operation.packed_side(self.first_byte(packed), packed),
            code: None,
        }
    }

    #[inline(always)]
    unsafe fn execute(
        &self,
        routine: Routine,
        call: Call,
        count: u64,
        bytes: Range<u64>,
        body: impl FnOnce(Call, &Message),
    ) -> Result<(), Failure> {
        let Some((variant, slot)) = self.ready(routine, count, bytes.end - bytes.start)? else {
            return Ok(());
        };
        if !matches!(routine, Routine::Range(_)) {
            self.open_shortcuts(variant);
        }
        let call = Call { code: slot.code(), ..call };
        match &self.reference {
            None => {
                body(call, &slot.message);
                Ok(())
            }
            // SAFETY: the reference selects the same bytes, for which the caller vouches.
            Some(reference) => unsafe {
                verify::compare(call, &reference.clone().repeated(count, self.extent), bytes, || {
                    body(call, &slot.message)
                })
            },
        }
    }
}
