//! Chooses the type and count in which a staged side is given to the host.
//!
//! The standard lets each rank describe the same elements in its own way. The hosts do not always: some pick a
//! collective's algorithm, or cut its messages, by the count or the extent. Other ranks may not stage, so
//! whatever the host goes by must stay as the program had it.

use super::prototype::{Call, Form, Pattern};
use crate::layer::{Direction, Layer};
use crate::reason::Reason;
use crate::types::{Dense, Layout, Owned, Unit};

/// Smaller items of several kinds of element are slow in MPICH, unless they are whole groups.
const LARGE_ITEM_BYTES: usize = 1024;

/// MPICH copies no message of this size straight from the sender's memory.
const SHORT_MESSAGE_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    /// `MPI_PACKED`, which takes a message wherever the sender's MPI has cut it.
    PlainBytes,
    /// Whichever dense type is fastest.
    AnyCount,
    /// The same count, and a predefined type only if the program's is one.
    SameCount,
    /// The host cuts blocks by the type's extent, which it cannot do to a single item.
    SingleItems,
}

#[derive(Clone, Copy)]
pub struct Units {
    layer: &'static Layer,
    rule: Rule,
}

impl Units {
    #[inline(always)]
    pub fn of(
        layer: &'static Layer,
        call: &Call,
        direction: Direction,
        form: Form,
        is_between_groups: bool,
    ) -> Units {
        let (prototype, is_receive) = (call.prototype, direction == Direction::Receive);
        let is_in_place = call.arguments[0] == call.host.constants.in_place;
        let rule = match (prototype.pattern, form) {
            (Pattern::Message, _) if is_receive && !prototype.has_one_buffer() => Rule::PlainBytes,
            // Open MPI's only dense type is one item.
            _ if layer.open_mpi.is_some() => Rule::AnyCount,
            (Pattern::Allgather, Form::Counts) => Rule::SingleItems,
            // Intel MPI hangs if one rank's type is predefined and another's is not. Its source is closed.
            (pattern, _) if pattern != Pattern::Message && !layer.is_mpich => Rule::SameCount,
            // MPICH takes the count of these for their bytes when it picks an algorithm.
            (Pattern::Gather | Pattern::Scatter, Form::Uniform) => Rule::SameCount,
            _ if is_between_groups => Rule::SameCount,
            // The host sends these on, perhaps to a rank that has the derived type.
            (Pattern::Message | Pattern::Broadcast | Pattern::Allgather, _)
            | (Pattern::Alltoall, Form::Uniform) => Rule::AnyCount,
            _ if is_receive && !is_in_place => Rule::PlainBytes,
            _ => Rule::AnyCount,
        };
        Units { layer, rule }
    }

    /// Whether a rank that does not stage could receive a message of so many bytes in any unit.
    #[inline(always)]
    pub fn are_safe(self, layout: &Layout, bytes: usize) -> Result<(), Reason> {
        match self.rule {
            Rule::PlainBytes => Ok(()),
            _ if self.layer.splits_elements => Err(Reason::SplitsElements),
            _ if layout.needs_own_sender && bytes > SHORT_MESSAGE_BYTES => Err(Reason::NoDenseType),
            _ => Ok(()),
        }
    }

    /// The unit for a block of so many bytes.
    #[inline(always)]
    pub fn for_block(self, call: &mut Call, layout: &Layout, bytes: usize) -> Result<Unit, Reason> {
        let dense = layout.dense(self.layer)?;
        match self.rule {
            Rule::PlainBytes => Ok(Unit { datatype: call.host.constants.packed, size: 1 }),
            Rule::AnyCount if bytes.is_multiple_of(dense.group.size) => Ok(dense.group),
            Rule::AnyCount => self.one_item(call, dense, bytes),
            Rule::SameCount | Rule::SingleItems => self.same_items(call, layout, dense, bytes > layout.size),
        }
    }

    /// The unit for blocks of one layout with these counts.
    pub fn for_all(
        self,
        call: &mut Call,
        layout: &Layout,
        mut counts: impl Iterator<Item = usize>,
    ) -> Result<Unit, Reason> {
        let dense = layout.dense(self.layer)?;
        match self.rule {
            Rule::PlainBytes => self.for_block(call, layout, 0),
            Rule::AnyCount if counts.all(|count| (count * layout.size).is_multiple_of(dense.group.size)) => {
                Ok(dense.group)
            }
            Rule::SingleItems if counts.all(|count| count == 1) => {
                self.same_items(call, layout, dense, false)
            }
            Rule::SingleItems => Err(Reason::NoDenseType),
            Rule::AnyCount | Rule::SameCount => self.same_items(call, layout, dense, true),
        }
    }

    /// The unit that is one of the program's items.
    fn same_items(
        self,
        call: &mut Call,
        layout: &Layout,
        dense: Dense,
        are_many: bool,
    ) -> Result<Unit, Reason> {
        let is_slow =
            are_many && layout.size < LARGE_ITEM_BYTES && !layout.size.is_multiple_of(dense.group.size);
        let is_alike = |unit: &Unit| {
            unit.size == layout.size
                && call.host.abi.is_plainly_predefined(unit.datatype) == layout.is_predefined
        };
        match [dense.group, dense.record].into_iter().find(is_alike) {
            _ if is_slow && !self.layer.settings.force => Err(Reason::Unprofitable),
            Some(unit) => Ok(unit),
            None if layout.is_predefined => Err(Reason::NoDenseType),
            None => self.one_item(call, dense, layout.size),
        }
    }

    fn one_item(self, call: &mut Call, dense: Dense, bytes: usize) -> Result<Unit, Reason> {
        let made = Owned::get(self.layer)
            .and_then(|owned| owned.with_dense_types(|types| types.one_item(dense, bytes))?);
        let made = made.ok_or(Reason::NoDenseType)?;
        let datatype = made.handle();
        call.types.push(made);
        Ok(Unit { datatype, size: bytes })
    }
}
