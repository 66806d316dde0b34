//! Compares loop descriptions by their structure.

use std::hash::{Hash, Hasher};

use foldhash::HashSet;

use super::{Kind, Node};

impl Node {
    /// Compares in full. `proved` holds the pairs found equal, which keeps shared children linear.
    fn equals(&self, other: &Self, proved: &mut HashSet<(usize, usize)>) -> bool {
        if self.id() == other.id() {
            return true;
        }
        if self.structure_hash() != other.structure_hash() || self.trips() != other.trips() {
            return false;
        }
        match (self.kind(), other.kind()) {
            (Kind::Run { element: a, .. }, Kind::Run { element: b, .. }) => a == b,
            (Kind::Loop { stride: a, body, .. }, Kind::Loop { stride: b, body: other, .. }) => {
                a == b && body.equals(other, proved)
            }
            (Kind::Table { offsets: a, body }, Kind::Table { offsets: b, body: other }) => {
                a == b && body.equals(other, proved)
            }
            (
                Kind::Ragged { offsets: a, starts, unit },
                Kind::Ragged { offsets: b, starts: theirs, unit: other },
            ) => a == b && starts == theirs && unit.equals(other, proved),
            (Kind::Sequence { members: a }, Kind::Sequence { members: b }) => {
                a.iter().zip(b).all(|(a, b)| {
                    // Without memory to remember a pair, it is compared each time.
                    let seen = a.node.is_shared()
                        && proved.try_reserve(1).is_ok()
                        && !proved.insert((a.node.id(), b.node.id()));
                    a.offset == b.offset && (seen || a.node.equals(&b.node, proved))
                })
            }
            _ => false,
        }
    }
}

impl PartialEq for Node {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
            || (self.structure_hash() == other.structure_hash()
                && self.equals(other, &mut HashSet::default()))
    }
}

impl Eq for Node {}

impl Hash for Node {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.structure_hash());
    }
}
