//! Plans the nodes that list their blocks: tables, and ragged tables.

use num_integer::Integer;

use super::cost::Cost;
use super::planner::{Around, Planner, plain_loops};
use super::{Callee, Step, Symbol, Trips};
use crate::description::{Element, Kind, Node};
use crate::kernels::fragments::{self, Fragments};

/// A ragged table is cut into equal pieces only if that makes at most this many of each block, on average.
const MOST_PIECES_PER_BLOCK: u64 = 64;
/// Fragments take memory in proportion to the bytes, so they are only for blocks up to this long, on average.
const LONGEST_FRAGMENTED_BLOCK: u64 = 512;
/// On Zen 5, sorting a gather by address gained 1.3 to 2.7 times once its pages overflowed the TLB, and
/// lost a third on 8 MiB.
const SMALLEST_SORTED_SPAN: u64 = 16 << 20;

#[derive(Clone, Copy, strum::Display)]
enum Way {
    /// The blocks, cut to pieces of so many trips, are an axis of the nest.
    #[strum(to_string = "an axis of equal pieces")]
    Axis(u64),
    #[strum(to_string = "a loop over blocks of any length")]
    Ragged,
    #[strum(to_string = "masked fragments, joined: {joins}")]
    Masked { joins: bool },
    #[strum(to_string = "fragments by size")]
    BySize,
}

impl Planner {
    pub(super) fn list(&mut self, node: &Node, trips: Trips, around: Around, is_interleaved: bool) -> Step {
        // A kernel would take all the trips of a loop that is divided further in.
        let body = node.child(0).node;
        if matches!(node.kind(), Kind::Table { .. }) && self.trips_of(body).exact().is_none() {
            return self.table(node, trips, around);
        }
        let ways = self.ways(node, trips, is_interleaved);
        let (name, address, fragments): (_, _, fn(&Node) -> Fragments) = match self.chooser.choose(ways) {
            Way::Axis(_) if matches!(node.kind(), Kind::Table { .. }) => {
                return self.table(node, trips, around);
            }
            Way::Axis(piece) => {
                let table = self.lists.once(node, "pieces", || cut_into_pieces(node, piece));
                return self.table(&table, Trips::Exactly(table.trips()), around);
            }
            Way::Ragged => return plain_loops(around, self.ragged(node, trips)),
            Way::BySize => {
                ("fragments by size", fragments::by_size_kernel(self.operation), Fragments::by_size)
            }
            Way::Masked { joins } => {
                let prefetches = self.situation.footprint > self.cpu.caches.l1 * 4;
                let kernel = fragments::masked_kernel(self.operation, joins, prefetches);
                match joins {
                    true => ("joined masked fragments", kernel, |node| Fragments::masked(node, true)),
                    false => ("masked fragments", kernel, |node| Fragments::masked(node, false)),
                }
            }
        };
        let table = self.lists.once(node, name, || {
            let fragments = fragments(node);
            let bytes = fragments.bytes();
            self.plan.tables.keep("fragments", fragments, bytes)
        });
        plain_loops(
            around,
            Step::Call { callee: Callee::Kernel(Symbol { name, address }, Some(table)), trips },
        )
    }

    /// What can run a list, each with a guess at its cost from the list's totals.
    fn ways(&self, node: &Node, trips: Trips, is_interleaved: bool) -> Vec<(Way, Cost)> {
        let (summary, blocks, unit) = (node.summary(), node.trips(), node.child(0).node);
        let vector = if self.cpu.has_wide_vectors { 32 } else { 16 };
        let each_move = |bytes: u64| {
            bytes.div_ceil(vector).saturating_mul(130).saturating_add(if bytes.is_power_of_two() {
                0
            } else {
                60
            })
        };
        let mut ways = Vec::new();
        if let Kind::Ragged { starts, .. } = node.kind() {
            ways.push((Way::Ragged, blocks.saturating_mul(1500).saturating_add(each_move(summary.size))));
            let piece =
                starts.iter().fold(0, |piece: u64, start| if piece == 1 { 1 } else { piece.gcd(start) });
            let pieces = starts[blocks as usize] / piece;
            // The trips of a range are blocks, which pieces no longer know of.
            if trips.exact().is_some() && pieces / blocks <= MOST_PIECES_PER_BLOCK {
                let cost = pieces.saturating_mul(each_move(unit.packed_offset(piece)));
                ways.push((Way::Axis(piece), if is_interleaved { 0 } else { cost }));
            }
        } else {
            ways.push((
                Way::Axis(1),
                if is_interleaved { 0 } else { blocks.saturating_mul(each_move(unit.size())) },
            ));
        }
        let is_fragmented = matches!(unit.kind(), Kind::Run { element: Element::Byte, .. })
            && summary.size / blocks <= LONGEST_FRAGMENTED_BLOCK
            && summary.span().max(summary.size) <= i32::MAX as u64;
        if is_fragmented && self.cpu.has_masks {
            let vectors = blocks / 2 + (summary.size / 32).max(blocks / 2);
            ways.push((Way::Masked { joins: false }, 290 * vectors));
            if self.cpu.has_byte_permutes && summary.ascending {
                let joined = summary.span() / (64 + summary.span() / blocks / 2) + 1;
                ways.push((Way::Masked { joins: true }, 520 * joined.max(summary.size / 64)));
            }
        }
        if is_fragmented && self.may_reorder(node) {
            ways.push((Way::BySize, 400 * blocks + 300 * summary.size / 32));
        }
        ways
    }

    fn table(&mut self, node: &Node, trips: Trips, mut around: Around) -> Step {
        let (span, body) = (node.summary().span(), node.child(0).node);
        // It pays to go through the pages in order, and let the packed side, which is smaller, take the jumps,
        // where each page is met more than once.
        let parts = trips.exact().map(|_| 1).or(self.divided.map(|(_, parts, _)| parts));
        let by_address = span >= SMALLEST_SORTED_SPAN
            && span / node.trips() <= 4096
            && body.size() <= 32
            && around.is_free
            && !node.summary().ascending;
        let (axis, origin) =
            self.lists.axis(&mut self.plan.tables, node, trips, parts.filter(|_| by_address), self.operation);
        around.axes.push(axis);
        self.step(body, self.trips_of(body), around.shifted(origin))
    }

    fn ragged(&mut self, node: &Node, trips: Trips) -> Step {
        let unit = node.child(0).node;
        let (axis, origin) = self.lists.axis(&mut self.plan.tables, node, trips, None, self.operation);
        let lengths = node.children().map(|block| block.trips);
        let lengths = self.lists.once(node, "lengths", || self.plan.tables.numbers("lengths", lengths));
        let mean = node.size() / unit.trip_size() / node.trips();
        let body = Box::new(self.step(unit, Trips::Given(mean), Around::default()));
        let trip_strides = self.operation.sides(0, unit.trip_size() as i64);
        let step = Step::Ragged { axis, lengths, trip_strides, body };
        plain_loops(Around { origin, ..Around::default() }, step)
    }
}

/// The table that a ragged table is, if each of its blocks is cut into pieces of `piece` trips.
fn cut_into_pieces(node: &Node, piece: u64) -> Node {
    let unit = node.child(0).node;
    let pitch = unit.pitch().expect("the unit of a ragged table is a run or a loop");
    let offsets = node.children().flat_map(|block| {
        (0..block.trips).step_by(piece as usize).map(move |trip| block.offset + trip as i64 * pitch)
    });
    Node::table(offsets.collect(), unit.with_trips(piece))
}
