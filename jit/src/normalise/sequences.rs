//! Rewrites that turn the members of a struct into tables where they can.

use crate::description::{Element, Kind, Node};
use crate::guest::memory;

/// Longer sequences stay shared: splicing them at every use could double the description per level.
const LONGEST_SPLICED: u64 = 16;
/// A member with at most this many runs is listed run by run beside its neighbours.
const MOST_RUNS_LISTED: u64 = 8;

/// From this many members on, those with up to so many runs of so many bytes, on average, are listed too.
const FEWEST_OF_MANY_MEMBERS: usize = 32;
const MOST_RUNS_OF_MANY_MEMBERS: u64 = 64;
const LONGEST_LISTED_RUN: u64 = 64;
/// Bounds the memory that this takes.
const MOST_RUNS_OF_A_STRUCT: u64 = 1 << 18;

/// The members of a short inner sequence join the outer one.
pub(super) fn splice_short_sequences(node: &Node) -> Option<Node> {
    let Kind::Sequence { members } = node.kind() else { return None };
    let is_short =
        |node: &Node| matches!(node.kind(), Kind::Sequence { .. }) && node.trips() <= LONGEST_SPLICED;
    // A repeated member is better kept whole, as the body of a table.
    let repeats = members.windows(2).any(|pair| pair[0].node == pair[1].node);
    if repeats || !node.links().any(is_short) {
        return None;
    }
    let mut flat = Vec::new();
    for member in members {
        if is_short(&member.node) {
            let inner =
                member.node.children().map(|child| (member.offset + child.offset, child.node.clone()));
            memory::extend(&mut flat, inner);
        } else {
            memory::push(&mut flat, (member.offset, member.node.clone()));
        }
    }
    Some(Node::sequence(flat))
}

/// What neighbouring members have to share to become one table.
#[derive(PartialEq)]
enum Family<'a> {
    Runs(Element),
    Loops { stride: i64, body: &'a Node },
    Copies(&'a Node),
}

fn family(node: &Node) -> Family<'_> {
    match (node.summary().element, node.kind()) {
        (Some(element), _) if node.summary().runs <= MOST_RUNS_LISTED => Family::Runs(element),
        (_, Kind::Loop { stride, body, .. }) => Family::Loops { stride: *stride, body },
        _ => Family::Copies(node),
    }
}

/// Neighbouring members that differ only in place and length become one table.
pub(super) fn group_alike_members(node: &Node) -> Option<Node> {
    let Kind::Sequence { members } = node.kind() else { return None };
    let groups = members.chunk_by(|a, b| family(&a.node) == family(&b.node));
    if groups.clone().count() == members.len() {
        return None;
    }
    Some(Node::sequence(groups.map(|group| {
        let (first, model) = (group[0].offset, &group[0].node);
        let placed = group.iter().map(|member| (member.offset - first, &member.node));
        let table = match family(model) {
            _ if group.len() == 1 => model.clone(),
            Family::Runs(element) => {
                let mut blocks = memory::with_capacity(group.len());
                for (offset, member) in placed {
                    match member.kind() {
                        Kind::Run { count, .. } => memory::push(&mut blocks, (offset, *count)),
                        _ => {
                            let runs = member.few_runs(MOST_RUNS_LISTED).into_iter().flatten();
                            memory::extend(&mut blocks, runs.map(|run| (offset + run.offset, run.count)));
                        }
                    }
                }
                Node::ragged(&blocks, &Node::run(element, 1))
            }
            Family::Loops { .. } => {
                Node::ragged(&memory::collect(placed.map(|(offset, member)| (offset, member.trips()))), model)
            }
            Family::Copies(_) => Node::table(placed.map(|(offset, _)| offset).collect(), model.clone()),
        };
        (first, table)
    })))
}

/// A long struct of short pieces becomes one list, however its members were written. Otherwise each different
/// member would need code of its own.
pub(super) fn list_many_short_members(node: &Node) -> Option<Node> {
    let (Kind::Sequence { members }, Some(element)) = (node.kind(), node.summary().element) else {
        return None;
    };
    let is_in_short_pieces = node.size() / node.summary().runs <= LONGEST_LISTED_RUN
        && node.summary().runs / node.trips() <= MOST_RUNS_OF_MANY_MEMBERS;
    let runs = (members.len() >= FEWEST_OF_MANY_MEMBERS && is_in_short_pieces)
        .then(|| node.few_runs(MOST_RUNS_OF_A_STRUCT))??;
    Some(Node::ragged(
        &memory::collect(runs.iter().map(|run| (run.offset, run.count))),
        &Node::run(element, 1),
    ))
}
