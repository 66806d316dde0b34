//! The loop description: a small tree that says which bytes are selected, and in what order.

mod disjoint;
mod element;
mod equality;
mod index;
mod node;
mod offsets;
mod print;
mod runs;
mod seek;
mod summary;

pub use element::{Element, Number};
pub(crate) use node::{Kind, Member, Node};
pub(crate) use offsets::Offsets;
pub use runs::{Run, Runs};
pub(crate) use seek::Stretch;
pub(crate) use summary::Summary;

use crate::guest::memory;

/// A loop description, placed relative to a base address.
///
/// Its constructors drop empty blocks and leave everything else as it was written. The caller sees
/// to it that the packed size, every selected offset and the span between them fit an `i64`.
/// Whatever builds one can [run out of memory](memory).
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Where the byte that is packed first lies. Kept out of the node, so that layouts which differ
    /// only by a shift share their code.
    pub(crate) offset: i64,
    pub(crate) node: Option<Node>,
}

impl Layout {
    /// `count` elements side by side at the base.
    pub fn run(element: Element, count: u64) -> Self {
        Self { offset: 0, node: (count > 0).then(|| Node::run(element, count)) }
    }

    /// The same bytes, `distance` further on.
    pub fn shifted(self, distance: i64) -> Self {
        match self.node {
            Some(_) => Self { offset: self.offset.wrapping_add(distance), ..self },
            None => self,
        }
    }

    /// `count` copies, `stride` bytes apart.
    pub fn repeated(self, count: u64, stride: i64) -> Self {
        match self.node {
            Some(_) if count == 1 => self,
            Some(body) if count > 1 => Self { node: Some(Node::repeat(count, stride, body)), ..self },
            _ => Self::default(),
        }
    }

    /// One copy at each offset.
    pub fn at_each(self, offsets: impl Iterator<Item = i64> + Clone) -> Self {
        let (Some(body), Some(first)) = (self.node, offsets.clone().next()) else { return Self::default() };
        let node = Node::table(offsets.map(|offset| offset.wrapping_sub(first)).collect(), body);
        Self { offset: self.offset.wrapping_add(first), node: Some(node) }
    }

    /// For each `(offset, count)`, that many copies `stride` bytes apart.
    pub fn in_blocks(self, stride: i64, blocks: impl Iterator<Item = (i64, u64)>) -> Self {
        let mut blocks = memory::collect(blocks);
        blocks.retain(|&(_, count)| count > 0);
        let (Some(body), Some(&(first, _))) = (self.node, blocks.first()) else { return Self::default() };
        blocks.iter_mut().for_each(|(offset, _)| *offset = offset.wrapping_sub(first));
        let node = Node::ragged(&blocks, &Node::repeat(1, stride, body));
        Self { offset: self.offset.wrapping_add(first), node: Some(node) }
    }

    /// Each layout in turn.
    pub fn sequence(members: impl IntoIterator<Item = Self>) -> Self {
        let mut members =
            members.into_iter().filter_map(|member| Some((member.offset, member.node?))).peekable();
        let Some(&(first, _)) = members.peek() else { return Self::default() };
        let node = Node::sequence(members.map(|(offset, node)| (offset.wrapping_sub(first), node)));
        Self { offset: first, node: Some(node) }
    }

    /// The bytes that it takes in the packed stream.
    #[inline]
    pub fn size(&self) -> u64 {
        self.node.as_ref().map_or(0, Node::size)
    }

    /// How many contiguous blocks it selects, when runs that follow each other in memory count as one.
    pub fn block_count(&self) -> u64 {
        self.node.as_ref().map_or(0, |node| node.summary().blocks)
    }

    /// Whether each byte lies above the one that is packed before it.
    pub fn is_ascending(&self) -> bool {
        self.node.as_ref().is_none_or(|node| node.summary().ascending)
    }

    /// The largest number of copies, `stride` bytes apart, that are proved to name no byte twice.
    pub fn disjoint_copies(&self, stride: i64) -> u64 {
        self.node.as_ref().map_or(u64::MAX, |node| node.disjoint_copies(stride))
    }

    /// Every kind of element that it holds, at least once.
    pub fn elements(&self) -> impl Iterator<Item = Element> {
        self.node.iter().flat_map(Node::reachable).filter_map(|node| node.summary().element)
    }
}
