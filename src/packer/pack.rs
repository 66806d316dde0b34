//! Packing and unpacking, of whole messages and of ranges.

use std::mem::MaybeUninit;

use packjit_jit::Operation;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::shell::Conversion;
use super::{Destination, Packed, Packer, Source};
use crate::{Error, Result};

impl Packer {
    /// Packs `count` items of `source` into the start of `packed`, and returns how many bytes that
    /// took. `packed` may be uninitialised: a slice of `MaybeUninit<u8>` will do.
    ///
    /// # Errors
    /// [`OutsideBuffer`](Error::OutsideBuffer) if the items reach outside `source`,
    /// [`PackedTooShort`](Error::PackedTooShort), and [`Overflow`](Error::Overflow) for a huge `count`.
    #[inline]
    pub fn pack<'a>(
        &self,
        source: impl Into<Source<'a>>,
        count: usize,
        packed: &mut [impl FromBytes],
    ) -> Result<usize> {
        self.whole(self.native(), Operation::Pack, source.into().0, count, Packed::output(packed))
    }

    /// Unpacks `count` items from the start of `packed`, and returns how many bytes they took.
    /// Where the layout names a byte twice, the last value in type-map order stays.
    ///
    /// # Errors
    /// As for [`pack`](Self::pack).
    #[inline]
    pub fn unpack<'a>(
        &self,
        packed: &[impl IntoBytes + Immutable],
        destination: impl Into<Destination<'a>>,
        count: usize,
    ) -> Result<usize> {
        self.whole(self.native(), Operation::Unpack, destination.into().0, count, Packed::input(packed))
    }

    /// Packs onto the end of `packed`, without zeroing the new space first.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let every_other = Datatype::vector(2, 1, 2, &Datatype::BYTE)?.commit()?;
    /// let mut message = b"id:".to_vec();
    /// every_other.pack_append(b"a-b", 1, &mut message)?;
    /// assert_eq!(message, b"id:ab");
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`pack`](Self::pack), and [`OutOfMemory`](Error::OutOfMemory).
    pub fn pack_append<'a>(
        &self,
        source: impl Into<Source<'a>>,
        count: usize,
        packed: &mut Vec<u8>,
    ) -> Result<usize> {
        let source = source.into();
        let bytes = self.check(&self.0.bytes, source.0, count)?;
        // SAFETY: `pack` fills as many bytes as it returns.
        unsafe { append(packed, bytes, |room| self.pack(source, count, room)) }
    }

    /// Fills `packed` with the bytes from `offset` on of the packed stream of `count` items. A range
    /// may be cut anywhere, and ranges may be taken in any order.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let pairs = Datatype::vector(3, 2, 3, &Datatype::BYTE)?.commit()?;
    /// let mut middle = [0u8; 3];
    /// pairs.pack_range(b"ab-cd-ef", 1, 1, &mut middle)?;
    /// assert_eq!(&middle, b"bcd");
    ///
    /// let mut received = *b"........";
    /// pairs.unpack_range(&middle, 1, &mut received, 1)?;
    /// assert_eq!(&received, b".b.cd...");
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`RangePastEnd`](Error::RangePastEnd), and [`OutsideBuffer`](Error::OutsideBuffer) unless
    /// `source` holds all `count` items.
    #[inline]
    pub fn pack_range<'a>(
        &self,
        source: impl Into<Source<'a>>,
        count: usize,
        offset: usize,
        packed: &mut [impl FromBytes],
    ) -> Result<()> {
        self.range(self.native(), Operation::Pack, source.into().0, count, offset, Packed::output(packed))
            .map(drop)
    }

    /// Unpacks `packed` as the bytes from `offset` on of the packed stream of `count` items.
    ///
    /// # Errors
    /// As for [`pack_range`](Self::pack_range).
    #[inline]
    pub fn unpack_range<'a>(
        &self,
        packed: &[impl IntoBytes + Immutable],
        offset: usize,
        destination: impl Into<Destination<'a>>,
        count: usize,
    ) -> Result<()> {
        self.range(
            self.native(),
            Operation::Unpack,
            destination.into().0,
            count,
            offset,
            Packed::input(packed),
        )
        .map(drop)
    }

    #[inline]
    pub(super) fn native(&self) -> Conversion<'_> {
        Conversion { program: &self.0.bytes, item_size: self.0.size, can_misfit: false }
    }
}

/// Lets `fill` add up to `bytes` to the end of `packed`, and returns how many it did.
///
/// # Safety
/// `fill` has filled as many bytes as it returns, from the start of its room.
pub(crate) unsafe fn append(
    packed: &mut Vec<u8>,
    bytes: usize,
    fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> Result<usize>,
) -> Result<usize> {
    packed.try_reserve(bytes).map_err(|_| Error::OutOfMemory { bytes })?;
    let filled = fill(&mut packed.spare_capacity_mut()[..bytes])?;
    // SAFETY: passed on from the caller.
    unsafe { packed.set_len(packed.len() + filled) };
    Ok(filled)
}
