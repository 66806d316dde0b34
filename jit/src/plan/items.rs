//! The outermost loop: `count` items, one extent apart.

use crate::description::{Kind, Node};

/// A call for each item costs about 2 ns, which only shows on items smaller than this...
const SMALL_ITEM_BYTES: u64 = 512;
/// ...and in fewer pieces than this.
const SMALL_ITEM_RUNS: u64 = 32;

/// Columns at least this far apart share no cache line, so nothing is gained by taking them together.
pub(super) const WIDEST_CELL: u64 = 128;

pub(crate) struct Items {
    pub item: Node,
    pub extent: i64,
    /// The normalised loop over as many items as one call may take: a run or a loop.
    pub all: Node,
    /// More than 1 where the loop has merged with the item's own.
    pub trips_per_item: u64,
    /// Whether the items lie between each other, as the columns of a matrix do.
    interleaved: bool,
}

impl Items {
    pub fn new(item: &Node, extent: i64) -> Self {
        let (summary, limit) = (item.summary(), i64::MAX as u64);
        let within_memory =
            (limit - summary.span()).checked_div(extent.unsigned_abs()).map_or(limit, |more| more + 1);
        let representable = within_memory.min(limit / summary.size);
        // Interleaved items may be reordered only while they are disjoint. More of them are taken in
        // batches, one after another, which keeps the last write to each byte the last.
        let shares_lines = extent.unsigned_abs() < summary.span().min(WIDEST_CELL);
        let disjoint = if shares_lines { item.disjoint_copies(extent) } else { 0 };
        let interleaved = disjoint > 1 && disjoint.saturating_mul(summary.size) >= SMALL_ITEM_BYTES;
        let count = if interleaved { representable.min(disjoint) } else { representable };
        let all = Node::repeat(count, extent, item.clone());
        let all = if count > 1 { all.normalised() } else { all };
        Self { item: item.clone(), extent, trips_per_item: all.trips() / count, all, interleaved }
    }

    /// The most items that one call may take.
    pub fn batch(&self) -> u64 {
        self.all.trips() / self.trips_per_item
    }

    /// Whether the loop over the items is worth compiling, as against calling the code for one of them.
    pub fn deserve_their_own_loop(&self) -> bool {
        let item = self.item.summary();
        let small = item.size < SMALL_ITEM_BYTES && item.runs < SMALL_ITEM_RUNS;
        small || self.interleaved || matches!(self.all.kind(), Kind::Run { .. })
    }
}
