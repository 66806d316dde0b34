//! Carries out one part of a message, and whole messages as parts on a pool of threads.

use std::ops::Range;

use super::execute::Call;
use super::slot::Slot;
use super::{Failure, Program, Settings, pool};
use crate::description::Node;
use crate::interpreter::interpret;
use crate::operation::Operation;
use crate::plan::{Division, Routine, share};

impl Settings {
    /// A message that takes less cache than this is over before a second thread has woken up.
    pub(super) fn smallest_shared_footprint(&self) -> u64 {
        (4 * self.caches.l2).min(1 << 20)
    }

    /// A caller's own team is awake already, so it pays from less.
    fn smallest_divided_bytes(&self) -> u64 {
        (self.caches.l1 / 2).min(16 << 10)
    }
}

impl Program {
    /// Carries out part number `part` of `parts`. Together they do what [`Self::run`] does, in any order and on
    /// any threads. The first does it all if the message is small, or its order matters.
    ///
    /// # Safety
    /// As for [`Self::run`]; `part` is less than `parts`.
    pub unsafe fn run_part(
        &self,
        operation: Operation,
        base: usize,
        packed: usize,
        count: u64,
        part: u32,
        parts: u32,
    ) -> Result<(), Failure> {
        let is_divided = parts > 1
            && count * self.layout.size() >= self.settings.smallest_divided_bytes()
            && self.may_divide(operation, count)?;
        // SAFETY: passed on from the caller.
        unsafe {
            match self.ready_for_parts(operation, count, parts, is_divided)? {
                Some(slot) => self.call(operation, base, packed).part(slot, count, part, parts),
                None if part == 0 => self.run_alone(operation, base, packed, count)?,
                None => {}
            }
        }
        Ok(())
    }

    /// Does all of [`Self::run`] on the pool, and says so, unless the caller's thread had better do it.
    ///
    /// # Safety
    /// As for [`Self::run`].
    pub(super) unsafe fn try_on_pool(
        &self,
        operation: Operation,
        base: usize,
        packed: usize,
        count: u64,
    ) -> Result<bool, Failure> {
        let Some((_, whole)) = self.variant(Routine::whole(operation), count)? else { return Ok(false) };
        let (parts, call) = (self.settings.threads, self.call(operation, base, packed));
        let is_divided = self.is_for_the_pool(operation, whole) && self.may_divide(operation, count)?;
        let Some(slot) = self.ready_for_parts(operation, count, parts, is_divided)? else { return Ok(false) };
        // SAFETY: passed on from the caller; the parts write no byte in common.
        pool::run(parts, &|part| unsafe { call.part(slot, count, part, parts) });
        Ok(true)
    }

    /// Arithmetic stays on the caller's thread, whose floating-point traps and flags it belongs to.
    pub(super) fn is_for_the_pool(&self, operation: Operation, whole: &Slot) -> bool {
        self.settings.threads > 1
            && whole.message.footprint >= self.settings.smallest_shared_footprint()
            && !matches!(operation, Operation::Accumulate(_))
    }

    /// Whether no two parts would write one byte. A call that is verified is compared as a whole.
    fn may_divide(&self, operation: Operation, count: u64) -> Result<bool, Failure> {
        Ok(self.reference.is_none() && (operation == Operation::Pack || count <= self.disjoint_items()?))
    }

    fn ready_for_parts(
        &self,
        operation: Operation,
        count: u64,
        parts: u32,
        is_divided: bool,
    ) -> Result<Option<&Slot>, Failure> {
        let routine = Routine::Parts(operation, parts);
        let variant = if is_divided {
            self.ready(routine, count, count * self.layout.size() / u64::from(parts))?
        } else {
            None
        };
        Ok(variant.map(|(_, slot)| slot))
    }
}

impl Call<'_> {
    /// # Safety
    /// As for [`Self::whole`]; `slot` was planned for this many `parts`.
    unsafe fn part(self, slot: &Slot, count: u64, part: u32, parts: u32) {
        for (number, Division { member, offset, packed_offset, divided }) in
            slot.message.divisions.iter().enumerate()
        {
            let all = if slot.message.trips.exact().is_some() {
                divided.trips()
            } else {
                count * slot.message.trips_per_item
            };
            let trips = share(all, part, parts);
            if trips.is_empty() {
                continue;
            }
            let call =
                Call { packed: self.at(0, packed_offset + divided.packed_offset(trips.start)).1, ..self };
            // SAFETY: these trips are among those that the caller vouches for.
            unsafe {
                match slot.code().and_then(|code| code.numbered(number)) {
                    Some(entry) => call.enter(entry, divided, *offset, trips),
                    None => call.interpret_share(member, *offset, divided, trips),
                }
            }
        }
    }

    /// Makes `trips` of `divided` in each trip of the loops from `node` down to it.
    unsafe fn interpret_share(self, node: &Node, offset: i64, divided: &Node, trips: Range<u64>) {
        if node.id() == divided.id() {
            let (user, packed) = self.at(offset, 0);
            // SAFETY: passed on from the caller.
            return unsafe { interpret(self.operation, node, user, packed, trips) };
        }
        for (trip, child) in (0..).zip(node.children()) {
            let call = Call { packed: self.at(0, node.packed_offset(trip)).1, ..self };
            // SAFETY: passed on from the caller.
            unsafe {
                call.interpret_share(child.node, offset.wrapping_add(child.offset), divided, trips.clone())
            };
        }
    }
}
