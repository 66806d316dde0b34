//! Lists the runs of a layout, lazily.

use std::ops::Range;

use super::{Element, Kind, Layout, Node};

/// Elements that lie side by side in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// Where the first one is, from the base.
    pub offset: i64,
    /// What they are.
    pub element: Element,
    /// How many there are.
    pub count: u64,
}

impl Run {
    /// One past its last byte.
    pub fn end(&self) -> i64 {
        self.offset + (self.count * self.element.size()) as i64
    }

    /// The bytes that it takes in the packed stream.
    pub fn packed_size(&self) -> u64 {
        self.count * self.element.packed_size()
    }
}

/// How many runs are found at a time, which lets each kind of node have a tight loop.
const BATCH: u64 = 32;

/// The runs that hold a range of packed bytes, in order, with neighbours of one element merged.
#[derive(Clone)]
pub struct Runs {
    /// The path to the next run that has not been found, outermost first.
    stack: Vec<Level>,
    found: Found,
    handed_out: usize,
}

#[derive(Clone)]
struct Found {
    complete: Vec<Run>,
    /// The last run, which may yet grow. It is empty at first.
    open: Run,
    /// The packed bytes that are still to be found.
    remaining: u64,
}

#[derive(Clone)]
struct Level {
    node: Node,
    offset: i64,
    trips: Range<u64>,
}

impl Layout {
    /// The runs that hold the packed bytes `bytes`, which lie within the layout. An element that the
    /// range cuts is listed whole.
    pub fn runs(&self, bytes: Range<u64>) -> Runs {
        let open = Run { offset: 0, element: Element::Byte, count: 0 };
        let found = Found { complete: Vec::new(), open, remaining: 0 };
        let mut runs = Runs { stack: Vec::new(), found, handed_out: 0 };
        let Some(mut node) = self.node.as_ref().filter(|_| !bytes.is_empty()) else { return runs };
        let (mut offset, mut end, mut inside) = (self.offset, node.trips(), bytes.start);
        loop {
            let trip;
            (trip, inside) = node.trip_at(inside);
            if let Kind::Run { .. } = node.kind() {
                runs.stack.push(Level { node: node.clone(), offset, trips: trip..end });
                runs.found.remaining = bytes.end - bytes.start + inside;
                runs.found.complete.reserve(runs.stack[0].node.summary().runs.min(2 * BATCH) as usize);
                return runs;
            }
            runs.stack.push(Level { node: node.clone(), offset, trips: trip + 1..end });
            let child = node.child(trip);
            (node, offset, end) = (child.node, offset + child.offset, child.trips);
        }
    }
}

impl Node {
    /// All of its runs, unless there are more than `limit`.
    pub(crate) fn few_runs(&self, limit: u64) -> Option<Vec<Run>> {
        let layout =
            (self.summary().runs <= limit).then(|| Layout { offset: 0, node: Some(self.clone()) })?;
        Some(crate::guest::memory::collect(layout.runs(0..self.size())))
    }
}

impl Found {
    /// Adds some trips of the node at `base`, unless it has anything but runs below it.
    fn add_trips(&mut self, node: &Node, base: i64, trips: Range<u64>) -> bool {
        let run = |node: &Node| {
            if let Kind::Run { element, count } = *node.kind() { Some((element, count)) } else { None }
        };
        let listed = trips.start as usize..trips.end as usize;
        match node.kind() {
            Kind::Run { element, .. } => {
                self.add(*element, base, [((trips.start * element.size()) as i64, trips.end - trips.start)]);
            }
            Kind::Loop { stride, body, .. } if let Some((element, count)) = run(body) => {
                self.add(element, base, trips.map(|trip| (trip as i64 * stride, count)));
            }
            Kind::Table { offsets, body } if let Some((element, count)) = run(body) => {
                self.add(element, base, offsets[listed].iter().map(|&offset| (offset, count)));
            }
            Kind::Ragged { offsets, starts, unit } if let Some((element, _)) = run(unit) => {
                self.add(element, base, listed.map(|i| (offsets[i], starts[i + 1] - starts[i])));
            }
            _ => return false,
        }
        true
    }

    #[inline(always)]
    fn add(&mut self, element: Element, base: i64, runs: impl IntoIterator<Item = (i64, u64)>) {
        if self.open.element != element {
            self.close();
        }
        let (size, packed_size) = (element.size(), element.packed_size());
        let (mut open, mut remaining) = (Run { element, ..self.open }, self.remaining);
        for (offset, mut count) in runs {
            if count * packed_size > remaining {
                count = remaining.div_ceil(packed_size);
            }
            if open.offset + (open.count * size) as i64 != base + offset {
                if open.count > 0 {
                    self.complete.push(open);
                }
                (open.offset, open.count) = (base + offset, 0);
            }
            open.count += count;
            remaining = remaining.saturating_sub(count * packed_size);
            if remaining == 0 {
                break;
            }
        }
        (self.open, self.remaining) = (open, remaining);
    }

    fn close(&mut self) {
        self.complete.extend((self.open.count > 0).then_some(self.open));
        self.open.count = 0;
    }
}

impl Runs {
    fn find_more(&mut self) {
        let found = &mut self.found;
        found.complete.clear();
        while found.complete.len() < BATCH as usize {
            let Some(Level { node, offset, trips }) = self.stack.last_mut().filter(|_| found.remaining > 0)
            else {
                return found.close();
            };
            // A run is taken whole, however long it is.
            let batch = |node: &Node| if let Kind::Run { .. } = node.kind() { u64::MAX } else { BATCH };
            let end = trips.end.min(trips.start.saturating_add(batch(node)));
            if trips.start == end {
                self.stack.pop();
            } else if found.add_trips(node, *offset, trips.start..end) {
                trips.start = end;
            } else {
                let child = node.child(trips.start);
                let (offset, below) = (*offset + child.offset, 0..child.trips);
                trips.start += 1;
                if child.trips > batch(child.node) || !found.add_trips(child.node, offset, below.clone()) {
                    let level = Level { node: child.node.clone(), offset, trips: below };
                    self.stack.push(level);
                }
            }
        }
    }
}

impl Iterator for Runs {
    type Item = Run;

    #[inline]
    fn next(&mut self) -> Option<Run> {
        if self.handed_out == self.found.complete.len() {
            self.find_more();
            self.handed_out = 0;
        }
        let run = *self.found.complete.get(self.handed_out)?;
        self.handed_out += 1;
        Some(run)
    }
}
