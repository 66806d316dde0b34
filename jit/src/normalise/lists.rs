//! Rewrites of the nodes that list their trips.

use num_integer::Integer;

use crate::description::{Kind, Node};
use crate::guest::memory;

/// Shorter lists are unrolled whatever their lengths, so they gain nothing from being cut up.
const SHORTEST_LIST_CUT_UP: usize = 32;

/// Each loop costs some 30 µs to compile, so only a few long ones are taken out of a list.
const SHORTEST_STRETCH: usize = 64;
const MOST_STRETCHES: usize = 4;

/// A list that repeats itself at a fixed distance is a loop over one period. An evenly spaced table
/// has a period of one trip.
pub(super) fn repeating_list_to_loop(node: &Node) -> Option<Node> {
    let trips = node.listed_trips();
    let repeats_after = |period: u64, within: u64| {
        let distance = node.child(period).offset;
        (period..within).all(|trip| {
            let (earlier, later) = (node.child(trip - period), node.child(trip));
            later.offset - earlier.offset == distance
                && later.trips == earlier.trips
                && later.node == earlier.node
        })
    };
    // The shortest period divides every other, so it is reached by dividing out one prime at a time.
    // Once a period is known, a shorter one has to hold only across two of them.
    let (mut period, mut unfactored, mut prime) = (trips, trips, 2);
    while unfactored > 1 {
        prime = if prime * prime > unfactored { unfactored } else { prime };
        if !unfactored.is_multiple_of(prime) {
            prime += 1;
            continue;
        }
        unfactored /= prime;
        if repeats_after(period / prime, trips.min(2 * period)) {
            period /= prime;
        }
    }
    (period < trips).then(|| Node::repeat(trips / period, node.child(period).offset, node.with_trips(period)))
}

/// Joins blocks where one carries on from the other, and drops the lengths if they are then equal.
///
/// A long list whose blocks are, on average, at most twice a common length is cut to that length
/// instead: a few picks that happen to be neighbours should not cost a gather its fixed size.
pub(super) fn merge_neighbours(node: &Node) -> Option<Node> {
    let (Kind::Table { body: unit, .. } | Kind::Ragged { unit, .. }) = node.kind() else { return None };
    let pitch = unit.pitch()?;
    let continues =
        |(offset, trips): (i64, u64), next: i64| pitch.checked_mul(trips as i64) == Some(next - offset);
    let is_table = matches!(node.kind(), Kind::Table { .. });
    if let Kind::Table { offsets, .. } = node.kind()
        && !offsets.windows(2).any(|pair| continues((pair[0], unit.trips()), pair[1]))
    {
        return None;
    }

    let mut blocks: Vec<(i64, u64)> = memory::with_capacity(node.trips() as usize);
    for child in node.children() {
        match blocks.last_mut() {
            Some(last) if continues(*last, child.offset) => last.1 += child.trips,
            _ => blocks.push((child.offset, child.trips)),
        }
    }
    let divide = |common: u64, &(_, trips): &(i64, u64)| match trips == common || trips.is_multiple_of(common)
    {
        true => common,
        false => common.gcd(&trips),
    };
    let common = blocks.iter().fold(blocks[0].1, divide);
    let pieces = blocks.iter().map(|&(_, trips)| trips).sum::<u64>() / common;
    let most_pieces = blocks.len() * if blocks.len() < SHORTEST_LIST_CUT_UP { 1 } else { 2 };

    if pieces > most_pieces as u64 {
        return (is_table || blocks.len() as u64 != node.trips()).then(|| Node::ragged(&blocks, unit));
    }
    let cut = |&(offset, trips): &(i64, u64)| {
        (0..trips / common).map(move |i| offset + (i * common) as i64 * pitch)
    };
    (!is_table || common != unit.trips()).then(|| {
        let mut offsets = memory::with_capacity(pieces as usize);
        offsets.extend(blocks.iter().flat_map(cut));
        Node::table(offsets.into(), unit.with_trips(common))
    })
}

/// A long list that is evenly spaced but for a few places, as a band matrix is, becomes loops with
/// short lists between them.
pub(super) fn long_stretches_to_loops(node: &Node) -> Option<Node> {
    let (Kind::Table { offsets, body: unit } | Kind::Ragged { offsets, unit, .. }) = node.kind() else {
        return None;
    };
    let trips = offsets.len();
    let mut stretches = Vec::new();
    let (mut start, mut irregular) = (0, 0);
    while start < trips {
        let length = node.child(start as u64).trips;
        let carries_on = |&next: &usize| {
            offsets[next] - offsets[next - 1] == offsets[start + 1] - offsets[start]
                && node.child(next as u64).trips == length
        };
        let end = start + 1 + (start + 1..trips).take_while(carries_on).count();
        if end - start >= SHORTEST_STRETCH {
            stretches.push(start..end);
            start = end;
        } else {
            (start, irregular) = (start + 1, irregular + 1);
        }
        if stretches.len() > MOST_STRETCHES || irregular > trips / 8 {
            return None;
        }
    }
    let mut cuts: Vec<_> =
        stretches.iter().flat_map(|stretch| [stretch.start, stretch.end]).chain([0, trips]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let part = |cut: &[usize]| {
        let (first, trips) = (offsets[cut[0]], cut[0]..cut[1]);
        let list = match node.kind() {
            Kind::Table { .. } => {
                Node::table(offsets[trips].iter().map(|offset| offset - first).collect(), unit.clone())
            }
            _ => {
                let blocks = trips.map(|trip| (offsets[trip] - first, node.child(trip as u64).trips));
                Node::ragged(&memory::collect(blocks), unit)
            }
        };
        (first, list)
    };
    (cuts.len() > 2).then(|| Node::sequence(cuts.windows(2).map(part)))
}
