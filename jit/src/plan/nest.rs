//! A nest: loops with a stride on each side, around a cell of a few moves.
//!
//! Packing, unpacking, copying and copying between two types all become nests. A nest is reshaped before
//! anything is chosen for it, so that how its type was spelled no longer shows.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::block::{Move, REACH, listed_place};
use super::{Axis, FROM, Sides, TO, Trips};
use crate::description::{Element, Run};
use crate::operation::Operation;

/// A row of up to this many bytes is part of the cell. A longer one stays an axis, whose loop can align it.
const LONGEST_ROW_IN_CELL: u64 = 512;

pub(super) struct Nest {
    /// Outermost first. At most one has a list, and at most one has trips that are given.
    pub axes: Vec<Axis>,
    pub cell: Vec<Move>,
    pub origin: Sides<i64>,
    /// Whether the moves may be made in any order.
    pub is_free: bool,
}

/// The moves of runs that are packed one after another.
pub(super) fn moves_of(runs: &[Run], operation: Operation) -> Vec<Move> {
    let (mut moves, mut packed) = (Vec::with_capacity(runs.len()), 0);
    for run in runs {
        let (size, packed_size) = (run.element.size(), run.element.packed_size());
        let (pieces, bytes) = if size == packed_size { (1, run.count * size) } else { (run.count, size) };
        let (bytes, element) = match run.element {
            // Once it is known to fit, only its low half matters.
            Element::Narrowed { .. } if operation == Operation::Pack => {
                (packed_size, Element::Swapped(packed_size as u8))
            }
            element => (bytes, element),
        };
        let at = |piece| {
            operation.sides(run.offset + (piece * size) as i64, (packed + piece * packed_size) as i64)
        };
        moves.extend((0..pieces).map(|piece| Move { at: at(piece), bytes, element }));
        packed += run.packed_size();
    }
    moves
}

impl Nest {
    /// The same moves with as few axes as can be, and the destination's shortest stride innermost.
    pub fn reshaped(mut self) -> Self {
        // Only a copy stands still on both sides, and then once is enough.
        self.axes.retain(|axis| match axis.trips {
            Trips::Exactly(trips) => axis.list.is_some() || (trips > 1 && axis.strides != [0; 2]),
            Trips::Given(_) => true,
        });
        if self.is_free {
            for axis in &mut self.axes {
                if let (Trips::Exactly(trips), [..0, ..0]) = (axis.trips, axis.strides) {
                    self.origin =
                        [TO, FROM].map(|side| self.origin[side] + (trips - 1) as i64 * axis.strides[side]);
                    axis.strides = axis.strides.map(|stride| -stride);
                }
            }
            self.axes.sort_by_key(|axis| Reverse(axis.column(TO).map_or(axis.spacing(TO), |_| u64::MAX)));
        }
        self.axes.reverse();
        self.axes.dedup_by(|outer, inner| fused(outer, inner).map(|both| *inner = both).is_some());
        self.axes.reverse();
        if let Some((row, trips)) = self.axes.last().and_then(|axis| Some((axis, axis.trips.exact()?)))
            && continues(&self.cell, row)
            && trips * self.cell[0].bytes <= LONGEST_ROW_IN_CELL
        {
            self.cell[0].bytes *= trips;
            self.axes.pop();
        }
        self
    }

    pub fn cell_bytes(&self) -> u64 {
        self.cell.iter().map(|one| one.bytes).sum()
    }

    /// Whether the trips of the innermost axis are one long row on both sides.
    pub fn ends_in_a_row(&self) -> bool {
        self.axes.last().is_some_and(|axis| continues(&self.cell, axis))
    }

    /// The numbers of the axes, those with the shortest stride on `side` first.
    pub fn nearest_first(&self, side: usize) -> SmallVec<[usize; 8]> {
        let mut axes: SmallVec<[_; 8]> = (0..self.axes.len()).rev().collect();
        axes.sort_by_key(|&axis| self.axes[axis].spacing(side));
        axes
    }

    /// The moves and the bytes of a tile, which has `tile[i]` trips of axis `i`.
    pub fn size_of(&self, tile: &[u64]) -> (u64, u64) {
        let product = |trips: &[u64]| trips.iter().fold(1, |all: u64, &trips| all.saturating_mul(trips));
        let apart = &tile[..tile.len() - usize::from(self.ends_in_a_row())];
        (
            product(apart).saturating_mul(self.cell.len() as u64),
            product(tile).saturating_mul(self.cell_bytes()),
        )
    }

    /// Whether a block can make the moves of a tile: its offsets fit, and it keeps their order if it has to.
    pub fn allows(&self, tile: &[u64]) -> bool {
        let reach = |(axis, &trips): (&Axis, &u64)| {
            (trips - 1).saturating_mul(axis.strides[TO].unsigned_abs().max(axis.strides[FROM].unsigned_abs()))
        };
        let mut inside = self.axes.iter().zip(tile).skip_while(|(_, trips)| **trips == 1).skip(1);
        self.axes.iter().zip(tile).map(reach).fold(0, u64::saturating_add) < REACH / 2
            && (self.is_free || inside.all(|(axis, &trips)| axis.trips == Trips::Exactly(trips)))
    }

    /// How far `trips` trips of an axis move a place of a block. With `reads_list` the block looks them up.
    pub fn distance(&self, axis: usize, trips: u64, reads_list: bool) -> Sides<i64> {
        let axis = &self.axes[axis];
        [TO, FROM].map(|side| match axis.column(side) {
            Some(_) if reads_list => listed_place(trips) - listed_place(0),
            _ => (trips as i64).wrapping_mul(axis.strides[side]),
        })
    }

    /// Every move of a tile, with those that touch joined.
    pub fn moves(&self, tile: &[u64], reads_list: bool) -> Vec<Move> {
        let mut moves = self.cell.clone();
        for (number, (axis, &trips)) in self.axes.iter().zip(tile).enumerate().rev() {
            if continues(&moves, axis) {
                moves[0].bytes *= trips;
                continue;
            }
            let first = [TO, FROM]
                .map(|side| axis.column(side).filter(|_| reads_list).map_or(0, |_| listed_place(0)));
            let shifted = |trip| {
                let distance = self.distance(number, trip, reads_list);
                let shift =
                    move |one: &Move| [TO, FROM].map(|side| one.at[side] + first[side] + distance[side]);
                moves.iter().map(move |one| Move { at: shift(one), ..*one })
            };
            let mut repeated = Vec::with_capacity(moves.len() * trips as usize);
            (0..trips).for_each(|trip| repeated.extend(shifted(trip)));
            moves = repeated;
        }
        if self.is_free {
            moves.sort_by_key(|one| one.at[TO]);
        }
        moves.dedup_by(|next, one| {
            let joins =
                keeps_size(one) && (next.element, next.at) == (one.element, [one.end(TO), one.end(FROM)]);
            one.bytes += if joins { next.bytes } else { 0 };
            joins
        });
        moves
    }
}

fn keeps_size(one: &Move) -> bool {
    one.element.size() == one.element.packed_size()
}

/// Whether `moves` are one move, which each trip of `axis` carries on from.
fn continues(moves: &[Move], axis: &Axis) -> bool {
    matches!(moves, [only] if keeps_size(only) && axis.list.is_none() && axis.strides == [only.bytes as i64; 2])
}

/// One axis for both, if `outer` carries on where `inner` stops.
fn fused(outer: &Axis, inner: &Axis) -> Option<Axis> {
    let (outer_trips, inner_trips) = (outer.trips.exact()?, inner.trips.exact()?);
    let carries_on =
        |side: usize| inner.strides[side].checked_mul(inner_trips as i64) == Some(outer.strides[side]);
    (outer.list.is_none() && inner.list.is_none() && carries_on(TO) && carries_on(FROM))
        .then(|| Axis::strided(Trips::Exactly(outer_trips * inner_trips), inner.strides))
}
