//! A loop with a constant stride, unrolled where its body is short.

use std::rc::Rc;

use super::{Method, Planner, Site};
use crate::description::{Kind, Node};
use crate::lower::{Emitter, Moves, Place, Unroll};
use crate::operation::Operation;
use crate::plan::Step;

/// Moves in one pass of an unrolled loop. On Zen 5, 8 were as fast as 16 and a third faster than 2.
const MOVES_PER_PASS: usize = 8;
/// The memory contract lets a load cover a gap only if it is narrower than this.
const UNREADABLE_GAP: i64 = 4096;

/// The body of a loop: planned as a step, and unrolled if it is straight-line code.
pub(super) struct Body {
    pub step: Rc<Step>,
    pub unroll: Unroll,
}

impl Body {
    pub fn new(planner: &mut Planner, body: &Node) -> Self {
        let moves = planner.moves(body, MOVES_PER_PASS / 2);
        let unroll = moves.map_or(Unroll::NONE, |moves| Unroll::within(MOVES_PER_PASS, moves.len()));
        Self { step: planner.step(Site::whole(body)), unroll }
    }
}

pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Loop { stride, body, .. } = site.node.kind() else { return None };
    let Body { step, mut unroll } = Body::new(planner, body);
    let running_over = running_over(planner, *stride, body);
    if let Some(moves) = &running_over {
        unroll = Unroll { spare_last: true, ..Unroll::within(MOVES_PER_PASS, moves.len()) };
    }
    let detail =
        format!("unrolled x{}{}", unroll.factor, if unroll.spare_last { ", stores run over" } else { "" });
    let (stride, packed_step, child) =
        (*stride, planner.operation.packed_side(*stride, body.size() as i64), step.clone());
    let method = Method::new(move |emitter: &mut Emitter, at: Place, trips| {
        let cursors = [(at.packed, packed_step), (at.user, stride)];
        emitter.repeat_unrolled(trips.count, unroll, cursors, |emitter, [packed, user], another_follows| {
            match running_over.as_ref().filter(|_| another_follows) {
                Some(moves) => moves.emit(emitter, Place { user, packed }),
                None => step.emit_whole(emitter, Place { user, packed }),
            }
        });
    });
    Some(method.detail(detail).using([child]))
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
