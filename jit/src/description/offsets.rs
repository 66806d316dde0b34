//! The list of a table, which several nodes may share.

use std::ops::Deref;
use std::sync::Arc;

use crate::guest::memory;

/// Like an `Arc<[i64]>`, but collecting one can [run out of memory](memory) without aborting.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Offsets(Arc<Vec<i64>>);

impl FromIterator<i64> for Offsets {
    fn from_iter<I: IntoIterator<Item = i64>>(offsets: I) -> Self {
        memory::collect(offsets).into()
    }
}

impl From<Vec<i64>> for Offsets {
    fn from(offsets: Vec<i64>) -> Self {
        Self(Arc::new(offsets))
    }
}

impl Deref for Offsets {
    type Target = [i64];

    #[inline]
    fn deref(&self) -> &[i64] {
        &self.0
    }
}
