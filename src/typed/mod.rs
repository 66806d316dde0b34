//! Packers that take Rust values instead of plain bytes.

#[cfg(feature = "ndarray")]
mod array;
mod elements;
mod slice;

use std::fmt;

use zerocopy::{FromBytes, Immutable, IntoBytes};

#[cfg(feature = "ndarray")]
pub use array::ArrayPacker;
pub use elements::{__discriminant, __fields, Pack, Unpack};
pub use slice::SlicePacker;

use crate::{Destination, Packer, Reader, Reduction, Result, Source, Writer};

/// What a [`TypedPacker`] takes: a slice, or with the `ndarray` feature an array.
pub trait Collection: sealed::Locate {
    /// What it holds.
    type Element: Pack;
}

mod sealed {
    use super::{Destination, Result, Source};

    pub trait Locate {
        /// What a packer remembers of the collections that it was committed for.
        type Shape: Clone + std::fmt::Debug + Send + Sync;

        /// How many items of the packer's type this is, or an error if it has another shape.
        fn count(&self, shape: &Self::Shape) -> Result<usize>;

        /// Refuses a message of `packed_len` bytes if the count comes from this collection's length,
        /// and the message holds more items than that.
        #[inline]
        fn check_room(&self, _: &Self::Shape, _item_size: usize, _packed_len: usize) -> Result<()> {
            Ok(())
        }

        /// # Safety
        /// It is used only with the `count` of a packer that was committed for this collection.
        unsafe fn source(&self) -> Source<'_>;

        /// # Safety
        /// As for `source`, and the elements are `Unpack`.
        unsafe fn destination(&mut self) -> Destination<'_>;
    }
}

/// A [`Packer`] that is tied to a Rust type, and so can take values that have padding or fields that
/// are not plain data. Make one as a [`SlicePacker`], or with the `ndarray` feature as an `ArrayPacker`.
///
/// Each method is that of [`Packer`] with the same name, without a count. Those that write need
/// [`Unpack`] elements. Padding and skipped fields are gaps: never packed, and never written.
///
/// # Errors
/// Each method fails as [`Packer`]'s does, and with [`WrongArrayShape`](crate::Error::WrongArrayShape).
/// A packer for every element of a slice drops no item: given more than the slice has room for, it fails
/// with [`SliceTooShort`](crate::Error::SliceTooShort).
pub struct TypedPacker<C: Collection + ?Sized> {
    packer: Packer,
    shape: C::Shape,
}

#[allow(clippy::missing_errors_doc, reason = "they are documented once, on the type")]
impl<C: Collection + ?Sized> TypedPacker<C> {
    /// The packer underneath, which knows the datatype, the engine and the pieces.
    #[inline]
    pub fn packer(&self) -> &Packer {
        &self.packer
    }

    /// The bytes that `values` pack into.
    #[inline]
    pub fn packed_size(&self, values: &C) -> Result<usize> {
        self.packer.datatype().packed_size(values.count(&self.shape)?)
    }

    /// Packs `values` into the start of `packed`, and returns how many bytes that took.
    #[inline]
    pub fn pack(&self, values: &C, packed: &mut [impl FromBytes]) -> Result<usize> {
        let (source, count) = self.source(values)?;
        self.packer.pack(source, count, packed)
    }

    /// Packs `values` onto the end of `packed`, and returns how many bytes that took.
    #[inline]
    pub fn pack_append(&self, values: &C, packed: &mut Vec<u8>) -> Result<usize> {
        let (source, count) = self.source(values)?;
        self.packer.pack_append(source, count, packed)
    }

    /// [`pack`](Self::pack) in external32.
    #[inline]
    pub fn pack_external(&self, values: &C, packed: &mut [impl FromBytes]) -> Result<usize> {
        let (source, count) = self.source(values)?;
        self.packer.pack_external(source, count, packed)
    }

    /// The packed stream of `values`, of which any range can be read.
    pub fn reader<'a>(&self, values: &'a C) -> Result<Reader<'a>> {
        let (source, count) = self.source(values)?;
        self.packer.reader(source, count)
    }

    /// Copies `values` to the `destination` of another packer, which holds the same basic types.
    #[inline]
    pub fn copy_to<D>(&self, values: &C, other: &TypedPacker<D>, destination: &mut D) -> Result<()>
    where
        D: Collection<Element: Unpack> + ?Sized,
    {
        let ((source, count), (destination, other_count)) =
            (self.source(values)?, other.destination(destination)?);
        self.packer.copy_to(source, count, &other.packer, destination, other_count)
    }

    /// Fills `values` from the start of `packed`, and returns how many bytes they took.
    #[inline]
    pub fn unpack(&self, packed: &[impl IntoBytes + Immutable], values: &mut C) -> Result<usize>
    where
        C::Element: Unpack,
    {
        values.check_room(&self.shape, self.packer.datatype().size(), size_of_val(packed))?;
        let (destination, count) = self.destination(values)?;
        self.packer.unpack(packed, destination, count)
    }

    /// [`unpack`](Self::unpack) from external32.
    #[inline]
    pub fn unpack_external(&self, packed: &[impl IntoBytes + Immutable], values: &mut C) -> Result<usize>
    where
        C::Element: Unpack,
    {
        values.check_room(&self.shape, self.packer.external_size(1)?, size_of_val(packed))?;
        let (destination, count) = self.destination(values)?;
        self.packer.unpack_external(packed, destination, count)
    }

    /// [`unpack`](Self::unpack), combining each packed number with the one in `values`.
    #[inline]
    pub fn accumulate(
        &self,
        packed: &[impl IntoBytes + Immutable],
        values: &mut C,
        reduction: Reduction,
    ) -> Result<usize>
    where
        C::Element: Unpack,
    {
        values.check_room(&self.shape, self.packer.datatype().size(), size_of_val(packed))?;
        let (destination, count) = self.destination(values)?;
        self.packer.accumulate(packed, destination, count, reduction)
    }

    /// The packed stream of `values`, of which any range can be written.
    pub fn writer<'a>(&self, values: &'a mut C) -> Result<Writer<'a>>
    where
        C::Element: Unpack,
    {
        let (destination, count) = self.destination(values)?;
        self.packer.writer(destination, count)
    }

    /// For `self.packer` alone.
    #[inline]
    fn source<'a>(&self, values: &'a C) -> Result<(Source<'a>, usize)> {
        let count = values.count(&self.shape)?;
        // SAFETY: `count` has found that `values` have the shape that the packer was committed for.
        Ok((unsafe { values.source() }, count))
    }

    /// For `self.packer` alone.
    #[inline]
    fn destination<'a>(&self, values: &'a mut C) -> Result<(Destination<'a>, usize)>
    where
        C::Element: Unpack,
    {
        let count = values.count(&self.shape)?;
        // SAFETY: as in `source`, and the bound above says that the elements take any bytes.
        Ok((unsafe { values.destination() }, count))
    }
}

impl<C: Collection + ?Sized> Clone for TypedPacker<C> {
    fn clone(&self) -> Self {
        Self { packer: self.packer.clone(), shape: self.shape.clone() }
    }
}

impl<C: Collection + ?Sized> fmt::Debug for TypedPacker<C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypedPacker").field("packer", &self.packer).field("shape", &self.shape).finish()
    }
}
