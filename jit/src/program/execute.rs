//! Carries out one call, with generated code where there is some and the interpreter elsewhere.

use std::ops::Range;

use crate::compile::Code;
use crate::description::{Kind, Node};
use crate::interpreter::interpret;
use crate::operation::Operation;
use crate::plan::{Items, Role};

/// One call. `user` is the address of the byte that the first item packs first.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub operation: Operation,
    pub user: usize,
    pub packed: usize,
    pub code: Option<&'a Code>,
}

impl Call<'_> {
    /// # Safety
    /// Both sides are valid for `count` items, and do not overlap.
    pub unsafe fn whole(self, items: &Items, count: u64) {
        let extent = items.extent;
        let function = |role| self.code.and_then(|code| code.function(self.operation, role));
        let many = function(Role::Items).filter(|_| count > 1).map(|function| (function, items.batch()));
        let Some((function, batch)) = many.or_else(|| Some((function(Role::OneItem)?, 1))) else {
            // SAFETY: passed on from the caller.
            return unsafe {
                interpret(self.operation, &items.all, self.user, self.packed, 0..count * items.trips_per_item)
            };
        };
        let packed_step = self.operation.packed_side(extent as usize, items.item.size() as usize);
        for first in (0..count as usize).step_by(batch as usize) {
            let user = self.user.wrapping_add(first.wrapping_mul(extent as usize));
            let packed = self.packed.wrapping_add(first.wrapping_mul(packed_step));
            // The code for one item is told of them all, as a hint.
            let items =
                if many.is_some() { (count as usize - first).min(batch as usize) } else { count as usize };
            // SAFETY: the items that it moves are among those that the caller vouches for, and at most a batch.
            unsafe { (function.entry)(user, packed, items, 0) };
        }
    }

    /// # Safety
    /// Both sides are valid for the packed bytes `bytes` of `root`, and do not overlap.
    pub unsafe fn range(mut self, root: &Node, bytes: Range<u64>) {
        // SAFETY: `split` gives only trips that lie within `bytes`.
        root.split(0, bytes, &mut |node, offset, trips| unsafe { self.trips(node, offset, trips) });
    }

    /// Makes some trips of the node at `offset`, and moves on in the packed stream.
    unsafe fn trips(&mut self, node: &Node, offset: i64, trips: Range<u64>) {
        let user = self.user.wrapping_add(offset as usize);
        let function = self.code.and_then(|code| code.function(self.operation, Role::Trips(node.id())));
        let (operation, start) =
            (self.operation, self.packed.wrapping_sub(node.packed_offset(trips.start) as usize));
        let packed_at = |trip| start.wrapping_add(node.packed_offset(trip) as usize);
        // SAFETY: every call covers a part of `trips`, at its own place on both sides.
        unsafe {
            match (function, node.pitch(), node.kind()) {
                // Only the loop over the items can be asked for more trips than it has.
                (Some(function), Some(pitch), _) => {
                    for first in trips.clone().step_by(node.trips() as usize) {
                        let user = user.wrapping_add((first as i64 * pitch) as usize);
                        (function.entry)(
                            user,
                            packed_at(first),
                            (trips.end - first).min(node.trips()) as usize,
                            0,
                        );
                    }
                }
                (Some(function), None, _) => {
                    let first = trips.start.next_multiple_of(function.granule).min(trips.end);
                    let ragged_end = if trips.end == node.trips() { 0 } else { trips.end % function.granule };
                    let end = (trips.end - ragged_end).max(first);
                    interpret(operation, node, user, self.packed, trips.start..first);
                    if first < end {
                        (function.entry)(user, packed_at(first), (end - first) as usize, first as usize);
                    }
                    interpret(operation, node, user, packed_at(end), end..trips.end);
                }
                (None, _, Kind::Sequence { .. }) if self.code.is_some() => {
                    for child in trips.clone().map(|trip| node.child(trip)) {
                        self.trips(child.node, offset.wrapping_add(child.offset), 0..child.trips);
                    }
                }
                _ => interpret(operation, node, user, self.packed, trips.clone()),
            }
        }
        self.packed = packed_at(trips.end);
    }
}
