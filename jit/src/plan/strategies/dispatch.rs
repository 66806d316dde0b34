//! A long sequence becomes a table, with one case of a switch for each different member.

use foldhash::HashMap;

use super::{Method, Planner, Site};
use crate::description::{Kind, Node};
use crate::lower::{Count, Place};
use crate::plan::tables::{Column, Offsets};

const MOST_CASES: usize = 256;

/// The different members of a sequence, and which of them each part is.
fn cases(sequence: &Node) -> Option<(Vec<&Node>, Vec<u64>)> {
    let (mut members, mut numbers, mut choices) = (Vec::new(), HashMap::default(), Vec::new());
    for member in sequence.links() {
        choices.push(*numbers.entry(member).or_insert_with(|| {
            members.push(member);
            members.len() as u64 - 1
        }));
        if members.len() > MOST_CASES {
            return None;
        }
    }
    Some((members, choices))
}

pub(super) fn has_too_many_cases(node: &Node) -> bool {
    node.links().nth(MOST_CASES).is_some() && cases(node).is_none()
}

pub(super) fn plan(planner: &mut Planner, site: Site) -> Option<Method> {
    let Kind::Sequence { .. } = site.node.kind() else { return None };
    let (members, choices) = cases(site.node)?;
    let offsets = Offsets::of(planner, site.node);
    let choices = planner.memo(site.node, |planner| Column::new(planner, "cases", choices.iter().copied()));
    let sizes = members.iter().map(|member| planner.operation.packed_side(0, member.size()));
    let sizes = planner.table("sizes", sizes.collect());
    let steps: Vec<_> = members.into_iter().map(|member| planner.step(Site::whole(member))).collect();
    let children = steps.clone();
    let method = Method::new(move |emitter, at, trips| {
        let cursors = [
            offsets.column.cursor(emitter, trips.first),
            choices.cursor(emitter, trips.first),
            (at.packed, 0),
        ];
        emitter.repeat(trips.count, cursors, |emitter, [offset, choice, packed]| {
            let member = offsets.locate(emitter, Place { packed, ..at }, offset);
            let case = choices.read(emitter, choice);
            emitter.switch(case, steps.len(), |emitter, case| steps[case].emit_whole(emitter, member));
            let sizes = emitter.symbol(sizes);
            let size = emitter.indexed(sizes, Count::Runtime(case), 8);
            let size = emitter.load_entry(8, size);
            [offset, choice, emitter.indexed(packed, Count::Runtime(size), 1)]
        });
    });
    Some(method.using(children))
}
