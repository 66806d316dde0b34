//! Trips that are made in another order than they were written in.

use super::Planner;
use super::strided::Body;
use crate::lower::{Count, Emitter, Place, Unroll};
use crate::operation::Operation;
use crate::plan::tables::Offsets;

/// Moves of one body, each with its own place on both sides.
#[derive(Clone, Copy)]
pub(super) struct MoveList {
    user: Offsets,
    packed: Offsets,
}

impl MoveList {
    pub fn new(planner: &mut Planner, moves: &[(i64, u64)]) -> Self {
        let user = Offsets::new(planner, moves.iter().map(|&(user, _)| user));
        Self { user, packed: Offsets::new(planner, moves.iter().map(|&(_, packed)| packed as i64)) }
    }

    pub fn emit(
        self,
        emitter: &mut Emitter,
        at: Place,
        first: Count,
        count: Count,
        body: &Body,
        unroll: Unroll,
    ) {
        let cursors = [self.user.column.cursor(emitter, first), self.packed.column.cursor(emitter, first)];
        emitter.repeat_unrolled(count, unroll, cursors, |emitter, pass, _| {
            for &[user, packed] in pass {
                let mut place = self.user.locate(emitter, at, user);
                if emitter.operation != Operation::Copy {
                    place.packed = self.packed.add_to(emitter, at.packed, packed);
                }
                body.step.emit_whole(emitter, place);
            }
        });
    }
}
