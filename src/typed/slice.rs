//! Packers for slices: all of their elements, or a selection.

use foldhash::HashSet;
use packjit_jit::guest::{memory, on_own_stack};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::sealed::Locate;
use super::{Collection, Pack, TypedPacker, Unpack};
#[cfg(doc)]
use crate::Packer;
use crate::datatype::{Identity, Shape};
use crate::packer::append;
use crate::{Datatype, Destination, Error, Index, Options, Reduction, Result, Source};

/// A [`TypedPacker`] for `&[T]` and `&mut [T]`.
///
/// ```
/// use packjit::SlicePacker;
///
/// let packer = SlicePacker::<(u8, u32)>::new()?;
/// let mut message = Vec::new();
/// assert_eq!(packer.pack_append(&[(1, 2), (3, 4)], &mut message)?, 10);
///
/// let mut received = [(0, 0); 2];
/// packer.unpack(&message, &mut received)?;
/// assert_eq!(received, [(1, 2), (3, 4)]);
/// # Ok::<(), packjit::Error>(())
/// ```
pub type SlicePacker<T> = TypedPacker<[T]>;

#[derive(Clone, Copy, Debug)]
pub enum Covers {
    EveryElement,
    Selection,
}

impl<T: Pack> SlicePacker<T> {
    /// A packer for every element of a slice of any length.
    ///
    /// # Errors
    /// As for [`Datatype::commit`].
    pub fn new() -> Result<Self> {
        Self::new_with(&Options::new())
    }

    /// [`new`](Self::new), with options.
    ///
    /// # Errors
    /// As for [`Datatype::commit`].
    pub fn new_with(options: &Options) -> Result<Self> {
        Ok(Self { packer: T::datatype()?.commit_with(options)?, shape: Covers::EveryElement })
    }

    /// A packer for some elements of a slice: one item of the type that `select` builds from the
    /// element's.
    ///
    /// ```
    /// use packjit::{Datatype, SlicePacker};
    ///
    /// let leavers = SlicePacker::selecting(|element| Datatype::indexed_block(1, &[2, 0], element))?;
    /// let mut packed = [0u8; 2];
    /// leavers.pack(&[false, false, true], &mut packed)?;
    /// assert_eq!(packed, [1, 0]);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// What `select` or [`Datatype::commit`] gives, and [`NotWholeElements`](Error::NotWholeElements).
    pub fn selecting(select: impl FnOnce(&Datatype) -> Result<Datatype>) -> Result<Self> {
        Self::selecting_with(select, &Options::new())
    }

    /// [`selecting`](Self::selecting), with options.
    ///
    /// # Errors
    /// As for [`selecting`](Self::selecting).
    pub fn selecting_with(
        select: impl FnOnce(&Datatype) -> Result<Datatype>,
        options: &Options,
    ) -> Result<Self> {
        let element = T::datatype()?;
        let selection = select(&element)?;
        let mut accepted = HashSet::from_iter([element.identity()]);
        if !on_own_stack(|| picks_whole(&selection, size_of::<T>() as i64, &mut accepted))? {
            return Err(Error::NotWholeElements);
        }
        Ok(Self { packer: selection.commit_with(options)?, shape: Covers::Selection })
    }
}

/// These take the elements that a list names, which may change with every call. Each is the method of [`Packer`]
/// with the same name, with the slice's length for the number of items. On a packer for a selection they fail with
/// [`HasSelection`](Error::HasSelection).
#[allow(clippy::missing_errors_doc, reason = "they are documented once, above")]
impl<T: Pack> SlicePacker<T> {
    /// Packs the elements that `indices` name into the start of `packed`, and returns how many bytes that took.
    #[inline]
    pub fn pack_indexed(
        &self,
        values: &[T],
        indices: &[impl Index],
        packed: &mut [impl FromBytes],
    ) -> Result<usize> {
        let (source, items) = self.for_every_element()?.source(values)?;
        self.packer.pack_indexed(source, items, indices, packed)
    }

    /// [`pack_indexed`](Self::pack_indexed) onto the end of `packed`.
    ///
    /// ```
    /// use packjit::SlicePacker;
    ///
    /// let (packer, mut message, mut arrivals) = (SlicePacker::<(u8, u32)>::new()?, Vec::new(), vec![(0, 0)]);
    /// packer.pack_indexed_append(&[(1, 2), (3, 4), (5, 6)], &[2usize, 0], &mut message)?;
    /// assert_eq!(packer.unpack_append(&message, &mut arrivals)?, 2);
    /// assert_eq!(arrivals, [(0, 0), (5, 6), (1, 2)]);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    pub fn pack_indexed_append(
        &self,
        values: &[T],
        indices: &[impl Index],
        packed: &mut Vec<u8>,
    ) -> Result<usize> {
        let bytes = self.packer.datatype().packed_size(indices.len())?;
        // SAFETY: a pack fills as many bytes as it returns.
        unsafe { append(packed, bytes, |room| self.pack_indexed(values, indices, room)) }
    }

    /// Fills the elements that `indices` name, and returns how many bytes they took.
    #[inline]
    pub fn unpack_indexed(
        &self,
        packed: &[impl IntoBytes + Immutable],
        values: &mut [T],
        indices: &[impl Index],
    ) -> Result<usize>
    where
        T: Unpack,
    {
        let (destination, items) = self.for_every_element()?.destination(values)?;
        self.packer.unpack_indexed(packed, destination, items, indices)
    }

    /// Combines each packed element with the one that its index names.
    #[inline]
    pub fn accumulate_indexed(
        &self,
        packed: &[impl IntoBytes + Immutable],
        values: &mut [T],
        indices: &[impl Index],
        reduction: Reduction,
    ) -> Result<usize>
    where
        T: Unpack,
    {
        let (destination, items) = self.for_every_element()?.destination(values)?;
        self.packer.accumulate_indexed(packed, destination, items, indices, reduction)
    }

    /// Unpacks all of `packed` onto the end of `values`, and returns how many elements that was. Skipped fields
    /// take their default. It fails with [`NotWholeItems`](Error::NotWholeItems) if `packed` ends inside one.
    pub fn unpack_append(&self, packed: &[impl IntoBytes + Immutable], values: &mut Vec<T>) -> Result<usize>
    where
        T: Unpack + Default,
    {
        let (len, item_size, before) =
            (size_of_val(packed), self.for_every_element()?.packer.datatype().size(), values.len());
        if !len.is_multiple_of(item_size) {
            return Err(Error::NotWholeItems { len, item_size });
        }
        let count = len.checked_div(item_size).unwrap_or(0);
        values
            .try_reserve(count)
            .map_err(|_| Error::OutOfMemory { bytes: count.saturating_mul(size_of::<T>()) })?;
        values.resize_with(before + count, T::default);
        self.unpack(packed, &mut values[before..]).inspect_err(|_| values.truncate(before)).map(|_| count)
    }

    #[inline]
    fn for_every_element(&self) -> Result<&Self> {
        if let Covers::EveryElement = self.shape { Ok(self) } else { Err(Error::HasSelection) }
    }
}

/// Whether all of a type's data is in types that are `accepted`, at multiples of `pitch`.
fn picks_whole(datatype: &Datatype, pitch: i64, accepted: &mut HashSet<Identity>) -> bool {
    if datatype.size() == 0 || !memory::insert(accepted, datatype.identity()) {
        return true;
    }
    let is_multiple = |bytes: i64| bytes.checked_rem(pitch) == Some(0);
    let is_even = |copies: i64, stride: i64| copies == 1 || is_multiple(stride);
    match datatype.shape() {
        Shape::Predefined(_) => false,
        Shape::Same(child) => picks_whole(child, pitch, accepted),
        Shape::Strided { count, length, byte_stride, child } => {
            is_even(count, byte_stride)
                && is_even(length, child.extent())
                && picks_whole(child, pitch, accepted)
        }
        Shape::Blocks { lengths, displacements, unit, children } => {
            displacements.iter().enumerate().all(|(block, displacement)| {
                let (length, child) = (*lengths.get(block), children.get(block));
                let is_placed = || is_multiple(displacement * unit) && is_even(length, child.extent());
                length == 0 || child.size() == 0 || (is_placed() && picks_whole(child, pitch, accepted))
            })
        }
    }
}

impl<T: Pack> Collection for [T] {
    type Element = T;
}

impl<T: Pack> Locate for [T] {
    type Shape = Covers;

    #[inline]
    fn count(&self, covers: &Covers) -> Result<usize> {
        Ok(match covers {
            Covers::EveryElement => self.len(),
            Covers::Selection => 1,
        })
    }

    #[inline]
    fn check_room(&self, covers: &Covers, item_size: usize, packed_len: usize) -> Result<()> {
        // Multiplies first, to keep a division out of the calls that succeed.
        let has_more =
            item_size > 0 && packed_len.saturating_sub(item_size.saturating_mul(self.len())) >= item_size;
        match covers {
            Covers::EveryElement if has_more => {
                Err(Error::SliceTooShort { items: packed_len / item_size, len: self.len() })
            }
            _ => Ok(()),
        }
    }

    #[inline]
    unsafe fn source(&self) -> Source<'_> {
        // SAFETY: the packer selects what `T::datatype` does in whole elements, as `picks_whole` checks.
        unsafe { Source::from_values(self) }
    }

    #[inline]
    unsafe fn destination(&mut self) -> Destination<'_> {
        // SAFETY: as in `source`, and the caller vouches that those bytes may hold any value.
        unsafe { Destination::from_values(self) }
    }
}
