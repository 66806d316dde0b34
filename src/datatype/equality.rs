//! Comparing types without walking a shared child twice.

use std::hash::{Hash, Hasher};

use foldhash::HashSet;

use super::{Datatype, Identity};

impl PartialEq for Datatype {
    fn eq(&self, other: &Datatype) -> bool {
        equal(self, other, &mut HashSet::default())
    }
}

impl Eq for Datatype {}

impl Hash for Datatype {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.size(), self.lb(), self.ub(), self.true_lb(), self.element_type()).hash(state);
        self.call().ok().map(|call| (call.constructor, &call.integers)).hash(state);
    }
}

fn equal(left: &Datatype, right: &Datatype, seen: &mut HashSet<(Identity, Identity)>) -> bool {
    if left.identity() == right.identity() {
        return true;
    }
    let (Ok(a), Ok(b)) = (left.call(), right.call()) else { return false };
    // A pair that was seen before was equal, or the comparison would have ended. Without memory to
    // remember it, it is compared each time.
    if (left.is_shared() || right.is_shared())
        && seen.try_reserve(1).is_ok()
        && !seen.insert((left.identity(), right.identity()))
    {
        return true;
    }
    // Equal integers imply equally many types.
    a.constructor == b.constructor
        && a.integers == b.integers
        && a.types.iter().zip(&b.types).all(|(a, b)| equal(a, b, seen))
}
