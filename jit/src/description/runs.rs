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

    /// Takes in `next` if that carries on where this ends.
    #[inline]
    pub(crate) fn absorb(&mut self, next: &Self) -> bool {
        let continues = self.element == next.element && self.end() == next.offset;
        self.count += if continues { next.count } else { 0 };
        continues
    }
}

/// The runs that hold a range of packed bytes, in order, with neighbours of one element merged.
#[derive(Clone)]
pub struct Runs {
    /// The path to the next run, outermost first.
    stack: Vec<Level>,
    remaining: u64,
    pending: Option<Run>,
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
        let mut runs = Runs { stack: Vec::new(), remaining: 0, pending: None };
        let Some(mut node) = self.node.as_ref().filter(|_| !bytes.is_empty()) else { return runs };
        let (mut offset, mut end, mut inside) = (self.offset, node.trips(), bytes.start);
        loop {
            let trip = node.trip_at(inside);
            inside -= node.packed_offset(trip);
            if let Kind::Run { .. } = node.kind() {
                runs.stack.push(Level { node: node.clone(), offset, trips: trip..end });
                runs.remaining = bytes.end - bytes.start + inside;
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
        Some(layout.runs(0..self.size()).collect())
    }
}

impl Runs {
    #[inline]
    fn next_unmerged(&mut self) -> Option<Run> {
        while self.remaining > 0 {
            let level = self.stack.last_mut()?;
            let mut run = if level.trips.is_empty() {
                self.stack.pop();
                continue;
            } else if let Kind::Run { element, .. } = *level.node.kind() {
                let trips = std::mem::take(&mut level.trips);
                let offset = level.offset + (trips.start * element.size()) as i64;
                Run { offset, element, count: trips.end - trips.start }
            } else {
                let child = level.node.child(level.trips.next()?);
                let offset = level.offset + child.offset;
                let Kind::Run { element, .. } = *child.node.kind() else {
                    let below = Level { node: child.node.clone(), offset, trips: 0..child.trips };
                    self.stack.push(below);
                    continue;
                };
                Run { offset, element, count: child.trips }
            };
            if run.packed_size() > self.remaining {
                run.count = self.remaining.div_ceil(run.element.packed_size());
            }
            self.remaining = self.remaining.saturating_sub(run.packed_size());
            return Some(run);
        }
        None
    }
}

impl Iterator for Runs {
    type Item = Run;

    #[inline]
    fn next(&mut self) -> Option<Run> {
        let mut run = self.pending.take().or_else(|| self.next_unmerged())?;
        loop {
            match self.next_unmerged() {
                Some(next) if run.absorb(&next) => {}
                other => {
                    self.pending = other;
                    return Some(run);
                }
            }
        }
    }
}
