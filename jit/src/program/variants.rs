//! The slots that one program has needed so far: one for each routine and class of count.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::shortcut::Shortcut;
use super::slot::Slot;
use crate::description::Node;
use crate::guest::Memo;
use crate::plan::{Axis, Routine};

pub(super) struct Variant {
    pub routine: Routine,
    pub counts: RangeInclusive<u64>,
    /// The item, extent and count of the other message, in a copy between two types.
    pub destination: Option<(Node, i64, u64)>,
    /// The axis of such a copy that its parts divide, if it has parts.
    pub divided: Option<Axis>,
    /// `None` for such a copy if it has to be staged.
    pub slot: Option<Arc<Slot>>,
    /// One for each operation of the routine, once it has code.
    pub shortcuts: [Memo<Shortcut>; 2],
}

impl Variant {
    #[inline(always)]
    pub fn serves(&self, routine: Routine, count: u64) -> bool {
        self.routine == routine && self.counts.contains(&count) && self.destination.is_none()
    }
}

/// A list that only grows, so that it is read without a lock, and nothing in it moves.
#[derive(Default)]
pub(super) struct Variants(Memo<Box<(Variant, Variants)>>);

impl Variants {
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Variant> {
        std::iter::successors(self.0.get(), |link| link.1.0.get()).map(|link| &link.0)
    }

    /// The first variant that `is_wanted`. If there is none, one is made and added.
    pub fn find_or_add(&self, is_wanted: impl Fn(&Variant) -> bool, make: impl Fn() -> Variant) -> &Variant {
        let mut rest = self;
        loop {
            let (variant, later) = &**rest.0.get_or_init(|| Box::new((make(), Self::default())));
            if is_wanted(variant) {
                return variant;
            }
            rest = later;
        }
    }
}
