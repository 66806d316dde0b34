//! Rewrites that remove a level of looping.

use crate::description::{Kind, Node};

/// Anything that makes one trip is its child.
pub(super) fn unwrap_single_trip(node: &Node) -> Option<Node> {
    node.links().next().filter(|_| node.trips() == 1).cloned()
}

/// A loop over a run that leaves no gap is a longer run.
pub(super) fn dense_loop_to_run(node: &Node) -> Option<Node> {
    continue_body(node, |body| matches!(body, Kind::Run { .. }))
}

/// A loop that carries on where its inner loop stops is one longer loop.
pub(super) fn fuse_nested_loops(node: &Node) -> Option<Node> {
    continue_body(node, |body| matches!(body, Kind::Loop { .. }))
}

fn continue_body(node: &Node, applies: fn(&Kind) -> bool) -> Option<Node> {
    let Kind::Loop { count, stride, body } = node.kind() else { return None };
    let continues = applies(body.kind()) && body.pitch()?.checked_mul(body.trips() as i64)? == *stride;
    continues.then(|| body.with_trips(count * body.trips()))
}
