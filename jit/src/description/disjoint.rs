//! Proves that a layout names no byte twice, which is what allows stores to be reordered.

use std::ops::Range;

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
            let room = self.room_between_loops(step).or_else(|| self.room_between_runs(step));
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
        (self.links().all(Node::is_disjoint) && are_apart(&sorted(memory::collect(spans))))
            || self.sorted_runs().is_some_and(|runs| are_apart(&runs))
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

fn sorted(mut spans: Vec<Range<i64>>) -> Vec<Range<i64>> {
    spans.sort_unstable_by_key(|span| span.start);
    spans
}

fn are_apart(sorted: &[Range<i64>]) -> bool {
    sorted.windows(2).all(|pair| pair[0].end <= pair[1].start)
}
