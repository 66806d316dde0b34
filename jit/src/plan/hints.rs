//! What a block prefetches, and whether it can store past the caches.

use super::block::{Block, REACH, Window};
use super::candidates::{Candidate, Sweep};
use super::cost::LINE;
use super::nest::Nest;
use super::{FROM, Sides};

/// How many rows a list has after its last, for a block to look ahead into.
pub(crate) const LOOKAHEAD_ROWS: u64 = 96;
/// How many cache lines ahead each side is fetched, from the second cache and from further away. On Ice Lake,
/// half or twice these made little difference.
const LINES_AHEAD: [u64; 2] = [10, 24];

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
        let lines = self.lines(side);
        let count = lines.len() as u64;
        // The processor runs far enough ahead by itself to hide the second cache from loads, unless they are
        // wide and often straddle two lines.
        let are_simple = || {
            self.block.windows(FROM).map(|window| window.width).sum::<u64>() < 24 * count
                || 3 * self.block.straddling(FROM, self.alignments[FROM]) < LINE * count
        };
        if side == FROM && self.is_near && are_simple() {
            return Vec::new();
        }
        let mut wanted = LINES_AHEAD[usize::from(!self.is_near)].div_ceil(count);
        // A short loop is over before its prefetches help, and they would fetch what lies past its end. So it
        // fetches for the next time that it runs.
        let (loops, mut number) = (&self.candidate.loops, 0);
        while let Some(outer) = loops.get(number + 1) {
            let passes = (loops[number].trips / self.tile[loops[number].axis]).max(1);
            let is_over_bands = loops[..=number].iter().any(|inner| inner.axis == outer.axis);
            if passes >= 4 * wanted || is_over_bands {
                break;
            }
            (number, wanted) = (number + 1, wanted.div_ceil(passes));
        }
        let distance = self.ahead(loops[number], wanted, side);
        distance.map_or(Vec::new(), |distance| lines.iter().map(|place| place + distance).collect())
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
        let mut windows: Vec<_> = self.block.windows(side).collect();
        windows.sort_unstable_by_key(|window| window.place);
        let mut lines: Vec<_> = windows.iter().map(|window| window.place).collect();
        lines.dedup_by(|next, place| *next - *place < LINE as i64);
        // A row that is not aligned reaches into one more line, unless another row or the next pass starts there.
        let step = self.ahead(self.candidate.loops[0], 1, side).unwrap_or(0);
        let has_line_near = |place: i64| {
            lines
                .get(lines.partition_point(|&line| line < place))
                .is_some_and(|line| line - place < LINE as i64)
        };
        let ends = windows
            .iter()
            .rev()
            .filter(|window| window.width > 8)
            .map(|window| window.place + window.width as i64 - 1);
        let mut ends: Vec<_> = ends
            .filter(|&end| self.alignments[side] < LINE && !has_line_near(end) && !has_line_near(end - step))
            .collect();
        ends.dedup_by(|next, end| *end - *next < LINE as i64);
        [lines, ends].concat()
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
