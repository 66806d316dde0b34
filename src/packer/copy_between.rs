//! Copies between two types whose signatures match.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use packjit_jit::Operation;

use super::side::{STAGED_ON_STACK, Side};
use super::{Destination, Packed, Packer, Source};
use crate::{Error, Result};

/// Packers have the same number only if endless streams of their types have the same signature.
/// Once that is proved of two, both take the lower of their numbers.
pub(super) struct SignatureClass(AtomicU64);

impl SignatureClass {
    pub fn unique() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Relaxed).into())
    }
}

impl Packer {
    /// Copies `count` items of this type to `other_count` items of another, as a send and a receive
    /// would. Both sides must hold the same sequence of basic types; as in MPI, `int` is not `int32_t`.
    ///
    /// It takes one pass if either side is one block, or if both are loops that can be matched with each
    /// other. Otherwise, and up to 2 KiB, the data goes through a buffer that fits the cache.
    /// Two packers' signatures are compared on their first call, in time that follows the length of
    /// their descriptions.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let column = Datatype::vector(2, 1, 2, &Datatype::INT)?.commit()?;
    /// let ends = Datatype::vector(2, 1, 3, &Datatype::INT)?.commit()?;
    /// let mut row = [0; 4];
    /// column.copy_to(&[[1, 2], [3, 4]], 1, &ends, &mut row, 1)?;
    /// assert_eq!(row, [1, 0, 0, 3]);
    ///
    /// let floats = Datatype::FLOAT.commit()?;
    /// assert!(column.copy_to(&[[1, 2], [3, 4]], 1, &floats, &mut row, 2).is_err());
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`SignaturesDiffer`](Error::SignaturesDiffer), [`UnequalElementCounts`](Error::UnequalElementCounts),
    /// and as for [`copy_within`](Self::copy_within).
    #[inline]
    pub fn copy_to<'a, 'b>(
        &self,
        source: impl Into<Source<'a>>,
        count: usize,
        other: &Packer,
        destination: impl Into<Destination<'b>>,
        other_count: usize,
    ) -> Result<()> {
        let (from, to) = (source.into().0, destination.into().0);
        let are_known_to_match = self.0.signature.0.load(Relaxed) == other.0.signature.0.load(Relaxed);
        if are_known_to_match && self.try_copy_directly(from, count, other, to, other_count) {
            return Ok(());
        }
        Side::new(self, from, count)?.copy_to(&Side::new(other, to, other_count)?)
    }
}

impl Side<'_> {
    fn copy_to(&self, other: &Side) -> Result<()> {
        self.check_signatures(other)?;
        let (ours, theirs) = (&self.packer.0, &other.packer.0);
        if let Some(block) = self.as_block() {
            other.transfer(Operation::Unpack, 0, block).map(drop)
        } else if let Some(block) = other.as_block() {
            self.transfer(Operation::Pack, 0, block).map(drop)
        } else if ours.extent == theirs.extent && ours.bytes.layout() == theirs.bytes.layout() {
            self.packer.copy_apart(self.region, other.region, self.count)
        } else if self.size > STAGED_ON_STACK && Packer::try_copy_between(self, other)? {
            Ok(())
        } else {
            self.relay(other, self.staged_bytes(other)?, false)
        }
    }

    /// The items' own memory, if it is their packed stream already.
    fn as_block(&self) -> Option<Packed> {
        let committed = &self.packer.0;
        let items_touch = self.count == 1 || committed.extent == committed.size as i64;
        let address = committed.bytes.first_byte(self.region.base);
        (self.size == 0 || items_touch && committed.bytes.layout().block_count() == 1)
            .then_some(Packed { address, len: self.size })
    }

    fn check_signatures(&self, other: &Side) -> Result<()> {
        let [source, destination] =
            [self, other].map(|side| side.packer.datatype().element_count() * side.count);
        if source != destination {
            return Err(Error::UnequalElementCounts { source_count: source, destination_count: destination });
        }
        let classes = [self, other].map(|side| &side.packer.0.signature.0);
        let [ours, theirs] = classes.map(|class| class.load(Relaxed));
        if ours == theirs || source == 0 {
            return Ok(());
        }
        // Equally many elements end both streams on an item, so any difference lies within them.
        if let Some(difference) = self.packer.datatype().first_difference(other.packer.datatype())? {
            let (element, from, to) = (difference.element as usize, difference.left, difference.right);
            return Err(Error::SignaturesDiffer { element, from, to });
        }
        for class in classes {
            class.fetch_min(ours.min(theirs), Relaxed);
        }
        Ok(())
    }
}
