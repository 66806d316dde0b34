//! The ways to run a nest that are worth comparing: each tile, in every order of loops that makes sense.

use std::fmt;

use smallvec::SmallVec;

use super::block::Target;
use super::nest::Nest;
use super::tiles::{self, Tile};
use super::{FROM, LINE, TO, Trips};

/// The trips in a band. The shortest suits rows that all fall into one set of the cache.
const BANDS: [u64; 3] = [16, 32, 128];
/// The two ends of a row are not streamed, and cost more than streaming saves on a shorter one.
const SHORTEST_STREAMED_ROW: u64 = 4096;

/// One loop: its axis, and the trips of that axis that are done when it ends.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sweep {
    pub axis: usize,
    pub trips: u64,
}

#[derive(Clone, PartialEq)]
pub(super) struct Candidate {
    pub tile: Tile,
    /// What `tile` is a multiple of, along the innermost loop. Its block is written once and then repeated.
    pub base: Tile,
    /// Innermost first. An axis that is cut into bands is there twice.
    pub loops: SmallVec<[Sweep; 8]>,
    /// Whether it stores past the caches.
    pub streams: bool,
}

/// Each is listed once. With `may_stream`, those that can stream are listed both ways.
pub(super) fn all(nest: &Nest, target: Target, may_stream: bool) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    for base in tiles::candidates(nest, target) {
        for_each_order(nest, &base, target, |candidate| {
            let streamed = (may_stream && candidate.goes_along_long_rows(nest))
                .then(|| Candidate { streams: true, ..candidate.clone() });
            if !candidates.contains(&candidate) {
                candidates.extend([candidate].into_iter().chain(streamed));
            }
        });
    }
    candidates
}

/// The loops go along the destination, or along the source, or back and forth between the two.
fn for_each_order(nest: &Nest, base: &Tile, target: Target, mut visit: impl FnMut(Candidate)) {
    let along = [TO, FROM].map(|side| {
        let mut axes = if nest.is_free { nest.nearest_first(side) } else { (0..base.len()).rev().collect() };
        axes.retain(|axis| nest.axes[*axis].trips != Trips::Exactly(base[*axis]));
        axes
    });
    visit(Candidate::new(nest, base, &along[TO], target));
    if along[TO] != along[FROM] {
        visit(Candidate::new(nest, base, &along[FROM], target));
    }
    for side in [TO, FROM].into_iter().filter(|_| along[TO].first() != along[FROM].first()) {
        let mut order = along[side].clone();
        order[1..].sort_by_key(|&axis| (axis != along[1 - side][0], nest.axes[axis].least_spacing()));
        let whole = Candidate::new(nest, base, &order, target);
        if let [inner, second, ref outer @ ..] = whole.loops[..] {
            let tile = whole.tile[inner.axis];
            for trips in BANDS
                .map(|band| tile * band.div_ceil(tile).max(2))
                .into_iter()
                .filter(|&band| 3 * band / 2 <= inner.trips)
            {
                let loops = [Sweep { trips, ..inner }, second, inner]
                    .into_iter()
                    .chain(outer.iter().copied())
                    .collect();
                visit(Candidate { loops, ..whole.clone() });
            }
        }
        visit(whole);
    }
}

impl Candidate {
    /// `order` has the axes that `base` leaves to loops, innermost first.
    fn new(nest: &Nest, base: &Tile, order: &[usize], target: Target) -> Self {
        let tile =
            order.first().map_or(base.clone(), |&axis| tiles::unrolled(nest, base.clone(), axis, target));
        let looped =
            order.iter().copied().filter(|&axis| nest.axes[axis].trips != Trips::Exactly(tile[axis]));
        let loops: SmallVec<_> =
            looped.map(|axis| Sweep { axis, trips: nest.axes[axis].trips.expected() }).collect();
        // Single moves gain from being written together, and so does a loop that has been unrolled away.
        let is_repeated = base.iter().any(|&trips| trips > 1) && loops.len() == order.len();
        Self { base: if is_repeated { base.clone() } else { tile.clone() }, tile, loops, streams: false }
    }

    /// Whether the innermost loop writes long rows of the destination.
    fn goes_along_long_rows(&self, nest: &Nest) -> bool {
        self.loops.first().is_some_and(|&Sweep { axis, trips }| {
            // Bands cut a row between two lines only if all rows are aligned alike.
            let are_alike = self
                .loops
                .iter()
                .all(|sweep| sweep.axis == axis || nest.axes[sweep.axis].strides[TO] % LINE as i64 == 0);
            let trips = if are_alike { nest.axes[axis].trips.expected() } else { trips };
            let bytes = |trips: u64| trips.saturating_mul(nest.axes[axis].strides[TO].unsigned_abs());
            bytes(self.tile[axis]) <= nest.size_of(&self.tile).1 && bytes(trips) >= SHORTEST_STREAMED_ROW
        })
    }

    /// Whether blocks look up the trips of a listed axis. Otherwise its loop does, once for all that is inside.
    pub fn reads_list(&self, nest: &Nest) -> bool {
        let listed = nest.axes.iter().position(|axis| axis.list.is_some());
        listed.is_some_and(|listed| {
            self.tile[listed] > 1 || self.loops.first().is_none_or(|inner| inner.axis == listed)
        })
    }

    /// Whether loop number `number` goes from band to band.
    pub fn is_over_bands(&self, number: usize) -> bool {
        self.loops[..number].iter().any(|inner| inner.axis == self.loops[number].axis)
    }
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let axes: Vec<_> = self.loops.iter().rev().map(|sweep| sweep.axis).collect();
        write!(f, "tile {:?}, loops over axes {axes:?}", self.tile)?;
        if (0..self.loops.len()).any(|number| self.is_over_bands(number)) {
            write!(f, ", bands of {}", self.loops[0].trips)?;
        }
        f.write_str(if self.streams { ", streamed" } else { "" })
    }
}
