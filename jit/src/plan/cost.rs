//! What an order of loops costs in cache lines and pages.
//!
//! The model is rough, since it only has to rank orders. For each cache it finds the loops whose data stays
//! there from one pass to the next, and counts everything that they touch as one miss each time they start.

use smallvec::SmallVec;

use super::candidates::{Candidate, Sweep};
use super::nest::Nest;
use super::{FROM, Situation, TO};
use crate::cpu::Caches;

/// A time, in hundredths of a cycle.
pub(crate) type Cost = u64;

pub(crate) const LINE: u64 = 64;
pub(super) const PAGE: u64 = 4096;

/// One cache, of lines or of pages.
struct Cache {
    /// The bytes that one entry covers.
    entry: u64,
    entries: u64,
    miss: Cost,
    /// For each separate piece of the destination. The processor fetches ahead of stores only along a piece.
    jump: Cost,
}

/// What some trips touch on one side: a number of equally wide pieces.
#[derive(Clone, Copy)]
struct Touched {
    pieces: u64,
    width: u64,
    /// The largest power of two that divides the distances between them.
    alignment: u64,
}

impl Touched {
    fn entries(self, entry: u64) -> u64 {
        // A piece starts anywhere in its first entry.
        self.pieces.saturating_mul(self.width.saturating_add(entry - self.width.min(entry / 4))) / entry
    }

    /// The entries of a cache that it takes up. Lines that are a multiple of 4 KiB apart compete for one set,
    /// and leave the others idle.
    fn room(self, entry: u64) -> u64 {
        let crowding = if entry == LINE && self.pieces > 1 {
            self.alignment.min(PAGE) / self.width.max(LINE)
        } else {
            1
        };
        self.entries(entry).saturating_mul(crowding.max(1))
    }
}

/// A nest, and the caches that its message overflows.
pub(super) struct Traffic<'a> {
    nest: &'a Nest,
    nearest_first: [SmallVec<[usize; 8]>; 2],
    /// Each cache, with what one cell touches there.
    caches: Vec<(Cache, [Touched; 2])>,
}

impl<'a> Traffic<'a> {
    pub fn new(nest: &'a Nest, caches: Caches, Situation { footprint, streams }: Situation) -> Self {
        // Fitted to transposes on an Ice Lake server. They are small, since misses overlap with other work.
        let from_memory = if footprint > caches.l3 / 2 { 675 } else { 360 };
        let (first_jump, first_page) = if footprint > caches.l2 { (720, 540) } else { (0, 45) };
        let all = [
            Cache { entry: LINE, entries: caches.l1 / LINE, miss: 135, jump: first_jump },
            Cache { entry: LINE, entries: caches.l2 / LINE, miss: from_memory, jump: 3600 },
            Cache { entry: PAGE, entries: 64, miss: first_page, jump: 0 },
            Cache { entry: PAGE, entries: 1536, miss: 900, jump: 0 },
        ];
        let matters =
            |cache: &Cache| (nest.axes.len() > 1 || streams) && footprint > cache.entries * cache.entry / 4;
        let caches = all.into_iter().filter(matters).map(|cache| {
            let cells = [TO, FROM].map(|side| touched_by_cell(nest, side, cache.entry));
            (cache, cells)
        });
        Self {
            nest,
            nearest_first: [TO, FROM].map(|side| nest.nearest_first(side)),
            caches: caches.collect(),
        }
    }

    pub fn cost(&self, Candidate { tile, loops, streams, .. }: &Candidate) -> Cost {
        let misses = |(cache, cells): &(Cache, [Touched; 2])| {
            let touched =
                |trips: &[u64]| [TO, FROM].map(|side| self.touched(cells[side], trips, side, cache.entry));
            let (mut trips, is_bypassed) = (tile.clone(), *streams && cache.entry == LINE);
            for &Sweep { axis, trips: done } in loops {
                let [to, from] = touched(&trips).map(|side| side.room(cache.entry));
                if from.saturating_add(if is_bypassed { 0 } else { to }) > cache.entries * 3 / 4 {
                    break;
                }
                trips[axis] = done;
            }
            let sides = touched(&trips);
            let [to, from] = sides.map(|side| side.entries(cache.entry));
            // A line that is written is first read and later written back, unless it is streamed.
            let each = to
                .saturating_mul(if is_bypassed { 1 } else { 3 })
                .saturating_add(from.saturating_mul(2))
                .saturating_mul(cache.miss / 2)
                .saturating_add(sides[TO].pieces.saturating_mul(cache.jump));
            times_repeated(each, self.nest, &trips)
        };
        let all = self.caches.iter().map(misses).fold(0, Cost::saturating_add);
        // Stores that miss hold each other up, so they had best go along the destination.
        let nearest =
            self.nearest_first[TO].iter().find(|&&axis| loops.iter().any(|sweep| sweep.axis == axis));
        if nearest == loops.first().map(|inner| &inner.axis) { all } else { all.saturating_add(all / 8) }
    }

    fn touched(&self, cell: Touched, trips: &[u64], side: usize, entry: u64) -> Touched {
        self.nearest_first[side].iter().filter(|&&axis| trips[axis] > 1).fold(cell, |inner, &number| {
            let axis = &self.nest.axes[number];
            let (spacing, column) = (axis.spacing(side), axis.column(side));
            let is_scattered =
                column.is_some_and(|column| !column.is_sorted) && trips[number] < axis.trips.expected();
            if spacing <= inner.width.max(entry) && !is_scattered {
                return Touched {
                    width: inner.width.saturating_add(spacing.saturating_mul(trips[number] - 1)),
                    ..inner
                };
            }
            let alignment = column.map_or(spacing & spacing.wrapping_neg(), |column| column.alignment);
            Touched {
                pieces: inner.pieces.saturating_mul(trips[number]),
                alignment: inner.alignment.min(alignment),
                ..inner
            }
        })
    }
}

/// Starts and ends, in order, with those joined that are less than `gap` apart.
pub(super) fn joined(mut spans: Vec<(i64, i64)>, gap: u64) -> Vec<(i64, i64)> {
    spans.sort_unstable();
    spans
        .dedup_by(|next, span| (next.0 - span.1 < gap as i64).then(|| span.1 = span.1.max(next.1)).is_some());
    spans
}

fn touched_by_cell(nest: &Nest, side: usize, entry: u64) -> Touched {
    let spans = joined(nest.cell.iter().map(|one| (one.at[side], one.end(side))).collect(), entry);
    let (pieces, bytes) =
        (spans.len() as u64, spans.iter().map(|(start, end)| end.abs_diff(*start)).sum::<u64>());
    let distances = spans.iter().fold(PAGE, |bits, (start, _)| bits | start.abs_diff(spans[0].0));
    Touched { pieces, width: bytes / pieces, alignment: 1 << distances.trailing_zeros() }
}

/// `each`, for as often as `trips` go into the whole nest.
pub(super) fn times_repeated(each: Cost, nest: &Nest, trips: &[u64]) -> Cost {
    let scaled = |cost: Cost, (axis, &trips): (&super::Axis, &u64)| match axis.trips.expected() {
        all if all == trips => cost,
        all => cost.saturating_mul(all) / trips,
    };
    nest.axes.iter().zip(trips).fold(each, scaled)
}
