//! Proves that a layout names no byte twice, which is what allows stores to be reordered.

use std::ops::Range;

use num_integer::Integer;

use super::node::Child;
use super::{Kind, Node};
use crate::guest::{memory, on_own_stack};

/// Interleaved children are compared run by run up to this many; beyond it they count as overlapping.
const MOST_RUNS_COMPARED: u64 = 4096;

impl Node {
    /// `false` means only that there is no proof, which may be for lack of memory.
    pub fn is_disjoint(&self) -> bool {
        let prove = || on_own_stack(|| self.prove_disjoint()).unwrap_or(false);
        self.summary().ascending || *self.disjoint_memo().get_or_init(prove)
    }

    /// The largest number of copies, `stride` bytes apart, that are proved to name no byte twice.
    pub fn disjoint_copies(&self, stride: i64) -> u64 {
        let step = stride.unsigned_abs();
        if !self.is_disjoint() {
            0
        } else if step >= self.summary().span() {
            u64::MAX
        } else {
            let room = self
                .room_between_loops(step)
                .or_else(|| self.room_between_runs(step))
                .or_else(|| self.room_in_a_row(step));
            room.and_then(|room| room.checked_div(step)).unwrap_or(0) + 1
        }
    }

    fn prove_disjoint(&self) -> bool {
        if let Kind::Loop { count, stride, body } = self.kind() {
            return *count <= body.disjoint_copies(*stride);
        }
        let spans = self.children().map(|child| {
            let summary = child.node.summary_of(child.trips);
            child.offset + summary.low..child.offset + summary.high
        });
        (self.links().all(Node::is_disjoint)
            && (are_apart(&sorted(memory::collect(spans))) || self.children_are_columns()))
            || self.sorted_runs().is_some_and(|runs| are_apart(&runs))
    }

    /// Whether memory can be seen as rows of one length, in which each child keeps to columns of its own.
    fn children_are_columns(&self) -> bool {
        let spacings = Spacings::below(self.child(0).node);
        spacings.row_lengths().any(|row| {
            let columns = sorted(memory::collect(self.children().map(|child| spacings.columns(child, row))));
            are_apart(&columns) && columns[columns.len() - 1].end - columns[0].start <= row.into()
        })
    }

    /// The columns that this node leaves free, in rows where it takes no more than `step` bytes.
    fn room_in_a_row(&self, step: u64) -> Option<u64> {
        let (spacings, whole) = (Spacings::below(self), Child { offset: 0, node: self, trips: self.trips() });
        let room = |row: i64| {
            let Range { start, end } = spacings.columns(whole, row);
            u64::try_from(i128::from(row) - (end - start)).ok().filter(|_| end - start <= step.into())
        };
        spacings.row_lengths().filter_map(room).max()
    }

    /// How far a nest of loops can be smeared in steps of `step` before it meets itself: taken in
    /// order of stride, each loop has to step over all those before it.
    fn room_between_loops(&self, step: u64) -> Option<u64> {
        let (mut loops, mut innermost) = (Vec::new(), self);
        while let Kind::Loop { count, stride, body } = innermost.kind() {
            loops.push((stride.unsigned_abs(), *count));
            innermost = body;
        }
        loops.sort_unstable();
        let (mut width, mut room) = (innermost.summary().span(), None::<u64>);
        for (stride, count) in loops {
            let slack = stride.checked_sub(width)?;
            if stride > step {
                if room.is_none() && step < width {
                    return None;
                }
                room = Some(room.map_or(slack, |room| room.min(slack)));
            }
            width += (count - 1) * stride;
        }
        room
    }

    fn room_between_runs(&self, step: u64) -> Option<u64> {
        let runs = self.sorted_runs()?;
        let fit = runs.iter().all(|run| run.end.abs_diff(run.start) <= step);
        runs.windows(2).map(|pair| pair[1].start.abs_diff(pair[0].end)).min().filter(|_| fit)
    }

    fn sorted_runs(&self) -> Option<Vec<Range<i64>>> {
        let runs = self.few_runs(MOST_RUNS_COMPARED)?;
        Some(sorted(runs.iter().map(|run| run.offset..run.end()).collect()))
    }
}

/// The loops and tables on the way down from a node: the id of each, and what all its offsets are multiples of.
struct Spacings(Vec<(usize, i64)>);

impl Spacings {
    fn below(mut node: &Node) -> Self {
        let mut spacings = Vec::new();
        while let Kind::Loop { .. } | Kind::Table { .. } | Kind::Ragged { .. } = node.kind() {
            let listed = || node.offsets().iter().fold(0, |common: i64, offset| common.gcd(offset));
            spacings.push((node.id(), node.pitch().map_or_else(listed, i64::saturating_abs)));
            node = node.child(0).node;
        }
        Self(spacings)
    }

    fn row_lengths(&self) -> impl Iterator<Item = i64> {
        self.0.iter().map(|&(_, spacing)| spacing).filter(|&spacing| spacing > 1)
    }

    /// The columns that hold every byte of a child, if memory is rows of `row` bytes. They start within a row.
    fn columns(&self, Child { offset, mut node, mut trips }: Child, row: i64) -> Range<i128> {
        let [mut low, mut high] = [i128::from(offset); 2];
        loop {
            match node.kind() {
                Kind::Loop { stride, .. } if stride % row != 0 => {
                    let last = i128::from(trips - 1) * i128::from(*stride);
                    (low, high) = (low + last.min(0), high + last.max(0));
                }
                Kind::Loop { .. } => {}
                _ if self.0.iter().any(|&(id, spacing)| id == node.id() && spacing % row == 0) => {}
                _ => break,
            }
            node = node.child(0).node;
            trips = node.trips();
        }
        let summary = node.summary_of(trips);
        let start = (low + i128::from(summary.low)).rem_euclid(row.into());
        start..start + high - low + i128::from(summary.span())
    }
}

fn sorted<T: Ord + Copy>(mut spans: Vec<Range<T>>) -> Vec<Range<T>> {
    spans.sort_unstable_by_key(|span| span.start);
    spans
}

fn are_apart<T: Ord>(sorted: &[Range<T>]) -> bool {
    sorted.windows(2).all(|pair| pair[0].end <= pair[1].start)
}
