//! A loop over blocks of different lengths, in their order.

use super::{Method, Planner, Site};
use crate::description::Kind;
use crate::lower::{Count, Place, Trips};
use crate::plan::tables::{Column, Offsets};

pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Ragged { unit, .. } = site.node.kind() else { return None };
    let offsets = Offsets::of(planner, site.node);
    let lengths = site.node.children().map(|child| child.trips);
    let lengths = planner.memo(site.node, |planner| Column::new(planner, "lengths", lengths));
    let step = planner.step(Site::part(unit));
    let (trip_size, child) = (planner.operation.packed_side(0, unit.packed_offset(1) as i64), step.clone());
    let method = Method::new(move |emitter, at, trips| {
        let cursors = [
            offsets.column.cursor(emitter, trips.first),
            lengths.cursor(emitter, trips.first),
            (at.packed, 0),
        ];
        emitter.repeat(trips.count, cursors, |emitter, [offset, length, packed]| {
            let block = offsets.locate(emitter, Place { packed, ..at }, offset);
            let count = Count::Runtime(lengths.read(emitter, length));
            let next = emitter.indexed(packed, count, trip_size);
            step.emit(emitter, block, Trips::from_start(count));
            [offset, length, next]
        });
    });
    Some(method.using([child]))
}
