//! Copies between two types in one pass, where their loops can be matched.

use std::sync::Arc;

use super::slot::Slot;
use super::variants::Variant;
use super::{Mode, Program};
use crate::description::Node;
use crate::guest::{OutOfMemory, on_own_stack};
use crate::operation::Operation;
use crate::plan::{Job, Routine, Trips, are_zipped};

const COPY: Routine = Routine::Whole(Operation::Copy);

/// Such a copy is planned for its exact counts. A program remembers this many, and looks for others in the cache...
const MOST_REMEMBERED: usize = 16;
/// ...if they are large enough for that to take little of their time.
const SMALLEST_LOOKED_UP: u64 = 64 << 10;

impl Program {
    /// Copies `count` items at `base` to `other_count` items of `other` at `other_base`, if there is code that
    /// does so in one pass, and says whether there was. Both are equally many plain bytes.
    ///
    /// # Safety
    /// As for [`Self::run`], on each side.
    #[inline]
    pub unsafe fn try_copy_to(
        &self,
        base: usize,
        count: u64,
        other: &Self,
        other_base: usize,
        other_count: u64,
    ) -> Result<bool, OutOfMemory> {
        let is_compiled =
            |program: &Self| program.reference.is_none() && program.settings.mode != Mode::Interpret;
        let (Some(item), Some(other_item), true) =
            (&self.layout.node, &other.layout.node, is_compiled(self) && is_compiled(other))
        else {
            return Ok(false);
        };
        let is_wanted = |variant: &Variant| {
            let is_same = |(item, extent, count): &(Node, i64, u64)| {
                item.id() == other_item.id() && (*extent, *count) == (other.extent, other_count)
            };
            variant.counts.contains(&count) && variant.destination.as_ref().is_some_and(is_same)
        };
        let find_slot = || -> Option<Arc<Slot>> {
            let (source, destination) =
                (item.repeated(count, self.extent), other_item.repeated(other_count, other.extent));
            let job = Job {
                extent: 0,
                destination: Some(destination.clone()),
                ..self.job(COPY, &source, Trips::Exactly(1))
            };
            are_zipped(&source, &destination).then(|| self.slot_for(job))
        };
        let make = || {
            let destination = Some((other_item.clone(), other.extent, other_count));
            Variant {
                routine: COPY,
                counts: count..=count,
                destination,
                slot: find_slot(),
                shortcuts: Default::default(),
            }
        };
        let (bytes, looked_up) = (count * item.size(), &mut None);
        let (slot, is_remembered) = match self.variants.iter().find(|variant| is_wanted(variant)) {
            Some(variant) => (&variant.slot, true),
            None if self.variants.iter().filter(|variant| variant.destination.is_some()).count()
                < MOST_REMEMBERED =>
            {
                (&on_own_stack(|| self.variants.find_or_add(is_wanted, make))?.slot, true)
            }
            None if bytes >= SMALLEST_LOOKED_UP => (&*looked_up.insert(on_own_stack(find_slot)?), false),
            None => return Ok(false),
        };
        let Some(slot) = slot else { return Ok(false) };
        // Counts that change with every call must not be compiled for each time.
        if slot.outcome().is_none()
            && (is_remembered && self.settings.mode == Mode::Compile || slot.has_earned_compiling(bytes))
        {
            self.compile(slot);
        }
        let entry = slot.code().and_then(|code| code.whole(Operation::Copy));
        // SAFETY: the code was planned for just these items, for which the caller vouches.
        Ok(entry
            .map(|entry| unsafe { entry(other.first_byte(other_base), self.first_byte(base), 0, 0) })
            .is_some())
    }
}
