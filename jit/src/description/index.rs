//! Sums up any part of a list without reading all of that part.
//!
//! A long list gets an index when a part of it is first asked about. The index holds a summary of
//! each group of trips, of each group of those groups, and so on. A part is then a few entries from
//! each level.

use std::ops::Range;

use super::{Node, Summary};
use crate::guest::memory;

/// With groups of this many, an index takes about one byte for each trip.
const GROUP: usize = 64;

/// The summary of neighbouring trips, and the offset of the first of them.
type Stretch = (i64, Summary);

/// The levels above the trips themselves, finest first.
pub(super) struct Index(Vec<Vec<Stretch>>);

impl Node {
    /// The summary of some trips, and the offset of the first of them.
    pub(super) fn summary_between(&self, trips: Range<u64>) -> Stretch {
        if let Some(pitch) = self.pitch() {
            return (trips.start as i64 * pitch, self.summary_of(trips.end - trips.start));
        }
        if trips == (0..self.trips()) {
            return (0, *self.summary());
        }
        let trips = trips.start as usize..trips.end as usize;
        // Without memory for an index, the trips are read one by one.
        let build = || memory::catching(|| Box::new(self.build_index()));
        let index = (trips.len() > 2 * GROUP).then(|| self.index_memo().get_or_try_init(build).ok());
        self.sum_up(index.flatten().map_or(&[], |index| &index.0), 0, trips)
    }

    fn build_index(&self) -> Index {
        let (mut levels, mut entries) = (Vec::new(), self.trips() as usize);
        while entries >= GROUP {
            entries /= GROUP;
            let group = |number| self.sum_up(&levels, levels.len(), number * GROUP..(number + 1) * GROUP);
            let level = memory::collect((0..entries).map(group));
            levels.push(level);
        }
        Index(levels)
    }

    /// Joins `entries` of a level, taking whole groups from the level above. Level 0 is the trips.
    fn sum_up(&self, levels: &[Vec<Stretch>], level: usize, entries: Range<usize>) -> Stretch {
        let entry = |number: usize| match level.checked_sub(1) {
            Some(above_trips) => levels[above_trips][number],
            None => {
                let child = self.child(number as u64);
                (child.offset, child.node.summary_of(child.trips))
            }
        };
        let groups = entries.start.div_ceil(GROUP)..entries.end / GROUP;
        if level == levels.len() || groups.is_empty() {
            return join(entries.map(entry));
        }
        let (head, tail) = (entries.start..groups.start * GROUP, groups.end * GROUP..entries.end);
        let middle = self.sum_up(levels, level + 1, groups);
        join(head.map(entry).chain([middle]).chain(tail.map(entry)))
    }
}

fn join(stretches: impl Iterator<Item = Stretch>) -> Stretch {
    let mut stretches = stretches.peekable();
    let first = stretches.peek().map_or(0, |&(offset, _)| offset);
    (first, Summary::joined(stretches.map(|(offset, summary)| (offset - first, summary)), None))
}
