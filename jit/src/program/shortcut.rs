//! The shortest way from a caller to generated code, which small messages depend on.

use std::sync::atomic::{AtomicPtr, Ordering};

use strum::VariantArray;

use super::variants::Variant;
use crate::kernels::Entry;
use crate::operation::{Operation, Reduction};
use crate::plan::{LOOKAHEAD_ROWS, Message, Routine};

/// A function for whole messages, and the counts that it takes.
pub(super) struct Shortcut {
    least: usize,
    counts: usize,
    trips_per_item: usize,
    /// If it takes a list of indices, how long that may be.
    longest_list: usize,
    entry: Entry,
}

/// For each operation, the shortcuts that were last used for one item, for more, and for indices of 4 and 8 bytes.
pub(super) struct Shortcuts([[AtomicPtr<Shortcut>; 4]; 3 + Reduction::VARIANTS.len()]);

/// A whole call, ready to be made.
#[derive(Clone, Copy)]
pub struct Direct {
    entry: Entry,
    operation: Operation,
    trips: usize,
    offset: usize,
    list: usize,
}

impl Direct {
    /// Makes the call, and returns 0 so that a C function can end by jumping to it.
    ///
    /// # Safety
    /// As for [`Program::run`](crate::Program::run), and that program is still alive and was given
    /// its true first byte.
    #[inline]
    pub unsafe fn run(self, base: usize, packed: usize) -> i32 {
        let packed = packed.wrapping_add(self.operation.packed_side(self.offset, 0));
        let (to, from) = self.operation.destination_first(base.wrapping_add(self.offset), packed);
        // SAFETY: passed on from the caller; the count is one that the entry takes.
        unsafe { (self.entry)(to, from, self.trips, self.list) }
    }
}

impl Default for Shortcuts {
    fn default() -> Self {
        unsafe extern "C" fn nothing(_: usize, _: usize, _: usize, _: usize) -> i32 {
            0
        }
        /// It takes no count, so one comparison says both that there is code and that it fits.
        static CLOSED: Shortcut =
            Shortcut { least: 0, counts: 0, trips_per_item: 0, longest_list: 0, entry: nothing };
        Self(std::array::from_fn(|_| [(); 4].map(|()| AtomicPtr::new((&raw const CLOSED).cast_mut()))))
    }
}

impl Shortcuts {
    #[inline]
    fn current(&self, operation: Operation, count: usize, index_size: usize) -> &AtomicPtr<Shortcut> {
        let index = match operation {
            Operation::Pack => 0,
            Operation::Unpack => 1,
            Operation::Copy => 2,
            Operation::Accumulate(reduction) => 3 + reduction as usize,
        };
        &self.0[index][if index_size == 0 { usize::from(count != 1) } else { 1 + index_size / 4 }]
    }

    #[inline]
    fn taking(&self, operation: Operation, count: usize, index_size: usize) -> Option<&Shortcut> {
        // SAFETY: it is `CLOSED`, or was given to `open`, whose caller keeps it alive.
        let shortcut = unsafe { &*self.current(operation, count, index_size).load(Ordering::Acquire) };
        (count.wrapping_sub(shortcut.least) < shortcut.counts).then_some(shortcut)
    }

    #[inline]
    pub fn direct(&self, operation: Operation, count: usize, offset: usize) -> Option<Direct> {
        let &Shortcut { entry, trips_per_item, .. } = self.taking(operation, count, 0)?;
        Some(Direct { entry, operation, trips: count.wrapping_mul(trips_per_item), offset, list: 0 })
    }

    /// The call for those of `items` items that `indices` name, if they are not none.
    #[inline]
    pub fn listed<I>(
        &self,
        operation: Operation,
        items: usize,
        indices: &[I],
        offset: usize,
    ) -> Option<Direct> {
        let &Shortcut { entry, longest_list, .. } = self.taking(operation, items, size_of::<I>())?;
        let (trips, list) = (indices.len(), indices.as_ptr().expose_provenance());
        (trips.wrapping_sub(1) < longest_list).then_some(Direct { entry, operation, trips, offset, list })
    }

    /// Lets calls through to the code of `variant`, if it has some that moves whole messages. `offset` is that
    /// of the layout's first byte.
    ///
    /// # Safety
    /// `variant` stays where it is for as long as `self` lives.
    pub unsafe fn open(&self, variant: &Variant, offset: i64) {
        let Some((slot, code)) = variant.slot.as_ref().and_then(|slot| Some((slot, slot.code()?))) else {
            return;
        };
        let (item, extent, Message { batch, trips_per_item, .. }) =
            (slot.job.item.summary(), slot.job.extent, &slot.message);
        let index_size = if let Routine::Indexed(_, size) = variant.routine { size.into() } else { 0 };
        for (operation, memo) in variant.routine.operations().zip(&variant.shortcuts) {
            let Some(entry) = (if index_size == 0 { code.whole(operation) } else { code.numbered(0) }) else {
                continue;
            };
            let shortcut = memo.get_or_init(|| {
                let room = if extent < 0 {
                    (offset + item.low).abs_diff(i64::MIN)
                } else {
                    (offset + item.high).abs_diff(i64::MAX)
                };
                let within_memory = room
                    .checked_div(extent.unsigned_abs())
                    .map_or(u64::MAX, |further| further.saturating_add(1));
                let batch = if index_size == 0 { *batch } else { i64::MAX as u64 / item.size };
                let (least, most) =
                    (*variant.counts.start(), within_memory.min(batch).min(*variant.counts.end()));
                Shortcut {
                    least: least as usize,
                    counts: (most + 1).saturating_sub(least) as usize,
                    trips_per_item: *trips_per_item as usize,
                    // A longer one is worth the function that prefetches.
                    longest_list: code.numbered(1).map_or(u64::MAX, |_| 2 * LOOKAHEAD_ROWS).min(batch)
                        as usize,
                    entry,
                }
            });
            self.current(operation, shortcut.least, index_size)
                .store(std::ptr::from_ref(shortcut).cast_mut(), Ordering::Release);
        }
    }
}
