//! Runs any loop description without generated code: the verifier, and the fallback.

use std::ops::Range;
use std::ptr;

use crate::description::{Element, Kind, Node};
use crate::kernels::elements;
use crate::operation::Operation;

/// What a walk does at the bottom. Addresses are integers, because a base may be null.
pub(crate) trait Leaf {
    /// Handles `count` elements at each of `users`, which follow each other from `packed` on.
    ///
    /// # Safety
    /// Whatever the implementation touches at those addresses is valid.
    unsafe fn runs(
        &mut self,
        element: Element,
        count: u64,
        users: impl Iterator<Item = usize>,
        packed: usize,
    );
}

/// Visits some trips of the node at `user`, in order. The first of them is packed at `packed`.
///
/// # Safety
/// As for [`Leaf::runs`], at every run of those trips.
pub(crate) unsafe fn walk(
    leaf: &mut impl Leaf,
    node: &Node,
    user: usize,
    mut packed: usize,
    trips: Range<u64>,
) {
    let at = |offset: i64| user.wrapping_add(offset as usize);
    let listed = trips.start as usize..trips.end as usize;
    // SAFETY: each address is that of a run of these trips, for which the caller vouches.
    unsafe {
        match node.kind() {
            Kind::Run { element, .. } => {
                let first = at((trips.start * element.size()) as i64);
                leaf.runs(*element, trips.end - trips.start, [first].into_iter(), packed);
            }
            Kind::Loop { stride, body, .. } => {
                copies(leaf, body, trips.map(|trip| at(trip as i64 * stride)), packed)
            }
            Kind::Table { offsets, body } => {
                copies(leaf, body, offsets[listed].iter().map(|&o| at(o)), packed)
            }
            Kind::Ragged { offsets, starts, unit } => {
                let lengths = starts[listed.start..].windows(2).map(|pair| pair[1] - pair[0]);
                let trip_size = unit.trip_size();
                for (&offset, length) in offsets[listed].iter().zip(lengths) {
                    descend(leaf, unit, at(offset), packed, length);
                    packed = packed.wrapping_add((length * trip_size) as usize);
                }
            }
            Kind::Sequence { members } => {
                for member in &members[listed] {
                    descend(leaf, &member.node, at(member.offset), packed, member.node.trips());
                    packed = packed.wrapping_add(member.node.size() as usize);
                }
            }
        }
    }
}

/// [`walk`] from the first trip, without a call where the node is a run.
#[inline(always)]
unsafe fn descend(leaf: &mut impl Leaf, node: &Node, user: usize, packed: usize, trips: u64) {
    // SAFETY: passed on from the caller.
    unsafe {
        match node.kind() {
            Kind::Run { element, .. } => leaf.runs(*element, trips, [user].into_iter(), packed),
            _ => walk(leaf, node, user, packed, 0..trips),
        }
    }
}

#[inline(always)]
unsafe fn copies(leaf: &mut impl Leaf, body: &Node, users: impl Iterator<Item = usize>, mut packed: usize) {
    // SAFETY: passed on from the caller.
    unsafe {
        if let Kind::Run { element, count } = body.kind() {
            return leaf.runs(*element, *count, users, packed);
        }
        for user in users {
            walk(leaf, body, user, packed, 0..body.trips());
            packed = packed.wrapping_add(body.size() as usize);
        }
    }
}

/// Carries out `operation` on some trips of the node at `user`. `packed` is where the first of them
/// is packed or, for a copy, where the node lies in the source.
///
/// # Safety
/// Both sides are valid for the bytes of those trips, and do not overlap.
pub(crate) unsafe fn interpret(
    operation: Operation,
    node: &Node,
    user: usize,
    packed: usize,
    trips: Range<u64>,
) {
    let source_distance = packed.wrapping_sub(user);
    // SAFETY: passed on from the caller.
    unsafe {
        match operation {
            Operation::Pack => {
                walk(&mut Mover(operation, |user, packed| (packed, user)), node, user, packed, trips)
            }
            Operation::Copy => {
                let ends = |user: usize, _| (user, user.wrapping_add(source_distance));
                walk(&mut Mover(operation, ends), node, user, 0, trips);
            }
            _ => walk(&mut Mover(operation, |user, packed| (user, packed)), node, user, packed, trips),
        }
    }
}

/// An operation, and how it turns a user and a packed address into a destination and a source.
struct Mover<F: Fn(usize, usize) -> (usize, usize)>(Operation, F);

impl<F: Fn(usize, usize) -> (usize, usize)> Leaf for Mover<F> {
    #[inline(always)]
    unsafe fn runs(
        &mut self,
        element: Element,
        count: u64,
        users: impl Iterator<Item = usize>,
        mut packed: usize,
    ) {
        let count = count as usize;
        macro_rules! each {
            ($size:expr, $move_run:expr) => {
                for user in users {
                    let (to, from) = self.1(user, packed);
                    $move_run(
                        ptr::with_exposed_provenance_mut::<u8>(to),
                        ptr::with_exposed_provenance::<u8>(from),
                        count,
                    );
                    packed = packed.wrapping_add($size);
                }
            };
        }
        // SAFETY: the caller vouches for `count` elements on both sides, and each arm moves just those.
        unsafe {
            if element != Element::Byte {
                let kernel = elements::kernel(self.0, element).expect("checked by `Program::supports`");
                let size = count * element.packed_size() as usize;
                each!(size, kernel);
                return;
            }
            // The size is looked at once for a whole loop, which is most of an interpreter's speed.
            match count {
                1 => each!(1, |to, from, _| ptr::copy_nonoverlapping(from, to, 1)),
                4 => each!(4, |to, from, _| ptr::copy_nonoverlapping(from, to, 4)),
                8 => each!(8, |to, from, _| ptr::copy_nonoverlapping(from, to, 8)),
                2..4 => each!(count, copy_both_ends::<2>),
                5..8 => each!(count, copy_both_ends::<4>),
                9..=16 => each!(count, copy_both_ends::<8>),
                17..=32 => each!(count, copy_both_ends::<16>),
                33..=64 => each!(count, copy_both_ends::<32>),
                _ => each!(count, |to, from, count| ptr::copy_nonoverlapping(from, to, count)),
            }
        }
    }
}

/// Copies from `N` to `2 * N` bytes as two moves that may overlap.
#[inline(always)]
unsafe fn copy_both_ends<const N: usize>(to: *mut u8, from: *const u8, count: usize) {
    // SAFETY: both moves lie within `count` bytes, as `count >= N`.
    unsafe {
        ptr::copy_nonoverlapping(from, to, N);
        ptr::copy_nonoverlapping(from.add(count - N), to.add(count - N), N);
    }
}
