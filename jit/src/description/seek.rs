//! Finds a place in the packed stream, in depth times a logarithm.

use std::ops::Range;

use super::{Element, Kind, Layout, Node};

impl Node {
    /// Where trip number `trip` starts in this node's packed bytes. One past the last trip is the end.
    #[inline]
    pub fn packed_offset(&self, trip: u64) -> u64 {
        match self.kind() {
            Kind::Run { element, .. } => trip * element.packed_size(),
            Kind::Loop { body, .. } | Kind::Table { body, .. } => trip * body.size(),
            Kind::Ragged { starts, unit, .. } => unit.packed_offset(starts[trip as usize]),
            Kind::Sequence { parts } => {
                parts.get(trip as usize).map_or(self.size(), |part| part.packed_offset)
            }
        }
    }

    /// The trip that packs byte number `byte`.
    pub fn trip_at(&self, byte: u64) -> u64 {
        match self.kind() {
            Kind::Run { element, .. } => byte / element.packed_size(),
            Kind::Loop { body, .. } | Kind::Table { body, .. } => byte / body.size(),
            Kind::Ragged { starts, unit, .. } => {
                let trip = unit.trip_at(byte);
                starts.partition_point(|&start| start <= trip) as u64 - 1
            }
            Kind::Sequence { .. } if byte >= self.size() => self.trips(),
            Kind::Sequence { parts } => parts.partition_point(|part| part.packed_offset <= byte) as u64 - 1,
        }
    }

    /// Cuts a range of packed bytes into stretches of whole trips: at each level a head, a middle and
    /// a tail. `visit` gets them in order, each with the offset of its node.
    pub fn split<'a>(
        &'a self,
        offset: i64,
        bytes: Range<u64>,
        visit: &mut impl FnMut(&'a Node, i64, Range<u64>),
    ) {
        let (mut first, last) = (self.trip_at(bytes.start), self.trip_at(bytes.end));
        let is_run = matches!(self.kind(), Kind::Run { .. });
        let descend = |trip, visit: &mut _| {
            let (child, start) = (self.child(trip), self.packed_offset(trip));
            let end = bytes.end.min(self.packed_offset(trip + 1));
            child.node.split(
                offset.wrapping_add(child.offset),
                bytes.start.saturating_sub(start)..end - start,
                visit,
            );
        };
        if !is_run && self.packed_offset(first) < bytes.start {
            descend(first, visit);
            first += 1;
        }
        if first < last {
            visit(self, offset, first..last);
        }
        if !is_run && first <= last && self.packed_offset(last) < bytes.end {
            descend(last, visit);
        }
    }
}

impl Layout {
    /// How many contiguous blocks hold the packed bytes `bytes`, which lie within the layout.
    pub fn block_count_in(&self, bytes: Range<u64>) -> u64 {
        let Some(node) = self.node.as_ref().filter(|_| !bytes.is_empty()) else { return 0 };
        let (mut blocks, mut end) = (0, None);
        node.split(0, bytes, &mut |node, offset, trips| {
            let (first, summary) = node.summary_between(trips);
            blocks += summary.blocks - u64::from(end == Some(offset + first));
            end = Some(offset + first + summary.end);
        });
        blocks
    }

    /// The offsets from the lowest to just past the highest that hold the packed bytes `bytes`.
    pub fn span_of(&self, bytes: Range<u64>) -> Range<i64> {
        let Some(node) = self.node.as_ref().filter(|_| !bytes.is_empty()) else { return 0..0 };
        let (mut low, mut high) = (i64::MAX, i64::MIN);
        node.split(0, bytes, &mut |node, offset, trips| {
            let (first, summary) = node.summary_between(trips);
            low = low.min(offset + first + summary.low);
            high = high.max(offset + first + summary.high);
        });
        self.offset + low..self.offset + high
    }

    /// Where the element that holds packed byte number `byte` starts, in copies of this layout.
    pub fn element_start(&self, byte: u64) -> u64 {
        let converted = self.node.as_ref().filter(|node| node.summary().element != Some(Element::Byte));
        let Some(mut node) = converted else { return byte };
        let mut inside = byte % node.size();
        loop {
            let trip = node.trip_at(inside);
            inside -= node.packed_offset(trip);
            if let Kind::Run { .. } = node.kind() {
                return byte - inside;
            }
            node = node.child(trip).node;
        }
    }
}
