//! Finds a place in the packed stream, in depth times a logarithm.

use std::ops::Range;

use super::{Element, Kind, Layout, Node};

/// Some whole trips of a node.
pub(crate) struct Stretch<'a> {
    pub node: &'a Node,
    /// Where the node lies.
    pub offset: i64,
    pub trips: Range<u64>,
    /// The packed bytes that they take.
    pub size: u64,
}

impl Node {
    /// Where trip number `trip` starts in this node's packed bytes. One past the last trip is the end.
    #[inline(always)]
    pub fn packed_offset(&self, trip: u64) -> u64 {
        match self.kind() {
            Kind::Ragged { starts, .. } => starts[trip as usize] * self.trip_size(),
            Kind::Sequence { members } => {
                members.get(trip as usize).map_or(self.size(), |member| member.packed_offset)
            }
            _ => trip * self.trip_size(),
        }
    }

    /// The trip that packs byte number `byte`, and how far into that trip the byte is.
    #[inline(always)]
    pub fn trip_at(&self, byte: u64) -> (u64, u64) {
        // Dividing is slow, and most calls are for one end of the node, or for plain bytes.
        let trip = match self.kind() {
            _ if byte == 0 => return (0, 0),
            _ if byte == self.size() => return (self.trips(), 0),
            Kind::Run { .. } if self.trip_size() == 1 => return (byte, 0),
            Kind::Ragged { starts, .. } => {
                starts.partition_point(|&start| start * self.trip_size() <= byte) as u64 - 1
            }
            Kind::Sequence { members } => {
                members.partition_point(|member| member.packed_offset <= byte) as u64 - 1
            }
            _ => return (byte / self.trip_size(), byte % self.trip_size()),
        };
        (trip, byte - self.packed_offset(trip))
    }

    /// How far packed byte number `byte` is from the start of its element.
    fn bytes_into_element(&self, byte: u64) -> u64 {
        let (trip, inside) = self.trip_at(byte);
        if let Kind::Run { .. } = self.kind() {
            inside
        } else {
            self.child(trip).node.bytes_into_element(inside)
        }
    }

    /// Cuts a range of packed bytes into stretches of whole trips: at each level a head, a middle and
    /// a tail. `visit` gets them in order.
    #[inline(always)]
    pub fn split<'a>(&'a self, offset: i64, bytes: Range<u64>, visit: &mut impl FnMut(Stretch<'a>)) {
        let ((mut first, skipped), (last, extra)) = (self.trip_at(bytes.start), self.trip_at(bytes.end));
        if let Kind::Run { .. } = self.kind() {
            let size = (last - first) * self.trip_size();
            return if size > 0 {
                visit(Stretch { node: self, offset, trips: first..last, size })
            };
        }
        if first == last {
            return if skipped < extra {
                self.split_trip(first, offset, skipped..extra, visit)
            };
        }
        let mut start = bytes.start;
        if skipped > 0 {
            start = self.packed_offset(first + 1);
            self.split_trip(first, offset, skipped..skipped + start - bytes.start, visit);
            first += 1;
        }
        if first < last {
            visit(Stretch { node: self, offset, trips: first..last, size: bytes.end - extra - start });
        }
        if extra > 0 {
            self.split_trip(last, offset, 0..extra, visit);
        }
    }

    fn split_trip<'a>(
        &'a self,
        trip: u64,
        offset: i64,
        bytes: Range<u64>,
        visit: &mut impl FnMut(Stretch<'a>),
    ) {
        let child = self.child(trip);
        child.node.split(offset.wrapping_add(child.offset), bytes, visit);
    }
}

impl Layout {
    /// How many contiguous blocks hold the packed bytes `bytes`, which lie within the layout.
    pub fn block_count_in(&self, bytes: Range<u64>) -> u64 {
        let Some(node) = self.node.as_ref().filter(|_| !bytes.is_empty()) else { return 0 };
        let (mut blocks, mut end) = (0, None);
        node.split(0, bytes, &mut |Stretch { node, offset, trips, .. }| {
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
        node.split(0, bytes, &mut |Stretch { node, offset, trips, .. }| {
            let (first, summary) = node.summary_between(trips);
            low = low.min(offset + first + summary.low);
            high = high.max(offset + first + summary.high);
        });
        self.offset + low..self.offset + high
    }

    /// Where the element that holds packed byte number `byte` starts, in copies of this layout.
    #[inline]
    pub fn element_start(&self, byte: u64) -> u64 {
        let converted =
            self.node.as_ref().filter(|node| !matches!(node.summary().element, Some(Element::Byte)));
        converted.map_or(byte, |node| byte - node.bytes_into_element(byte % node.size()))
    }
}
