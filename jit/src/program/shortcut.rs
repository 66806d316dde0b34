//! The shortest way from a caller to generated code, which small messages depend on.

use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use crate::compile::{Code, Entry};
use crate::operation::Operation;
use crate::plan::{Items, Role};

/// One comparison says both that there is code and that it takes this many items.
#[derive(Default)]
pub(super) struct Shortcut {
    most_items: AtomicUsize,
    /// For one item, and for more.
    entries: [AtomicPtr<()>; 2],
}

/// A whole call, ready to be made.
#[derive(Clone, Copy)]
pub struct Direct {
    entry: Entry,
    operation: Operation,
    count: usize,
    offset: usize,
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
        // SAFETY: passed on from the caller; `count` is within what the entry takes.
        unsafe { (self.entry)(base.wrapping_add(self.offset), packed, self.count, 0) }
    }
}

impl Shortcut {
    #[inline]
    pub fn index(operation: Operation) -> usize {
        match operation {
            Operation::Pack => 0,
            Operation::Unpack => 1,
            Operation::Copy => 2,
            Operation::Accumulate(reduction) => 3 + reduction as usize,
        }
    }

    #[inline]
    pub fn direct(&self, operation: Operation, count: usize, offset: usize) -> Option<Direct> {
        (count.wrapping_sub(1) < self.most_items.load(Ordering::Acquire)).then(|| {
            let entry = self.entries[usize::from(count != 1)].load(Ordering::Relaxed);
            // SAFETY: `open` stores both entries before it raises `most_items` from 0.
            let entry = unsafe { std::mem::transmute::<*mut (), Entry>(entry) };
            Direct { entry, operation, count, offset }
        })
    }

    /// Lets calls through to `code`, if it moves whole messages. Threads that race store the same values.
    pub fn open(&self, operation: Operation, code: &Code, items: &Items, offset: i64) {
        let is_closed = self.most_items.load(Ordering::Relaxed) == 0;
        let Some(one) = is_closed.then(|| code.function(operation, Role::OneItem)).flatten() else { return };
        let (many, batch) =
            code.function(operation, Role::Items).map_or((one, 1), |many| (many, items.batch()));
        self.entries[0].store(one.entry as *mut (), Ordering::Relaxed);
        self.entries[1].store(many.entry as *mut (), Ordering::Relaxed);

        let (item, extent) = (items.item.summary(), items.extent);
        let room = if extent < 0 {
            (offset + item.low).abs_diff(i64::MIN)
        } else {
            (offset + item.high).abs_diff(i64::MAX)
        };
        let further_items = room.checked_div(extent.unsigned_abs()).unwrap_or(u64::MAX);
        self.most_items.store(batch.min(further_items.saturating_add(1)) as usize, Ordering::Release);
    }
}
