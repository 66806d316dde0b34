//! Cuts a message into parts for a team of threads.
//!
//! Halves of the packed stream would share cache lines in a transpose. So each member of the message has one of
//! its loops *divided* instead, and a part takes its share of that loop's trips, with all the loops around it.

use std::ops::Range;

use crate::description::{Kind, Node};

/// A struct is taken member by member while it has no more than this many.
const MOST_MEMBERS: usize = 64;
/// How far down a divided loop may be.
const DEEPEST: usize = 16;
/// Shares that are narrower than this would mostly lie in cache lines that two threads write.
const NARROWEST_SHARE_BYTES: u64 = 512;

/// One member of a message, and the loop of it that the parts divide.
pub(crate) struct Division {
    pub member: Node,
    pub offset: i64,
    pub packed_offset: u64,
    /// `member` itself, or a node that it reaches through loops and tables alone.
    pub divided: Node,
}

/// The trips that part number `part` takes. Where there are many, each share starts at a whole tile.
pub(crate) fn share(trips: u64, part: u32, parts: u32) -> Range<u64> {
    let unit = (trips / u64::from(parts) / 16 + 1).next_power_of_two().min(128).div_ceil(2);
    let start = |part: u32| match part == parts {
        true => trips,
        false => (u128::from(trips) * u128::from(part) / u128::from(parts)) as u64 / unit * unit,
    };
    start(part)..start(part + 1)
}

/// Of some loops, outermost first and each with its trips and its spacing, the one to divide: the first that
/// gives even and wide shares, or else the longest.
pub(super) fn best_loop(loops: &[(u64, u64)], parts: u32) -> usize {
    let parts = u64::from(parts);
    let is_good = |&(trips, spacing): &(u64, u64)| {
        (trips >= 8 * parts || trips.is_multiple_of(parts))
            && (trips / parts).saturating_mul(spacing) >= NARROWEST_SHARE_BYTES
    };
    loops
        .iter()
        .position(is_good)
        .or_else(|| (0..loops.len()).max_by_key(|&number| loops[number].0))
        .unwrap_or(0)
}

/// A node, and those that it reaches through loops and tables alone.
pub(super) fn chain(node: &Node) -> impl Iterator<Item = &Node> {
    let has_one_body = |node: &Node| matches!(node.kind(), Kind::Loop { .. } | Kind::Table { .. });
    std::iter::successors(Some(node), move |node| has_one_body(node).then(|| node.child(0).node))
        .take(DEEPEST)
}

pub(super) fn divisions(root: &Node, parts: u32) -> Vec<Division> {
    let members = match root.kind() {
        Kind::Sequence { members } if members.len() <= MOST_MEMBERS => {
            members.iter().map(|member| (&member.node, member.offset, member.packed_offset)).collect()
        }
        _ => vec![(root, 0, 0)],
    };
    let divide = |(member, offset, packed_offset): (&Node, i64, u64)| {
        let chain: Vec<_> = chain(member).collect();
        let spacing =
            |node: &Node| node.pitch().map_or(node.summary().span() / node.trips(), i64::unsigned_abs);
        let loops: Vec<_> = chain.iter().map(|node| (node.trips(), spacing(node))).collect();
        Division {
            member: member.clone(),
            offset,
            packed_offset,
            divided: chain[best_loop(&loops, parts)].clone(),
        }
    };
    members.into_iter().map(divide).collect()
}
