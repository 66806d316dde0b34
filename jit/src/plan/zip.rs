//! Makes one nest of two messages with equally many bytes, so that a copy between them is one pass.
//!
//! Each message is loops around a base. Going outwards, the loops of one are split until they match those of
//! the other. Whatever lies inside the first loops that match becomes the cell.

use num_integer::Integer;

use super::block::{Move, REACH};
use super::nest::Nest;
use super::parts::best_loop;
use super::{Axis, FROM, Sides, TO, Trips};
use crate::description::{Element, Kind, Layout, Node};

/// The most moves and bytes in the cell.
const MOST_MOVES: usize = 64;
const MOST_CELL_BYTES: u64 = 2048;

/// A message as loops, each with its trips and its stride, innermost first.
#[derive(Clone)]
struct Loops {
    /// The packed bytes inside the innermost.
    base: u64,
    loops: Vec<(u64, i64)>,
}

impl Loops {
    fn of(mut node: &Node) -> Self {
        let mut loops = Vec::new();
        while let Kind::Loop { count, stride, body } = node.kind() {
            loops.insert(0, (*count, *stride));
            node = body;
        }
        match node.kind() {
            Kind::Run { count: count @ 2.., .. } => {
                Self { base: 1, loops: [vec![(*count, 1)], loops].concat() }
            }
            _ => Self { base: node.size(), loops },
        }
    }

    /// Takes `trips`, which divide its trips, out of the innermost loop, and returns that loop's stride.
    fn take(&mut self, trips: u64) -> i64 {
        let (count, stride) = self.loops[0];
        (self.base, self.loops[0]) = (self.base * trips, (count / trips, stride.wrapping_mul(trips as i64)));
        self.loops.retain(|&(count, _)| count > 1);
        stride
    }

    /// Takes loops into the base until that is a multiple of `bytes`, which divide the whole message.
    fn widen(&mut self, bytes: u64) {
        while !self.base.is_multiple_of(bytes) {
            let (missing, count) = (bytes / bytes.gcd(&self.base), self.loops[0].0);
            self.take(if count.is_multiple_of(missing) { missing } else { count });
        }
    }
}

/// Whether [`nest`] has an answer.
pub(crate) fn are_zipped(source: &Node, destination: &Node) -> bool {
    nest(source, destination, 1).is_some()
}

/// The axis that `parts` divide, with all its trips. `None` if there is no nest, or it has to stay whole.
pub(crate) fn divided_axis(source: &Node, destination: &Node, parts: u32) -> Option<Axis> {
    let nest = matched(source, destination).filter(|nest| nest.is_free)?;
    nest.axes.get(axis_to_divide(&nest, parts)).copied()
}

fn axis_to_divide(nest: &Nest, parts: u32) -> usize {
    best_loop(
        &nest.axes.iter().map(|axis| (axis.trips.expected(), axis.least_spacing())).collect::<Vec<_>>(),
        parts,
    )
}

/// With more than one part, it is given the trips of the [`divided_axis`].
pub(super) fn nest(source: &Node, destination: &Node, parts: u32) -> Option<Nest> {
    let mut nest = matched(source, destination)?;
    if parts > 1 {
        let number = axis_to_divide(&nest, parts);
        nest.axes[number].trips = Trips::Given(nest.axes[number].trips.expected().div_ceil(parts.into()));
    }
    Some(nest)
}

/// `None` if the cell would be too large.
fn matched(source: &Node, destination: &Node) -> Option<Nest> {
    let (whole, mut cell_bytes) = ([destination, source].map(Loops::of), 1);
    loop {
        let mut sides = whole.clone();
        while sides.iter().any(|side| side.base != cell_bytes) {
            cell_bytes = sides.iter().fold(cell_bytes, |bytes, side| bytes.lcm(&side.base));
            sides.iter_mut().for_each(|side| side.widen(cell_bytes));
        }
        if cell_bytes > MOST_CELL_BYTES {
            return None;
        }
        let mut axes = Vec::new();
        while let [Some(&(to, _)), Some(&(from, _))] = sides.each_ref().map(|side| side.loops.first())
            && let trips @ 2.. = to.gcd(&from)
        {
            axes.insert(
                0,
                Axis::strided(Trips::Exactly(trips), sides.each_mut().map(|side| side.take(trips))),
            );
        }
        match sides.each_ref().map(|side| side.loops.first()) {
            // These two loops have no factor in common, so the cell has to take them in.
            [Some((to, _)), Some((from, _))] => cell_bytes = sides[TO].base * to * from,
            _ => {
                let cell = cell([destination, source], cell_bytes)?;
                return Some(Nest { axes, cell, origin: [0; 2], is_free: destination.is_disjoint() });
            }
        }
    }
}

/// The moves of the first `bytes` of both messages.
fn cell(nodes: Sides<&Node>, bytes: u64) -> Option<Vec<Move>> {
    let mut runs = nodes.map(|node| Layout { offset: 0, node: Some(node.clone()) }.runs(0..bytes));
    let (mut moves, mut rests, mut done) = (Vec::new(), [(0, 0); 2], 0);
    while done < bytes {
        for side in [TO, FROM] {
            if rests[side].1 == 0 {
                rests[side] = runs[side].next().map(|run| (run.offset, run.count))?;
            }
        }
        let (at, bytes) = (rests.map(|(offset, _)| offset), rests[TO].1.min(rests[FROM].1));
        if moves.len() == MOST_MOVES || at.iter().any(|offset| offset.unsigned_abs() >= REACH / 4) {
            return None;
        }
        moves.push(Move { at, bytes, element: Element::Byte });
        (rests, done) = (rests.map(|(offset, rest)| (offset + bytes as i64, rest - bytes)), done + bytes);
    }
    Some(moves)
}
