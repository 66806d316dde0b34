//! Moves the items that a list names. The list may change with every call, at no cost.

use packjit_jit::{Index, Operation, Reduction};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Destination, Packed, Packer, Source};
#[cfg(doc)]
use crate::Error;
use crate::Result;

impl Packer {
    /// Packs those of the `items` items of `source` that `indices` name, in that order, and returns how many bytes
    /// that took. Items lie one extent apart, and are numbered from 0.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let pair = Datatype::contiguous(2, &Datatype::INT)?.commit()?;
    /// let mut packed = [0; 4];
    /// pair.pack_indexed(&[[1, 2], [3, 4], [5, 6]], 3, &[2u32, 0], &mut packed)?;
    /// assert_eq!(packed, [5, 6, 1, 2]);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`IndexOutOfRange`](Error::IndexOutOfRange) for an index that is negative or not below `items`, and as for
    /// [`pack`](Self::pack).
    #[inline]
    pub fn pack_indexed<'a>(
        &self,
        source: impl Into<Source<'a>>,
        items: usize,
        indices: &[impl Index],
        packed: &mut [impl FromBytes],
    ) -> Result<usize> {
        self.indexed(&self.0.bytes, Operation::Pack, source.into().0, items, indices, Packed::output(packed))
    }

    /// Unpacks one item for each of `indices`, and returns how many bytes they took. An item that is named twice
    /// keeps its last value.
    ///
    /// # Errors
    /// As for [`pack_indexed`](Self::pack_indexed).
    #[inline]
    pub fn unpack_indexed<'a>(
        &self,
        packed: &[impl IntoBytes + Immutable],
        destination: impl Into<Destination<'a>>,
        items: usize,
        indices: &[impl Index],
    ) -> Result<usize> {
        self.indexed(
            &self.0.bytes,
            Operation::Unpack,
            destination.into().0,
            items,
            indices,
            Packed::input(packed),
        )
    }

    /// [`accumulate`](Self::accumulate) into the items that `indices` name. An item counts each time it is named.
    ///
    /// # Errors
    /// As for [`pack_indexed`](Self::pack_indexed) and [`accumulate`](Self::accumulate).
    #[inline]
    pub fn accumulate_indexed<'a>(
        &self,
        packed: &[impl IntoBytes + Immutable],
        destination: impl Into<Destination<'a>>,
        items: usize,
        indices: &[impl Index],
        reduction: Reduction,
    ) -> Result<usize> {
        let (program, operation) = self.reducer(reduction)?;
        self.indexed(program, operation, destination.into().0, items, indices, Packed::input(packed))
    }
}
