//! What is to be planned: a routine, on so many items of a layout, for one processor.

use std::ops::RangeInclusive;

use super::Trips;
use super::parts::{Division, divisions};
use crate::cpu::Cpu;
use crate::description::{Kind, Node};
use crate::operation::Operation;

/// Columns at least this far apart share no cache line, so nothing is gained by taking them together.
const WIDEST_COLUMN: u64 = 128;
/// Up to this many items that share cache lines are planned for by their exact number, as planes are.
const MOST_COUNTED_EXACTLY: u64 = 32;
/// Messages that take less cache than this are all one class, and so are those that take more than that.
const SMALLEST_CLASS_BYTES: u64 = 16 << 10;
const LARGEST_CLASS_BYTES: u64 = 256 << 20;

/// From this length on, the fixed cost of a range no longer shows.
const SHORTEST_NATURAL_RANGE: u64 = 16 << 10;
/// A transpose runs at full speed once it takes this much of each row at a time.
const NATURAL_ROW_BYTES: u64 = 256;

/// A set of functions that are compiled, cached and freed together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Routine {
    /// Packing and unpacking whole messages, which share their tables.
    PackAndUnpack,
    /// Copying or accumulating whole messages.
    Whole(Operation),
    /// Any range of a message.
    Range(Operation),
    /// Any of so many parts of a message.
    Parts(Operation, u32),
    /// The items that a list names, whose entries have so many bytes. The count is that of the items to choose from.
    Indexed(Operation, u8),
}

impl Routine {
    /// The routine that carries out `operation` on whole messages.
    #[inline]
    pub fn whole(operation: Operation) -> Self {
        if let Operation::Pack | Operation::Unpack = operation {
            Self::PackAndUnpack
        } else {
            Self::Whole(operation)
        }
    }

    pub(crate) fn operations(self) -> impl Iterator<Item = Operation> {
        match self {
            Self::PackAndUnpack => [Some(Operation::Pack), Some(Operation::Unpack)],
            Self::Whole(operation)
            | Self::Range(operation)
            | Self::Parts(operation, _)
            | Self::Indexed(operation, _) => [Some(operation), None],
        }
        .into_iter()
        .flatten()
    }
}

/// All that a plan depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Job {
    pub routine: Routine,
    pub item: Node,
    pub extent: i64,
    pub count: Trips,
    /// The whole of the other message, in a copy between two types.
    pub destination: Option<Node>,
    pub cpu: Cpu,
    /// Which candidate is taken, counted from the cheapest.
    pub rank: usize,
}

/// The counts of items that share one plan.
pub(crate) struct CountClass {
    pub counts: RangeInclusive<u64>,
    /// What the plan is made for.
    pub planned: Trips,
}

impl CountClass {
    /// Each class is four times as large as the one before, so that a plan knows which cache a message fits.
    pub fn of(routine: Routine, count: u64, item: &Node, extent: i64) -> Self {
        let counted_exactly = match routine {
            Routine::Indexed(..) => 0,
            // So few items may be too few to divide, and a loop inside them has to be.
            Routine::Parts(_, parts) => MOST_COUNTED_EXACTLY.max(8 * u64::from(parts)),
            _ if shares_lines(item, extent) => MOST_COUNTED_EXACTLY,
            _ => 1,
        };
        if count <= counted_exactly {
            return Self { counts: count..=count, planned: Trips::Exactly(count) };
        }
        let each = footprint_of_each(item, extent);
        let (mut least, mut end) = (0, (SMALLEST_CLASS_BYTES / each).max(1));
        while count >= end && least < LARGEST_CLASS_BYTES.div_ceil(each) {
            (least, end) = (end, 4 * end);
        }
        let most = if least < LARGEST_CLASS_BYTES.div_ceil(each) { end - 1 } else { u64::MAX };
        let least = least.max(counted_exactly + 1);
        Self { counts: least..=most, planned: Trips::Given(least.max(end / 2)) }
    }
}

/// Whether the items lie between each other, as the columns of a matrix do.
fn shares_lines(item: &Node, extent: i64) -> bool {
    extent.unsigned_abs() < item.summary().span().min(WIDEST_COLUMN)
}

/// About how much cache one more item takes, on both sides.
fn footprint_of_each(item: &Node, extent: i64) -> u64 {
    item.summary().footprint().min(extent.unsigned_abs().max(item.size())).saturating_add(item.size())
}

/// The items of a job as one loop description.
pub(crate) struct Message {
    /// Where the count is given at run time, this is a loop over as many items as one call may take.
    pub root: Node,
    pub trips: Trips,
    /// More than 1 where the loop over the items has merged with the item's own. 0 if the count is exact.
    pub trips_per_item: u64,
    /// The most items that one call may take.
    pub batch: u64,
    pub footprint: u64,
    /// How a routine for parts cuts it.
    pub divisions: Vec<Division>,
}

impl Message {
    pub fn new(job: &Job) -> Self {
        let mut message = Self::undivided(job);
        if let (Routine::Parts(_, parts), None) = (job.routine, &job.destination) {
            let root = &message.root;
            message.divisions = match message.trips {
                Trips::Exactly(_) => divisions(root, parts),
                Trips::Given(_) => vec![Division {
                    member: root.clone(),
                    offset: 0,
                    packed_offset: 0,
                    divided: root.clone(),
                }],
            };
        }
        message
    }

    fn undivided(Job { item, extent, count, .. }: &Job) -> Self {
        let Trips::Given(expected) = *count else {
            let root = item.repeated(count.expected(), *extent);
            let footprint = root.summary().footprint().saturating_add(root.size());
            return Self {
                trips: Trips::Exactly(root.trips()),
                root,
                trips_per_item: 0,
                batch: count.expected(),
                footprint,
                divisions: Vec::new(),
            };
        };
        let (summary, limit) = (item.summary(), i64::MAX as u64);
        let within_memory =
            (limit - summary.span()).checked_div(extent.unsigned_abs()).map_or(limit, |more| more + 1);
        let representable = within_memory.min(limit / summary.size);
        // Interleaved items may be reordered only while they are disjoint. More of them are taken in
        // batches, one after another, which keeps the last write to each byte the last.
        let disjoint = if extent.unsigned_abs() < summary.span() { item.disjoint_copies(*extent) } else { 0 };
        let is_batched = disjoint > 1 && disjoint.saturating_mul(summary.size) >= 512;
        let batch = if is_batched { representable.min(disjoint) } else { representable };
        let root =
            if batch > 1 { item.repeated(batch, *extent) } else { Node::repeat(1, *extent, item.clone()) };
        let trips_per_item = root.trips() / batch;
        let footprint = expected.saturating_mul(footprint_of_each(item, *extent)).max(summary.footprint());
        Self {
            trips: Trips::Given(expected.min(batch) * trips_per_item),
            root,
            trips_per_item,
            batch,
            footprint,
            divisions: Vec::new(),
        }
    }
}

/// The smallest range of a message that runs at full speed: enough columns of any transpose in it.
pub(crate) fn natural_range(item: &Node, extent: i64, count: u64) -> u64 {
    let columns = |column: &Node, spacing: u64, count: u64| match shares_lines(column, spacing as i64) {
        true => {
            let fewest = NATURAL_ROW_BYTES.div_ceil(spacing.max(1));
            let times = SHORTEST_NATURAL_RANGE.div_ceil(fewest.saturating_mul(column.size()));
            (fewest * times).min(count) * column.size()
        }
        false => 0,
    };
    let within = item.reachable().into_iter().map(|node| match node.kind() {
        Kind::Loop { count, stride, body } => columns(body, stride.unsigned_abs(), *count),
        Kind::Table { body, .. } => {
            columns(body, (node.summary().span() - body.summary().span()) / node.trips(), node.trips())
        }
        _ => 0,
    });
    let longest =
        within.chain((count > 1).then(|| columns(item, extent.unsigned_abs(), count))).max().unwrap_or(0);
    longest.max(SHORTEST_NATURAL_RANGE).min(count * item.size())
}
