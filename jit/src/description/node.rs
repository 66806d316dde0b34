//! One loop, or the run at the bottom.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashSet;

use super::index::Index;
use super::{Element, Offsets, Summary};
use crate::guest::{Memo, memory};

/// A shared, immutable loop. It selects at least one byte, and packs the one at offset 0 first.
///
/// Every kind makes a number of *trips*: a run over its elements, the others over their children.
#[derive(Clone)]
pub(crate) struct Node(Arc<Inner>);

struct Inner {
    kind: Kind,
    summary: Summary,
    trip_size: u64,
    hash: u64,
    normal: AtomicBool,
    disjoint: Memo<bool>,
    index: Memo<Box<Index>>,
}

#[derive(Hash)]
pub(crate) enum Kind {
    Run {
        element: Element,
        count: u64,
    },
    Loop {
        count: u64,
        stride: i64,
        body: Node,
    },
    Table {
        offsets: Offsets,
        body: Node,
    },
    /// Block `i` is the first `starts[i + 1] - starts[i]` trips of `unit`: a run or a loop, as long
    /// as the longest block.
    Ragged {
        offsets: Offsets,
        starts: Vec<u64>,
        unit: Node,
    },
    Sequence {
        members: Vec<Member>,
    },
}

#[derive(Hash)]
pub(crate) struct Member {
    pub offset: i64,
    pub packed_offset: u64,
    pub node: Node,
}

/// What one trip of a node visits: the first `trips` trips of `node`, at `offset`.
#[derive(Clone, Copy)]
pub(crate) struct Child<'a> {
    pub offset: i64,
    pub node: &'a Node,
    pub trips: u64,
}

impl Node {
    fn new(kind: Kind, summary: Summary) -> Self {
        let hash = foldhash::quality::FixedState::default().hash_one(&kind);
        let normal = AtomicBool::new(matches!(kind, Kind::Run { .. }));
        let trip_size = match &kind {
            Kind::Run { element, .. } => element.packed_size(),
            Kind::Loop { body, .. } | Kind::Table { body, .. } => body.size(),
            Kind::Ragged { unit, .. } => unit.trip_size(),
            Kind::Sequence { .. } => 0,
        };
        memory::will_allocate(size_of::<Inner>());
        Self(Arc::new(Inner {
            kind,
            summary,
            trip_size,
            hash,
            normal,
            disjoint: Memo::new(),
            index: Memo::new(),
        }))
    }

    pub fn run(element: Element, count: u64) -> Self {
        Self::new(Kind::Run { element, count }, Summary::run(element, count))
    }

    pub fn repeat(count: u64, stride: i64, body: Self) -> Self {
        let summary = body.summary().repeated(count, stride);
        Self::new(Kind::Loop { count, stride, body }, summary)
    }

    pub fn table(offsets: Offsets, body: Self) -> Self {
        let each = *body.summary();
        let summary = Summary::joined(offsets.iter().map(|&offset| (offset, each)), each.element);
        Self::new(Kind::Table { offsets, body }, summary)
    }

    /// Blocks of `(offset, trips)` cut from the run or loop `pattern`, whose own length is ignored.
    pub fn ragged(blocks: &[(i64, u64)], pattern: &Self) -> Self {
        let (mut total, mut longest) = (0, 0);
        let mut starts = memory::with_capacity(blocks.len() + 1);
        starts.push(0);
        starts.extend(blocks.iter().map(|&(_, trips)| {
            total += trips;
            longest = trips.max(longest);
            total
        }));
        let unit = pattern.with_trips(longest);
        let summaries = blocks.iter().map(|&(offset, trips)| (offset, unit.summary_of(trips)));
        let summary = Summary::joined(summaries, unit.summary().element);
        let offsets = blocks.iter().map(|&(offset, _)| offset).collect();
        Self::new(Kind::Ragged { offsets, starts, unit }, summary)
    }

    pub fn sequence(members: impl IntoIterator<Item = (i64, Self)>) -> Self {
        let mut size = 0;
        let place = |(offset, node): (i64, Self)| {
            let packed_offset = size;
            size += node.size();
            Member { offset, packed_offset, node }
        };
        let members = memory::collect(members.into_iter().map(place));
        let first = members[0].node.summary().element;
        let element = first.filter(|_| members.iter().all(|member| member.node.summary().element == first));
        let summary =
            Summary::joined(members.iter().map(|member| (member.offset, *member.node.summary())), element);
        Self::new(Kind::Sequence { members }, summary)
    }

    /// This node cut to its first `trips` trips. A run or a loop can also be lengthened.
    pub fn with_trips(&self, trips: u64) -> Self {
        match self.kind() {
            _ if trips == self.trips() => self.clone(),
            Kind::Run { element, .. } => Self::run(*element, trips),
            Kind::Loop { stride, body, .. } => Self::repeat(trips, *stride, body.clone()),
            Kind::Table { offsets, body } => {
                Self::table(offsets[..trips as usize].iter().copied().collect(), body.clone())
            }
            Kind::Ragged { unit, .. } => {
                let blocks = self.children().take(trips as usize).map(|child| (child.offset, child.trips));
                Self::ragged(&memory::collect(blocks), unit)
            }
            Kind::Sequence { members } => Self::sequence(
                members[..trips as usize].iter().map(|member| (member.offset, member.node.clone())),
            ),
        }
    }

    #[inline]
    pub fn kind(&self) -> &Kind {
        &self.0.kind
    }

    #[inline]
    pub fn summary(&self) -> &Summary {
        &self.0.summary
    }

    /// The summary of the first `trips` trips of a run or a loop, or of the whole of anything else.
    #[inline]
    pub fn summary_of(&self, trips: u64) -> Summary {
        match self.kind() {
            Kind::Run { element, .. } => Summary::run(*element, trips),
            Kind::Loop { stride, body, .. } => body.summary().repeated(trips, *stride),
            _ => *self.summary(),
        }
    }

    #[inline]
    pub fn size(&self) -> u64 {
        self.0.summary.size
    }

    #[inline]
    pub fn trips(&self) -> u64 {
        match self.kind() {
            Kind::Run { count, .. } | Kind::Loop { count, .. } => *count,
            Kind::Table { offsets, .. } | Kind::Ragged { offsets, .. } => offsets.len() as u64,
            Kind::Sequence { members } => members.len() as u64,
        }
    }

    /// The packed bytes of each trip, or of each trip of a ragged table's unit. A sequence has no such thing.
    #[inline]
    pub fn trip_size(&self) -> u64 {
        self.0.trip_size
    }

    /// The distance between the trips of a run or a loop.
    #[inline]
    pub fn pitch(&self) -> Option<i64> {
        match self.kind() {
            Kind::Run { element, .. } => Some(element.size() as i64),
            Kind::Loop { stride, .. } => Some(*stride),
            _ => None,
        }
    }

    /// The list of a table or a ragged table. Other nodes have none.
    pub fn offsets(&self) -> &[i64] {
        match self.kind() {
            Kind::Table { offsets, .. } | Kind::Ragged { offsets, .. } => offsets,
            _ => &[],
        }
    }

    /// What trip number `trip` visits. A run has no children.
    #[inline(always)]
    pub fn child(&self, trip: u64) -> Child<'_> {
        let whole = |offset, node| Child { offset, node, trips: Node::trips(node) };
        let index = trip as usize;
        match self.kind() {
            Kind::Run { .. } => unreachable!("callers handle runs first"),
            Kind::Loop { stride, body, .. } => whole(trip as i64 * stride, body),
            Kind::Table { offsets, body } => whole(offsets[index], body),
            Kind::Ragged { offsets, starts, unit } => {
                Child { offset: offsets[index], node: unit, trips: starts[index + 1] - starts[index] }
            }
            Kind::Sequence { members } => whole(members[index].offset, &members[index].node),
        }
    }

    #[inline]
    pub fn children(&self) -> impl ExactSizeIterator<Item = Child<'_>> + Clone {
        (0..self.trips() as usize).map(|trip| self.child(trip as u64))
    }

    /// The nodes that this one refers to, each as often as it is written.
    pub fn links(&self) -> impl Iterator<Item = &Self> {
        let links = match self.kind() {
            Kind::Run { .. } => 0,
            Kind::Sequence { members } => members.len() as u64,
            _ => 1,
        };
        (0..links).map(|trip| self.child(trip).node)
    }

    /// This node and every one below it, each once, nearest first.
    pub fn reachable(&self) -> Vec<&Self> {
        let (mut nodes, mut seen, mut next) = (vec![self], HashSet::default(), 0);
        while let Some(&node) = nodes.get(next) {
            memory::extend(&mut nodes, node.links().filter(|link| memory::insert(&mut seen, link.id())));
            next += 1;
        }
        nodes
    }

    /// The ids of the loops below that are referred to more than once.
    pub fn shared_below(&self) -> HashSet<usize> {
        let (mut seen, mut shared) = (HashSet::default(), HashSet::default());
        for link in self.reachable().into_iter().flat_map(Self::links) {
            if link.links().next().is_some() && !memory::insert(&mut seen, link.id()) {
                memory::insert(&mut shared, link.id());
            }
        }
        shared
    }

    /// How many trips are written out in this node's own lists.
    pub fn listed_trips(&self) -> u64 {
        if self.pitch().is_some() { 0 } else { self.trips() }
    }

    /// Tells nodes apart for as long as they live.
    #[inline]
    pub fn id(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    #[inline]
    pub fn structure_hash(&self) -> u64 {
        self.0.hash
    }

    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// Whether the normaliser has found nothing more to rewrite here.
    pub fn is_normal(&self) -> bool {
        self.0.normal.load(Ordering::Relaxed)
    }

    pub fn mark_normal(&self) {
        self.0.normal.store(true, Ordering::Relaxed);
    }

    pub(super) fn disjoint_memo(&self) -> &Memo<bool> {
        &self.0.disjoint
    }

    pub(super) fn index_memo(&self) -> &Memo<Box<Index>> {
        &self.0.index
    }
}
