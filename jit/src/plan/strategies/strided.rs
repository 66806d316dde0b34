//! A loop with a constant stride, unrolled where its body is short.

use std::rc::Rc;

use super::{Method, Planner, Site};
use crate::description::{Kind, Node};
use crate::lower::{Emitter, Moves, Place, Trips, Unroll};
use crate::operation::Operation;
use crate::plan::Step;

/// Moves in one pass of an unrolled loop. On Zen 5, 8 were as fast as 16 and a third faster than 1.
const MOVES_PER_PASS: usize = 8;
/// Beyond the L2 cache four times as many keep more misses in flight, which gained a tenth.
const SMALLEST_UNROLLED_FURTHER: u64 = 4 << 20;
/// The memory contract lets a load cover a gap only if it is narrower than this.
pub(super) const UNREADABLE_GAP: i64 = 4096;

/// The body of a loop: planned as a step, and unrolled if it is straight-line code.
pub(super) struct Body {
    pub step: Rc<Step>,
    pub unroll: Unroll,
    moves: Option<Moves>,
}

impl Body {
    pub fn new(planner: &mut Planner, body: &Node, outer_stride: Option<i64>) -> Self {
        let moves = planner.moves(body, MOVES_PER_PASS / 2);
        let unroll = moves.as_ref().map_or(Unroll::NONE, |moves| Unroll::within(MOVES_PER_PASS, moves.len()));
        Self { step: planner.step(Site { outer_stride, ..Site::whole(body) }), unroll, moves }
    }

    /// Emits trips that are packed one after another.
    pub fn emit(&self, emitter: &mut Emitter, trips: &[Place]) {
        match &self.moves {
            Some(moves) => moves.emit_each(emitter, trips),
            None => trips.iter().for_each(|&trip| self.step.emit_whole(emitter, trip)),
        }
    }
}

pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Loop { stride, body: node, .. } = site.node.kind() else { return None };
    let body = Body::new(planner, node, Some(*stride));
    let running_over = running_over(planner, *stride, node);
    let mut unroll = match &running_over {
        Some(moves) => Unroll { spare_last: true, ..Unroll::within(MOVES_PER_PASS, moves.len()) },
        None => body.unroll,
    };
    if is_short_far_row(planner, site, &body) {
        unroll.factor = site.node.trips().next_power_of_two();
    } else if unroll.factor > 1 && planner.footprint >= SMALLEST_UNROLLED_FURTHER {
        unroll.factor *= 4;
    }
    let detail =
        format!("unrolled x{}{}", unroll.factor, if unroll.spare_last { ", stores run over" } else { "" });
    let child = body.step.clone();
    let emit = strided_loop(planner, site.node, unroll, move |emitter, pass, another_follows| {
        match running_over.as_ref().filter(|_| another_follows) {
            Some(moves) => moves.emit_each(emitter, pass),
            None => body.emit(emitter, pass),
        }
    })?;
    Some(Method::new(emit).detail(detail).using([child]))
}

/// `kernel`, except in a partial call of fewer than `fewest` trips, which gets the shortest plain loop.
pub(super) fn unless_fewer(
    planner: &mut Planner,
    site: Site,
    fewest: u64,
    kernel: impl Fn(&mut Emitter, Place, Trips) + 'static,
) -> Option<Method> {
    if site.is_whole {
        return Some(Method::new(kernel));
    }
    let body = Body::new(planner, site.node.links().next()?, None);
    let plain =
        strided_loop(planner, site.node, Unroll::NONE, move |emitter, pass, _| body.emit(emitter, pass))?;
    Some(Method::new(move |emitter, at, trips| {
        let count = emitter.number(trips.count);
        emitter.branch_below(
            count,
            fewest,
            |emitter| plain(emitter, at, trips),
            |emitter| kernel(emitter, at, trips),
        );
    }))
}

fn strided_loop<F: Fn(&mut Emitter, &[Place], bool)>(
    planner: &Planner,
    node: &Node,
    unroll: Unroll,
    emit_pass: F,
) -> Option<impl Fn(&mut Emitter, Place, Trips) + use<F>> {
    let stride = node.pitch()?;
    let packed_step = planner.operation.packed_side(stride, node.packed_offset(1) as i64);
    Some(move |emitter: &mut Emitter, at: Place, trips: Trips| {
        let cursors = [(at.packed, packed_step), (at.user, stride)];
        emitter.repeat_unrolled(trips.count, unroll, cursors, |emitter, pass, another_follows| {
            let pass: Vec<_> = pass.iter().map(|&[packed, user]| Place { user, packed }).collect();
            emit_pass(emitter, &pass, another_follows);
        });
    })
}

/// On pack, a 12-byte block is one 16-byte move if the next trip overwrites the excess.
fn running_over(planner: &Planner, stride: i64, body: &Node) -> Option<Moves> {
    let summary = body.summary();
    let gaps_are_readable =
        summary.ascending && stride >= summary.end && stride - (summary.size as i64) < UNREADABLE_GAP;
    let exact = planner.moves(body, 2 * MOVES_PER_PASS)?;
    let moves = (planner.operation == Operation::Pack && gaps_are_readable)
        .then(|| Moves::running_over(body, planner.cpu, MOVES_PER_PASS))??;
    (moves.len() < exact.len()).then_some(moves)
}

/// A short row of moves in different cache lines is written out in full, so that each instruction has
/// the outer loop's stride, for long enough that the processor prefetches it. On Zen 5 that unpacked a
/// face of 64 x 64 doubles 1.4 times as fast.
fn is_short_far_row(planner: &Planner, site: Site, body: &Body) -> bool {
    let misses_the_first_cache = (64 << 10..8 << 20).contains(&planner.footprint);
    let is_far = site.node.pitch().is_some_and(|stride| stride.unsigned_abs() >= 256);
    let is_short = body.moves.as_ref().is_some_and(|moves| site.node.trips() <= (128 / moves.len()) as u64);
    site.is_whole && site.outer_stride.is_some() && misses_the_first_cache && is_far && is_short
}
