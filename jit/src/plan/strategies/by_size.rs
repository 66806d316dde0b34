//! Short blocks of different lengths, grouped by size.

use std::rc::Rc;

use super::move_list::MoveList;
use super::strided::Body;
use super::{Method, Planner, Site};
use crate::description::{Element, Kind, Node};
use crate::lower::{Address, Count, Place, Unroll};
use crate::operation::Operation;
use crate::plan::tables::Column;

/// The blocks that are sorted by size together. Their bytes stay in the L1 cache meanwhile, and the
/// loop for each size still runs long enough to pay for its one mispredicted exit.
const WINDOW: u64 = 128;
/// In bytes: wider moves would only be several of these.
const WIDEST_MOVE: u64 = 32;
/// Above this average a call for each block is as fast, and the lists would outgrow the description.
const LONGEST_AVERAGE_BLOCK: u64 = 160;

/// The moves of one width, window after window.
#[derive(Clone, Copy)]
struct SizeClass {
    elements: u64,
    moves: MoveList,
    /// Which move each window starts with, and one more for the end.
    starts: Column,
}

/// Short blocks of different lengths are cut into moves of a few widths, and each width gets a loop
/// of its own, so that no branch depends on a length.
pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Ragged { unit, .. } = site.node.kind() else { return None };
    let Kind::Run { element, .. } = *unit.kind() else { return None };
    planner.moves(&Node::run(element, 1), 1)?;
    if site.node.size() / site.node.trips() > LONGEST_AVERAGE_BLOCK || !planner.may_reorder(site.node) {
        return None;
    }
    let (classes, window_offsets) =
        planner.memo(site.node, |planner| size_classes(planner, site.node, element));
    let bodies: Vec<_> =
        classes.iter().map(|class| Body::new(planner, &Node::run(element, class.elements), None)).collect();
    let children: Vec<_> = bodies.iter().map(|body| body.step.clone()).collect();
    let method = Method::new(move |emitter, at, trips| {
        let windows = emitter.granules(trips, WINDOW);
        // The lists count from the start of the node, so a partial call backs up to there.
        let at = match (emitter.operation, windows.first) {
            (Operation::Copy, _) | (_, Count::Fixed(0)) => at,
            (_, first) => {
                let (cursor, _) = window_offsets.cursor(emitter, first);
                let skipped = Count::Runtime(window_offsets.read(emitter, cursor));
                Place { packed: emitter.indexed(at.packed, skipped, -1), ..at }
            }
        };
        let first = Address::new(emitter.number(windows.first));
        emitter.repeat(windows.count, [(first, 1)], |emitter, [window]| {
            let index = Count::Runtime(emitter.pointer(window));
            for (class, body) in classes.iter().zip(&bodies) {
                let (cursor, step) = class.starts.cursor(emitter, index);
                let (first, end) =
                    (class.starts.read(emitter, cursor), class.starts.read(emitter, cursor.plus(step)));
                let count = emitter.difference(end, first);
                class.moves.emit(emitter, at, Count::Runtime(first), count, body, Unroll::NONE);
            }
            [window]
        });
    });
    Some(method.using(children).in_multiples_of(WINDOW))
}

fn size_classes(planner: &mut Planner, node: &Node, element: Element) -> (Rc<[SizeClass]>, Column) {
    let widest = 1 << (WIDEST_MOVE / element.size()).max(1).ilog2();
    let mut lists = vec![(Vec::new(), Vec::new()); u64::ilog2(widest) as usize + 1];
    for (trip, block) in (0..).zip(node.children()) {
        if trip % WINDOW == 0 {
            lists.iter_mut().for_each(|(moves, starts)| starts.push(moves.len() as u64));
        }
        let (mut done, packed) = (0, node.packed_offset(trip));
        while done < block.trips {
            let rest = block.trips - done;
            // Where moving an element twice does no harm, one last move backs up to cover the rest.
            let width = if done > 0 && element.is_rearranged() {
                rest.next_power_of_two()
            } else {
                1 << rest.ilog2()
            };
            let width = width.min(widest);
            let start = done.min(block.trips - width);
            let place =
                (block.offset + (start * element.size()) as i64, packed + start * element.packed_size());
            lists[width.ilog2() as usize].0.push(place);
            done = start + width;
        }
    }
    let used = lists.iter().enumerate().rev().filter(|(_, (moves, _))| !moves.is_empty());
    let classes = used.map(|(power, (moves, starts))| SizeClass {
        elements: 1 << power,
        moves: MoveList::new(planner, moves),
        starts: Column::new(planner, "first moves", starts.iter().copied().chain([moves.len() as u64])),
    });
    let classes = classes.collect();
    let window_offsets = (0..node.trips()).step_by(WINDOW as usize).map(|trip| node.packed_offset(trip));
    (classes, Column::new(planner, "windows", window_offsets))
}
