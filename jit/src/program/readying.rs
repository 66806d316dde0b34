//! From a routine and a count to their code. This is what a commit does, and the first use of anything else.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::slot::Slot;
use super::variants::Variant;
use super::{Engine, Fallback, Mode, Program, cache};
use crate::compile::{Code, compile};
use crate::cpu::{Architecture, Cpu};
use crate::description::Node;
use crate::guest::{OutOfMemory, holding_float_exceptions, memory, on_own_stack};
use crate::plan::{CountClass, Job, Plan, Routine, Trips};

impl Program {
    /// Readies a routine for `count` items as its first use would: it is compiled now in [`Mode::Compile`] or
    /// with `even_if_lazy`. The packed size and the span of the items fit an `i64`.
    pub fn prepare(&self, routine: Routine, count: u64, even_if_lazy: bool) -> Result<(), OutOfMemory> {
        if let Some((variant, slot)) = self.variant(routine, count)? {
            if slot.outcome().is_none() && self.is_due(routine, || even_if_lazy) {
                self.compile(slot);
            }
            self.open_shortcuts(variant);
        }
        Ok(())
    }

    /// The variant for a call that moves `bytes` packed bytes, compiled if that is due. `None` if they are none.
    #[inline(always)]
    pub(super) fn ready(
        &self,
        routine: Routine,
        count: u64,
        bytes: u64,
    ) -> Result<Option<(&Variant, &Slot)>, OutOfMemory> {
        let Some((variant, slot)) = self.variant(routine, if bytes > 0 { count } else { 0 })? else {
            return Ok(None);
        };
        if slot.outcome().is_none() && self.is_due(routine, || slot.has_earned_compiling(bytes)) {
            self.compile(slot);
        }
        Ok(Some((variant, slot)))
    }

    /// What has run a routine so far. If that differs by count, a failure to compile is reported first.
    pub fn engine(&self, routine: Routine) -> Engine {
        let outcomes = || self.slots(routine).filter_map(Slot::outcome);
        match (self.settings.mode, outcomes().find_map(|outcome| outcome.as_ref().err())) {
            (Mode::Interpret, _) => Engine::Interpreter(Fallback::Requested),
            (_, Some(fallback)) => Engine::Interpreter(fallback.clone()),
            _ if outcomes().next().is_some() || self.layout.node.is_none() => {
                Engine::Compiled(self.settings.level)
            }
            (Mode::Lazy, _) => Engine::Interpreter(Fallback::NotYetPaid),
            (Mode::Compile, _) => Engine::Interpreter(Fallback::OutOfMemory),
        }
    }

    fn slots(&self, routine: Routine) -> impl Iterator<Item = &Slot> {
        self.variants
            .iter()
            .filter(move |variant| variant.routine == routine && variant.destination.is_none())
            .filter_map(|variant| variant.slot.as_deref())
    }

    /// The variant for `count` items, with its slot. `None` if they are no bytes at all.
    #[inline(always)]
    pub(super) fn variant(
        &self,
        routine: Routine,
        count: u64,
    ) -> Result<Option<(&Variant, &Arc<Slot>)>, OutOfMemory> {
        let Some(item) = self.layout.node.as_ref().filter(|_| count > 0) else { return Ok(None) };
        let variant = match self.variants.iter().find(|variant| variant.serves(routine, count)) {
            Some(variant) => variant,
            None => self.add_variant(routine, count, item)?,
        };
        Ok(variant.slot.as_ref().map(|slot| (variant, slot)))
    }

    #[cold]
    fn add_variant(&self, routine: Routine, count: u64, item: &Node) -> Result<&Variant, OutOfMemory> {
        let make = || {
            let CountClass { counts, planned } = CountClass::of(routine, count, item, self.extent);
            let slot = Some(self.slot_for(self.job(routine, item, planned)));
            Variant { routine, counts, destination: None, divided: None, slot, shortcuts: Default::default() }
        };
        on_own_stack(|| self.variants.find_or_add(|variant| variant.serves(routine, count), make))
    }

    pub(super) fn job(&self, routine: Routine, item: &Node, count: Trips) -> Job {
        let cpu = Cpu::new(
            Architecture::HOST.unwrap_or(Architecture::X86_64),
            self.settings.level,
            self.settings.caches,
        );
        Job {
            routine,
            item: item.clone(),
            extent: self.extent,
            count,
            destination: None,
            cpu,
            rank: self.settings.rank,
        }
    }

    pub(super) fn slot_for(&self, job: Job) -> Arc<Slot> {
        self.print_stages(&job);
        let is_private = self.settings.mode == Mode::Interpret || self.settings.sabotage;
        if is_private { Arc::new(Slot::new(job)) } else { cache::slot_for(job) }
    }

    /// Whether to compile now. A lazy routine that has code for one count gets it for the others at once.
    pub(super) fn is_due(&self, routine: Routine, has_paid: impl FnOnce() -> bool) -> bool {
        match self.settings.mode {
            Mode::Compile => true,
            Mode::Lazy => has_paid() || self.slots(routine).any(|slot| slot.code().is_some()),
            Mode::Interpret => false,
        }
    }

    /// Without memory for a stack nothing is tried, and the slot stays as it is.
    #[cold]
    pub(super) fn compile(&self, slot: &Arc<Slot>) {
        let _ = on_own_stack(|| {
            if slot.fill(|| self.generate(slot)) && !self.settings.sabotage {
                // What made it fail may pass, so the next commit tries again.
                if slot.code().is_some() { cache::reweigh(slot) } else { cache::forget(slot) }
            }
        });
    }

    fn generate(&self, Slot { job, message, .. }: &Slot) -> Result<Code, Fallback> {
        Architecture::HOST.ok_or(Fallback::UnknownCpu)?;
        let plan_and_compile = || {
            assert!(!self.settings.sabotage, "a failure was injected");
            compile(Plan::new(job, message, false), job.cpu, job.item.structure_hash() as u32)
        };
        catch_unwind(AssertUnwindSafe(|| memory::catching(|| holding_float_exceptions(plan_and_compile))))
            .map_err(Fallback::from_panic)?
            .map_err(|_| Fallback::OutOfMemory)?
            .map_err(Fallback::from_error)
    }

    /// Calls that are verified, or go to the pool, have to take the long way.
    pub(super) fn open_shortcuts(&self, variant: &Variant) {
        let is_shared = |slot: &Arc<Slot>| {
            !matches!(variant.routine, Routine::Indexed(..))
                && variant.routine.operations().any(|operation| self.is_for_the_pool(operation, slot))
        };
        if self.reference.is_none() && !variant.slot.as_ref().is_some_and(is_shared) {
            // SAFETY: variants are boxed, and live as long as the program.
            unsafe { self.shortcuts.open(variant, self.layout.offset) };
        }
    }
}
