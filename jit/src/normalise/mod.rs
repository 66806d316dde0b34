//! Rewrites a loop description to its simplest form, so that equal layouts come out equal.

mod lists;
mod loops;
mod sequences;

use foldhash::{HashMap, HashSet};

use crate::description::{Kind, Layout, Node};
use crate::guest::memory::{self, MakeRoom};

/// Gives a node that selects the same bytes in the same order, or `None` if it does not apply. The
/// node's children are normal already.
type Rewrite = fn(&Node) -> Option<Node>;

/// Tried in this order, again and again, until none applies.
const REWRITES: &[Rewrite] = &[
    loops::unwrap_single_trip,
    loops::dense_loop_to_run,
    loops::fuse_nested_loops,
    lists::repeating_list_to_loop,
    lists::merge_neighbours,
    lists::long_stretches_to_loops,
    sequences::splice_short_sequences,
    sequences::group_alike_members,
    sequences::list_many_short_members,
];

impl Layout {
    /// The same bytes in the same order, described as simply as the rewrites allow.
    pub fn normalised(&self) -> Self {
        Self { offset: self.offset, node: self.node.as_ref().map(Node::normalised) }
    }
}

impl Node {
    /// The normal form of `count` copies of a normal node, which are at least one.
    pub(crate) fn repeated(&self, count: u64, stride: i64) -> Self {
        if count > 1 { Self::repeat(count, stride, self.clone()).normalised() } else { self.clone() }
    }

    pub(crate) fn normalised(&self) -> Self {
        Normaliser::default().normalise(self)
    }
}

#[derive(Default)]
struct Normaliser {
    /// Shared nodes by id. The original is kept so that its id is not reused.
    finished: HashMap<usize, (Node, Node)>,
    /// One node for all equal members of sequences, so that later stages see them as shared.
    members: HashSet<Node>,
}

impl Normaliser {
    fn normalise(&mut self, original: &Node) -> Node {
        if original.is_normal() {
            return original.clone();
        }
        if let Some((_, normal)) = self.finished.get(&original.id()) {
            return normal.clone();
        }
        let shared = original.is_shared();
        let mut node = self.with_normal_children(original);
        while !node.is_normal() {
            match REWRITES.iter().find_map(|rewrite| rewrite(&node)) {
                Some(rewritten) => node = self.with_normal_children(&rewritten),
                None => node.mark_normal(),
            }
        }
        if shared {
            self.finished.make_room(1);
            self.finished.insert(original.id(), (original.clone(), node.clone()));
        }
        node
    }

    fn with_normal_children(&mut self, node: &Node) -> Node {
        match node.kind() {
            Kind::Sequence { members } if !node.is_normal() => {
                Node::sequence(members.iter().map(|member| (member.offset, self.member(&member.node))))
            }
            _ if node.links().all(Node::is_normal) => node.clone(),
            Kind::Loop { count, stride, body } => Node::repeat(*count, *stride, self.normalise(body)),
            Kind::Ragged { unit, .. } if unit.trips() > 1 => {
                absorb_into_lengths(node, unit, &self.normalise(unit))
            }
            Kind::Table { offsets, body } | Kind::Ragged { offsets, unit: body, .. } => {
                Node::table(offsets.clone(), self.normalise(body))
            }
            Kind::Run { .. } | Kind::Sequence { .. } => node.clone(),
        }
    }

    fn member(&mut self, node: &Node) -> Node {
        let normal = self.normalise(node);
        if let Kind::Run { .. } = normal.kind() {
            return normal;
        }
        self.members.get(&normal).cloned().unwrap_or_else(|| {
            memory::insert(&mut self.members, normal.clone());
            normal
        })
    }
}

/// A loop only ever becomes a run or a loop with a whole multiple of its trips, so the blocks that
/// are cut from it grow by the same factor.
fn absorb_into_lengths(ragged: &Node, unit: &Node, normal_unit: &Node) -> Node {
    let factor = normal_unit.trips() / unit.trips();
    let blocks = memory::collect(ragged.children().map(|child| (child.offset, child.trips * factor)));
    Node::ragged(&blocks, normal_unit)
}
