//! A call that fails must have written nothing. So before a conversion to or from external32, this looks for a
//! *misfit*: a value that the other format cannot represent.

use std::ops::Range;
use std::ptr;

use crate::description::{Element, Node, Stretch};
use crate::interpreter::{Leaf, walk};
use crate::kernels::x87;
use crate::operation::Operation;

/// Whether some values of `element` do not survive `operation`.
pub(super) fn can_misfit(operation: Operation, element: Element) -> bool {
    matches!(
        (operation, element),
        (Operation::Pack, Element::Narrowed { .. }) | (Operation::Unpack, Element::Extended)
    )
}

/// Where in the packed stream the first such value is.
///
/// # Safety
/// The source of `operation` is valid for the packed bytes `bytes` of `root`.
pub(super) unsafe fn first_misfit(
    operation: Operation,
    root: &Node,
    user: usize,
    packed: usize,
    bytes: Range<u64>,
) -> Option<u64> {
    let (mut search, mut next) = (Search { operation, found: None }, packed);
    root.split(0, bytes.clone(), &mut |Stretch { node, offset, trips, size }| {
        // SAFETY: `split` gives only trips that lie within `bytes`, and the search only reads the source.
        unsafe { walk(&mut search, node, user.wrapping_add(offset as usize), next, trips) };
        next += size as usize;
    });
    search.found.map(|address| bytes.start + (address - packed) as u64)
}

struct Search {
    operation: Operation,
    found: Option<usize>,
}

impl Search {
    /// Tests all of a run without a branch, and looks for the place only if there is one.
    #[inline(always)]
    unsafe fn among<T>(
        &mut self,
        count: usize,
        packed_size: usize,
        users: impl Iterator<Item = usize>,
        mut packed: usize,
        misfits: impl Fn(T) -> bool,
    ) {
        for user in users {
            let values = ptr::with_exposed_provenance::<T>(self.operation.destination_first(user, packed).1);
            // SAFETY: the caller vouches for `count` values of the source here.
            let mut verdicts = (0..count).map(|i| misfits(unsafe { values.add(i).read_unaligned() }));
            if verdicts.clone().fold(false, |any, misfit| any | misfit) {
                self.found = verdicts.position(|misfit| misfit).map(|i| packed + i * packed_size);
                return;
            }
            packed += count * packed_size;
        }
    }
}

impl Leaf for Search {
    unsafe fn runs(
        &mut self,
        element: Element,
        count: u64,
        users: impl Iterator<Item = usize>,
        packed: usize,
    ) {
        macro_rules! search {
            ($misfits:expr) => {
                // SAFETY: the type that `$misfits` takes is the element's, on the side that is read.
                unsafe { self.among(count as usize, element.packed_size() as usize, users, packed, $misfits) }
            };
        }
        match element {
            _ if self.found.is_some() || !can_misfit(self.operation, element) => {}
            Element::Narrowed { signed: true, size: 8 } => {
                search!(|value: i64| i32::try_from(value).is_err())
            }
            Element::Narrowed { signed: false, size: 8 } => {
                search!(|value: u64| u32::try_from(value).is_err())
            }
            Element::Narrowed { signed: true, .. } => search!(|value: i32| i16::try_from(value).is_err()),
            Element::Narrowed { signed: false, .. } => search!(|value: u32| u16::try_from(value).is_err()),
            _ => search!(|value: u128| x87::overflows(u128::from_be(value))),
        }
    }
}
