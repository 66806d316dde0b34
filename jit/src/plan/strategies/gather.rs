//! A loop over a table of offsets.

use super::strided::Body;
use super::{Method, Planner, Site};
use crate::description::Kind;
use crate::lower::Place;
use crate::plan::tables::Offsets;

pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Table { body, .. } = site.node.kind() else { return None };
    let offsets = Offsets::of(planner, site.node);
    let Body { step, unroll } = Body::new(planner, body);
    let (packed_step, child) = (planner.operation.packed_side(0, body.size() as i64), step.clone());
    let method = Method::new(move |emitter, at, trips| {
        let cursors = [offsets.column.cursor(emitter, trips.first), (at.packed, packed_step)];
        emitter.repeat_unrolled(trips.count, unroll, cursors, |emitter, [entry, packed], _| {
            let trip = offsets.locate(emitter, Place { packed, ..at }, entry);
            step.emit_whole(emitter, trip);
        });
    });
    Some(method.detail(format_args!("unrolled x{}", unroll.factor)).using([child]))
}
