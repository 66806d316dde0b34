//! Copies between two types in one pass, where their loops can be matched.

use super::variants::Variant;
use super::{Mode, Program, pool};
use crate::description::Node;
use crate::guest::{OutOfMemory, on_own_stack};
use crate::operation::Operation;
use crate::plan::{Axis, Job, Routine, Trips, are_zipped, divided_axis, share};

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
        let may_compile =
            |program: &Self| program.reference.is_none() && program.settings.mode != Mode::Interpret;
        let (Some(item), Some(other_item), true) =
            (&self.layout.node, &other.layout.node, may_compile(self) && may_compile(other))
        else {
            return Ok(false);
        };
        let is_wanted = |variant: &Variant| {
            let is_same = |(item, extent, count): &(Node, i64, u64)| {
                item.id() == other_item.id() && (*extent, *count) == (other.extent, other_count)
            };
            variant.counts.contains(&count) && variant.destination.as_ref().is_some_and(is_same)
        };
        let make = || self.variant_between(item, count, (other_item.clone(), other.extent, other_count));
        let (bytes, looked_up) = (count * item.size(), &mut None);
        let (variant, is_remembered) = match self.variants.iter().find(|variant| is_wanted(variant)) {
            Some(variant) => (variant, true),
            None if self.variants.iter().filter(|variant| variant.destination.is_some()).count()
                < MOST_REMEMBERED =>
            {
                (on_own_stack(|| self.variants.find_or_add(is_wanted, make))?, true)
            }
            None if bytes >= SMALLEST_LOOKED_UP => (&*looked_up.insert(on_own_stack(make)?), false),
            None => return Ok(false),
        };
        let Some(slot) = &variant.slot else { return Ok(false) };
        // Counts that change with every call must not be compiled for each time.
        if slot.outcome().is_none()
            && (is_remembered && self.settings.mode == Mode::Compile || slot.has_earned_compiling(bytes))
        {
            self.compile(slot);
        }
        let Some(entry) = slot.code().and_then(|code| code.whole(Operation::Copy)) else { return Ok(false) };
        let sides = [other.first_byte(other_base), self.first_byte(base)];
        let make_part = |Axis { trips, strides, .. }: Axis, part| {
            let trips = share(trips.expected(), part, self.settings.threads);
            let [to, from] =
                [0, 1].map(|side| sides[side].wrapping_add((trips.start as i64 * strides[side]) as usize));
            if !trips.is_empty() {
                // SAFETY: the code was planned for shares of just these items, for which the caller vouches.
                unsafe { entry(to, from, (trips.end - trips.start) as usize, 0) };
            }
        };
        match variant.divided {
            Some(axis) => pool::run(self.settings.threads, &|part| make_part(axis, part)),
            // SAFETY: the code was planned for just these items.
            None => _ = unsafe { entry(sides[0], sides[1], 0, 0) },
        }
        Ok(true)
    }

    fn variant_between(&self, item: &Node, count: u64, other: (Node, i64, u64)) -> Variant {
        let (source, destination, threads) =
            (item.repeated(count, self.extent), other.0.repeated(other.2, other.1), self.settings.threads);
        let is_shared = threads > 1
            && source.summary().footprint().saturating_add(destination.summary().footprint())
                >= self.settings.smallest_shared_footprint();
        let divided = is_shared.then(|| divided_axis(&source, &destination, threads)).flatten();
        let routine =
            divided.map_or(Routine::Whole(Operation::Copy), |_| Routine::Parts(Operation::Copy, threads));
        let job = Job {
            extent: 0,
            destination: Some(destination.clone()),
            ..self.job(routine, &source, Trips::Exactly(1))
        };
        let slot = are_zipped(&source, &destination).then(|| self.slot_for(job));
        Variant {
            routine,
            counts: count..=count,
            destination: Some(other),
            divided,
            slot,
            shortcuts: Default::default(),
        }
    }
}
