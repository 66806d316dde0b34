//! Carries out one call, with generated code where there is some and the interpreter elsewhere.

use std::ops::Range;
use std::ptr;

use crate::compile::Code;
use crate::description::{Element, Kind, Member, Node, Stretch};
use crate::interpreter::interpret;
use crate::kernels::Entry;
use crate::operation::Operation;
use crate::plan::Message;

/// One call. `user` is the address of the byte that the first item packs first. `packed` is where the first byte
/// that the call moves is packed or, for a copy, what `user` is in the source.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    pub operation: Operation,
    pub user: usize,
    pub packed: usize,
    pub code: Option<&'a Code>,
}

impl Call<'_> {
    /// # Safety
    /// Both sides are valid for `count` items, which is a count of the message, and do not overlap.
    pub unsafe fn whole(self, message: &Message, count: u64) {
        let trips = message.trips.exact().unwrap_or(count * message.trips_per_item);
        // SAFETY: passed on from the caller.
        unsafe {
            match self.code.and_then(|code| code.whole(self.operation)) {
                Some(entry) => self.enter(entry, &message.root, 0, 0..trips),
                None => interpret(self.operation, &message.root, self.user, self.packed, 0..trips),
            }
        }
    }

    /// # Safety
    /// Both sides are valid for the packed bytes `bytes` of `root`, and do not overlap.
    pub unsafe fn range(mut self, root: &Node, bytes: Range<u64>) {
        // SAFETY: `split` gives only trips that lie within `bytes`.
        root.split(0, bytes, &mut |stretch| unsafe { self.stretch(stretch) });
    }

    /// The user's and the packed side, `user` and `packed` bytes on.
    #[inline(always)]
    pub fn at(self, user: i64, packed: u64) -> (usize, usize) {
        (
            self.user.wrapping_add(user as usize),
            self.packed.wrapping_add(self.operation.packed_side(user as usize, packed as usize)),
        )
    }

    /// Has `entry` make some trips of the node at `offset`.
    #[inline(always)]
    pub unsafe fn enter(self, entry: Entry, node: &Node, offset: i64, trips: Range<u64>) {
        let mut first = trips.start;
        // Only the loop over the items can be asked for more trips than it has.
        while first < trips.end {
            let count = (trips.end - first).min(node.trips());
            let (user, packed) = match node.pitch() {
                Some(pitch) => self
                    .at(offset.wrapping_add(first as i64 * pitch), (first - trips.start) * node.trip_size()),
                None => self.at(offset, 0),
            };
            let (to, from) = self.operation.destination_first(user, packed);
            // SAFETY: these trips are among those that the caller vouches for.
            unsafe {
                entry(to, from, count as usize, if node.pitch().is_some() { 0 } else { first as usize })
            };
            first += count;
        }
    }

    /// Makes a stretch, and moves on in the packed stream.
    #[inline(always)]
    unsafe fn stretch(&mut self, Stretch { node, offset, trips, size }: Stretch) {
        // SAFETY: every call covers a part of `trips`, at its own place on both sides.
        unsafe {
            match (node.kind(), self.code) {
                (Kind::Run { element: Element::Byte, .. }, _) => {
                    let (user, packed) = self.at(offset.wrapping_add(trips.start as i64), 0);
                    let (to, from) = self.operation.destination_first(user, packed);
                    ptr::copy_nonoverlapping(
                        ptr::with_exposed_provenance::<u8>(from),
                        ptr::with_exposed_provenance_mut(to),
                        size as usize,
                    );
                }
                (Kind::Sequence { members }, Some(_)) => {
                    return self.members(&members[trips.start as usize..trips.end as usize], offset);
                }
                (_, Some(code)) if let Some(entry) = code.trips_of(node) => {
                    self.enter(entry, node, offset, trips)
                }
                _ => {
                    let (user, packed) = self.at(offset, 0);
                    interpret(self.operation, node, user, packed, trips);
                }
            }
        }
        self.packed = self.at(0, size).1;
    }

    /// Each member of a sequence has a function of its own.
    unsafe fn members(&mut self, members: &[Member], offset: i64) {
        for Member { node, offset: further, .. } in members {
            // SAFETY: passed on from the caller.
            unsafe {
                self.stretch(Stretch {
                    node,
                    offset: offset.wrapping_add(*further),
                    trips: 0..node.trips(),
                    size: node.size(),
                })
            };
        }
    }
}
