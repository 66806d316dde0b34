//! The tiles that are worth trying on a nest, and the best block for each.
//!
//! A tile is a number of trips of each axis, which one block makes without a loop. A good tile fills whole
//! vectors on the side, or the sides, where the trips lie close together.

use num_integer::Integer;
use smallvec::{SmallVec, smallvec};

use super::block::{Block, LANE, Lanes, Move, Target, permute, rows};
use super::cost::{Cost, LINE};
use super::nest::Nest;
use super::{FROM, TO, Trips};

pub(super) type Tile = SmallVec<[u64; 8]>;

/// Trips that lie further apart than this share no vector.
const WIDEST_GAP: u64 = 56;
/// A tile takes all of an axis that is at most this many vectors long, so that no vector is left half full.
const SHORT_AXIS_VECTORS: u64 = 6;
/// A loop is unrolled until it stores about this many times a pass.
const STORES_PER_PASS: u64 = 8;
/// A long row is moved this many bytes a pass. More would waste more at its two ends.
const ROW_BYTES_PER_PASS: u64 = 128;
const MOST_MOVES_TRIED_EVERY_WAY: usize = 200;
/// About what the second cache takes to deliver a byte and take it back.
const GOOD_COST_OF_A_BYTE: Cost = 11;

/// The most moves and bytes in a tile. Cranelift takes some 2 µs for an instruction, the x86 encoder 0.05.
pub(super) fn limits(target: Target) -> (u64, u64) {
    if target.is_wide { (1024, 2048) } else { (256, 256) }
}

/// The most moves that are written out one by one where that saves all the loops.
pub(super) fn most_unrolled(target: Target) -> u64 {
    if target.is_wide { 128 } else { 24 }
}

/// One trip of each axis.
pub(super) fn single(nest: &Nest) -> Tile {
    smallvec![1; nest.axes.len()]
}

/// The different tiles to try. The first is a single trip, which is the plain loop.
pub(super) fn candidates(nest: &Nest, target: Target) -> Vec<Tile> {
    let (one, vector) = (single(nest), target.vector_bytes());
    let whole = nest.axes.iter().map(|axis| axis.trips.exact().filter(|_| axis.list.is_none())).collect();
    if let Some(whole) =
        Option::<Tile>::filter(whole, |whole| stores(nest, whole, target) <= most_unrolled(target))
        && nest.allows(&whole)
        // Only a loop can align a long row.
        && !nest.ends_in_a_row()
    {
        return vec![whole];
    }
    let mut tiles = vec![one];
    if nest.cell_bytes() / (nest.cell.len() as u64) < vector && !nest.ends_in_a_row() {
        // A tile that takes whole cache lines of small elements on both sides would be too large, unless an axis is short.
        let line = if nest.axes.iter().any(|axis| axis.trips.expected() <= LANE) {
            LINE
        } else {
            LINE.min(LANE * nest.cell_bytes())
        };
        for reaches in [[vector, 0], [0, vector], [vector, LANE], [LINE, line]] {
            tiles.extend(fitted(nest, reaches, target).filter(|tile| !tiles.contains(tile)));
        }
    }
    tiles
}

/// About how often a tile stores, if each move is made by itself.
fn stores(nest: &Nest, tile: &[u64], target: Target) -> u64 {
    let (moves, bytes) = nest.size_of(tile);
    moves.max(bytes / target.vector_bytes())
}

/// A tile that is `reaches` bytes wide on each side, or as near to that as a block can be.
fn fitted(nest: &Nest, reaches: [u64; 2], target: Target) -> Option<Tile> {
    let (most_moves, most_bytes) = limits(target);
    let fits = |tile: &Tile| {
        let (moves, bytes) = nest.size_of(tile);
        moves <= most_moves && bytes <= most_bytes
    };
    let grown = |takes_short_axes: [bool; 2]| {
        let mut tile = single(nest);
        [TO, FROM]
            .into_iter()
            .for_each(|side| widen(nest, &mut tile, side, reaches[side], takes_short_axes[side]));
        tile
    };
    let mut tile = [[true, true], [true, false], [false, true]]
        .into_iter()
        .map(grown)
        .find(fits)
        .unwrap_or_else(|| grown([false; 2]));
    while !fits(&tile) {
        let longest = tile.iter_mut().max().filter(|trips| **trips > 1)?;
        *longest = longest.next_power_of_two() / 2;
    }
    nest.allows(&tile).then_some(tile)
}

/// Adds trips to `tile` until it covers a multiple of `reach` bytes on `side`, or no axis is near enough.
fn widen(nest: &Nest, tile: &mut [u64], side: usize, reach: u64, takes_short_axes: bool) {
    let (low, high) =
        nest.cell.iter().fold((0, 0), |(low, high), one| (one.at[side].min(low), one.end(side).max(high)));
    let longest = nest.cell.iter().map(|one| one.bytes).max().unwrap_or(0);
    let mut width = Some(high.abs_diff(low)).filter(|&span| span <= 8 * LINE).unwrap_or(longest);
    for number in nest.nearest_first(side) {
        let (axis, spacing) = (&nest.axes[number], nest.axes[number].spacing(side));
        if spacing == 0 || axis.column(side).is_some() {
            continue;
        }
        if reach == 0 || spacing > width + WIDEST_GAP {
            return;
        }
        // Past a few vectors, a last one that is partly empty costs less than the long remainder of a large tile.
        let vectors = (axis.trips.expected().saturating_mul(spacing) / (16 * reach)).clamp(2, 8);
        let filling =
            (reach / spacing.gcd(&reach)).min((vectors * reach).div_ceil(spacing).next_power_of_two());
        let is_short = |trips: u64| takes_short_axes && trips <= SHORT_AXIS_VECTORS * reach / spacing;
        match axis.trips {
            Trips::Exactly(trips) if trips < filling || (trips % filling != 0 && is_short(trips)) => {
                (tile[number], width) = (trips, width + (trips - 1) * spacing);
            }
            trips => return tile[number] = tile[number].max(filling.min(1 << trips.expected().ilog2())),
        }
    }
}

/// `tile` with more trips of `axis`, the innermost loop, so that the loop itself takes little of the time.
pub(super) fn unrolled(nest: &Nest, mut tile: Tile, axis: usize, target: Target) -> Tile {
    let is_plain = tile.iter().all(|&trips| trips == 1);
    let weight = |tile: &[u64]| match is_plain {
        true => stores(nest, tile, target),
        false => (2 * nest.size_of(tile).1 / target.vector_bytes()).max(nest.size_of(tile).0 / 4),
    };
    let is_row = nest.ends_in_a_row() && axis == tile.len() - 1;
    let most = if is_row { ROW_BYTES_PER_PASS / target.vector_bytes() } else { STORES_PER_PASS };
    let trips = nest.axes[axis].trips;
    let with = |tile: &Tile, trips| {
        let mut wider = tile.clone();
        wider[axis] = trips;
        Some(wider).filter(|wider| nest.allows(wider))
    };
    if let Some(whole) =
        trips.exact().and_then(|trips| with(&tile, trips)).filter(|whole| weight(whole) <= 2 * most)
    {
        return whole;
    }
    let is_short = |wider: &Tile| weight(wider) <= most && wider[axis] <= trips.expected();
    while let Some(wider) = with(&tile, 2 * tile[axis]).filter(is_short) {
        if is_row && nest.size_of(&wider).1 > most * target.vector_bytes() {
            break;
        }
        tile = wider;
    }
    tile
}

/// The blocks that are worth comparing for a tile. With `reads_list` they look up the trips of a listed axis.
pub(super) fn blocks(nest: &Nest, tile: &[u64], reads_list: bool, target: Target) -> Vec<Block> {
    let moves = nest.moves(tile, reads_list);
    let (bytes, vector) = (nest.size_of(tile).1, target.vector_bytes());
    // The widest vectors straddle cache lines so often that those half as wide can be faster.
    let widths = [vector, vector / 2].into_iter().take(if target.has_masks() { 2 } else { 1 });
    let mut blocks = Vec::new();
    // Shuffles change the order of the stores, and two rows of a list may name the same place.
    let must_keep_order =
        !nest.is_free && nest.axes.iter().zip(tile).any(|(axis, &trips)| axis.list.is_some() && trips > 1);
    if bytes / (moves.len() as u64) < vector && !must_keep_order && shares_vectors(&moves, vector) {
        let in_lanes = || {
            [2, 1]
                .into_iter()
                .filter(|count| count * LANE <= vector)
                .filter_map(|count| in_lanes(nest, tile, count, reads_list, target))
        };
        let whole = widths.clone().filter_map(|width| permute::write(&moves, width, Lanes::ONE, target));
        // Large tiles take long to write, so what is likely to win is tried first, and may be good enough.
        if !target.has_masks() {
            blocks.extend(in_lanes());
        } else if moves.len() > MOST_MOVES_TRIED_EVERY_WAY {
            blocks.extend(in_lanes().next());
            if blocks.iter().all(|block| block.cost([LANE; 2]) > GOOD_COST_OF_A_BYTE * bytes) {
                blocks.extend(whole);
            }
        } else {
            blocks.extend(whole);
            if blocks.first().is_none_or(|block| block.ops.len() as u64 > 4 * bytes.div_ceil(vector)) {
                blocks.extend(in_lanes().next());
            }
        }
    }
    // Nothing that makes each move by itself beats a block that takes less than a load for each.
    if blocks.iter().all(|block| block.cost([LANE; 2]) > 60 * moves.len() as u64) {
        let longest = moves.iter().map(|one| one.bytes).max().unwrap_or(0);
        blocks.extend(
            widths
                .filter(|&width| width == vector || longest >= vector)
                .map(|width| rows::write(&moves, width, target)),
        );
    }
    blocks
}

/// Whether some vector of the source holds two moves, without which shuffles gain nothing.
fn shares_vectors(moves: &[Move], vector: u64) -> bool {
    let sample = &moves[..moves.len().min(128)];
    let are_near = |one: &Move, other: &Move| one != other && one.at[FROM].abs_diff(other.at[FROM]) < vector;
    sample.iter().take(3).any(|one| sample.iter().any(|other| are_near(one, other)))
}

/// A block in which each of `count` lanes takes one part of the tile.
fn in_lanes(nest: &Nest, tile: &[u64], count: u64, reads_list: bool, target: Target) -> Option<Block> {
    let distance = |axis: usize| nest.distance(axis, tile[axis] / count, reads_list);
    // Lanes that are side by side are stored, or else loaded, in one go.
    let preference = |&axis: &usize| distance(axis).map(|distance| distance != LANE as i64);
    let divisible = (0..tile.len()).filter(|&axis| tile[axis].is_multiple_of(count));
    let mut part = Tile::from(tile);
    let lanes = match divisible.min_by_key(preference) {
        _ if count == 1 => Lanes::ONE,
        Some(axis) if nest.is_free => {
            part[axis] /= count;
            Lanes { count, distance: distance(axis) }
        }
        _ => return None,
    };
    permute::write(&nest.moves(&part, reads_list), LANE, lanes, target)
}
