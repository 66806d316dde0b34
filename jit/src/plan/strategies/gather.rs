//! A loop over a table of offsets.

use super::strided::Body;
use super::{Method, Planner, Site};
use crate::description::Kind;
use crate::lower::Place;
use crate::plan::tables::Offsets;

pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Table { body, .. } = site.node.kind() else { return None };
    let offsets = Offsets::of(planner, site.node);
    let (packed_step, body) =
        (planner.operation.packed_side(0, body.size() as i64), Body::new(planner, body, None));
    let (detail, child) = (format!("unrolled x{}", body.unroll.factor), body.step.clone());
    let method = Method::new(move |emitter, at, trips| {
        let cursors = [offsets.column.cursor(emitter, trips.first), (at.packed, packed_step)];
        emitter.repeat_unrolled(trips.count, body.unroll, cursors, |emitter, pass, _| {
            // A few at a time, or the offsets would not fit in the registers.
            for few in pass.chunks(4) {
                let indices = offsets.column.read_many(emitter, few[0][0], few.len());
                let locate = |(&[_, packed], index): (&[_; 2], _)| {
                    offsets.place(emitter, Place { packed, ..at }, index)
                };
                let trips: Vec<_> = few.iter().zip(indices).map(locate).collect();
                body.emit(emitter, &trips);
            }
        });
    });
    Some(method.detail(detail).using([child]))
}
