//! What a block prefetches, and whether it can store past the caches.

use super::block::{Block, REACH, Window, split_place};
use super::candidates::{Candidate, Sweep};
use super::cost::{LINE, PAGE, joined};
use super::nest::Nest;
use super::{Axis, FROM, Sides};

/// How many rows a list has after its last, for a block to look ahead into.
pub(crate) const LOOKAHEAD_ROWS: u64 = 96;
/// How many cache lines ahead each side is fetched, from the second cache and from further away. Fitted on Ice Lake.
const LINES_AHEAD: [u64; 2] = [10, 16];
/// The lines of a list that spans no more than this stay in the first cache, whatever its order.
const SHARED_IN_ANY_ORDER: u64 = 16 << 10;

/// A block in its loops, of which there is at least one.
pub(super) struct Prefetcher<'a> {
    pub block: &'a Block,
    pub nest: &'a Nest,
    pub candidate: &'a Candidate,
    pub tile: &'a [u64],
    /// What the block's address is a multiple of.
    pub alignments: Sides<u64>,
    /// Whether the message fits the second cache.
    pub is_near: bool,
}

impl Prefetcher<'_> {
    /// The places that the block should prefetch on one side.
    pub fn places(&self, side: usize) -> Vec<i64> {
        let (mut lines, sharing) = (self.lines(side), self.rows_to_a_line(side));
        lines.retain(|&place| split_place(place).0.is_none_or(|row| row % sharing == 0));
        let count = lines.len() as u64;
        if self.is_run_ahead_of(side, count) {
            return Vec::new();
        }
        let mut wanted = LINES_AHEAD[usize::from(!self.is_near)].div_ceil(count);
        // A short loop is over before its prefetches help, and they would fetch what lies past its end. So it
        // fetches for the next time that it runs.
        let (loops, mut number) = (&self.candidate.loops, 0);
        while let Some(outer) = loops.get(number + 1) {
            let passes = (loops[number].trips / self.tile[loops[number].axis]).max(1);
            let is_over_bands = loops[..=number].iter().any(|inner| inner.axis == outer.axis);
            if passes >= 6 * wanted || is_over_bands {
                break;
            }
            (number, wanted) = (number + 1, wanted.div_ceil(passes));
        }
        let distance = self.ahead(loops[number], wanted, side);
        distance.map_or(Vec::new(), |distance| lines.iter().map(|place| place + distance).collect())
    }

    /// Whether the processor runs far enough ahead by itself, where the block touches so many lines.
    fn is_run_ahead_of(&self, side: usize, lines: u64) -> bool {
        let bytes: u64 = self.block.windows(side).map(|window| window.width).sum();
        // Single elements that all but have a page each wait on the TLB, and prefetches would only join that queue.
        let is_wide = |axis: &Axis| axis.column(side).is_none() && axis.spacing(side) >= PAGE / 2;
        let waits_on_pages = bytes <= 8 * lines && self.nest.axes.iter().all(is_wide);
        // It hides the second cache from loads, unless they are wide and often straddle two lines.
        let are_simple =
            || bytes < 24 * lines || 3 * self.block.straddling(FROM, self.alignments[FROM]) < LINE * lines;
        waits_on_pages || side == FROM && self.is_near && are_simple()
    }

    /// How many rows of a list need only one prefetch between them.
    fn rows_to_a_line(&self, side: usize) -> i64 {
        let sharing = |axis: &Axis| {
            let column = axis.column(side)?;
            let is_small = column.spacing.saturating_mul(axis.trips.expected()) <= SHARED_IN_ANY_ORDER;
            (column.is_sorted || is_small).then(|| LINE / column.spacing.clamp(1, LINE))
        };
        self.nest.axes.iter().find_map(sharing).unwrap_or(1) as i64
    }

    /// How far one side moves in some passes of a loop, if the block can name that place.
    fn ahead(&self, Sweep { axis, .. }: Sweep, passes: u64, side: usize) -> Option<i64> {
        let (trips, reads_list) = (passes * self.tile[axis], self.candidate.reads_list(self.nest));
        let distance = self.nest.distance(axis, trips, reads_list)[side];
        match self.nest.axes[axis].column(side) {
            Some(_) => reads_list && trips + self.tile[axis] < LOOKAHEAD_ROWS,
            None => distance.unsigned_abs() < REACH,
        }
        .then_some(distance)
    }

    /// A place in each cache line that the block touches on one side.
    fn lines(&self, side: usize) -> Vec<i64> {
        let spans = self.block.windows(side).map(|window| (window.place, window.place + window.width as i64));
        let stretches = joined(spans.collect(), LINE);
        let step = self.ahead(self.candidate.loops[0], 1, side).unwrap_or(0);
        // Unless a loop aligns it, a face starts at any element of its array.
        let alignment = if self.alignments[side] == LINE { LINE } else { self.alignments[side] | 8 };
        // A stretch that is not aligned often reaches into one more line, unless the next pass starts there.
        let reaches_further = |&&(start, end): &&(i64, i64)| {
            let last = Window::whole(start, (end - start - 1) as u64 % LINE + 1);
            last.straddling(alignment) >= LINE / 8
                && stretches.iter().all(|&(next, _)| end.abs_diff(next + step) >= LINE)
        };
        let ends = stretches.iter().filter(reaches_further).map(|(_, end)| end - 1);
        stretches.iter().flat_map(|&(start, end)| (start..end).step_by(LINE as usize)).chain(ends).collect()
    }
}

/// Whether these stores, in an aligned block, write one whole cache line after another, as streaming needs.
pub(super) fn writes_whole_lines(mut stores: impl Iterator<Item = Window>) -> bool {
    let continues = |filled: Option<i64>, Window { place, width, mask }: Window| {
        let follows = filled.map_or(place % LINE as i64 == 0, |end| place == end);
        (follows && mask.is_none() && width >= 32 && place % width as i64 == 0)
            .then(|| Some(place + width as i64).filter(|end| end % LINE as i64 != 0))
    };
    stores.try_fold(None, continues) == Some(None)
}
