//! Lists where in memory a range of the packed stream lies.

use std::fmt;
use std::io::{IoSlice, IoSliceMut};
use std::iter::FusedIterator;
use std::ops::{Bound, Range, RangeBounds};
use std::{ptr, slice};

use packjit_jit::{Element, Layout, Runs};

use super::{Destination, Packer, Region, Source, on_first_use};
use crate::translate::View;
use crate::{Error, Predefined, Result};

/// Bytes that lie side by side, both in memory and in the packed stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Piece {
    /// The displacement of the first one from the base.
    pub offset: i64,
    /// How many there are.
    pub len: usize,
}

/// Elements of one basic type that lie side by side, both in memory and in the packed stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypedPiece {
    /// The displacement of the first one from the base. It need not be aligned.
    pub offset: i64,
    /// Their type. It is never a pair, whose members are listed instead.
    pub predefined: Predefined,
    /// How many there are.
    pub count: usize,
}

/// The iterator of [`Packer::pieces`].
#[derive(Clone)]
#[must_use]
pub struct Pieces(Runs);

/// The iterator of [`Packer::typed_pieces`].
#[derive(Clone)]
#[must_use]
pub struct TypedPieces(Runs);

impl Packer {
    /// The blocks of memory that hold the bytes `range` of the packed stream of `count` items, in
    /// order, with neighbours merged. They are found as needed, so stopping early costs nothing.
    ///
    /// ```
    /// # use packjit::{Datatype, Piece};
    /// let rows = Datatype::vector(1 << 40, 2, 3, &Datatype::INT)?.commit()?;
    /// let first: Vec<_> = rows.pieces(1, 5..)?.take(2).collect();
    /// assert_eq!(first, [Piece { offset: 5, len: 3 }, Piece { offset: 12, len: 8 }]);
    /// assert_eq!(rows.piece_count(1, 5..)?, 1 << 40);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`RangePastEnd`](Error::RangePastEnd), [`BackwardRange`](Error::BackwardRange), and
    /// [`Overflow`](Error::Overflow) for a huge `count`.
    pub fn pieces(&self, count: usize, range: impl RangeBounds<usize>) -> Result<Pieces> {
        let (stream, bytes) = self.stream(self.0.bytes.layout(), count, range)?;
        Ok(Pieces(stream.runs(bytes)))
    }

    /// How many [`pieces`](Self::pieces) there are. They are not walked: the first call on a part
    /// of a long list indexes that list, and from then on the time is logarithmic.
    ///
    /// # Errors
    /// As for [`pieces`](Self::pieces).
    pub fn piece_count(&self, count: usize, range: impl RangeBounds<usize>) -> Result<usize> {
        let (stream, bytes) = self.stream(self.0.bytes.layout(), count, range)?;
        Ok(stream.block_count_in(bytes) as usize)
    }

    /// The displacements from the lowest to just past the highest byte of the [`pieces`](Self::pieces),
    /// or `0..0` if there are none. They are not walked either.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let backwards = "hindexed([1], [100], vector(4, 1, -2, int))".parse::<Datatype>()?.commit()?;
    /// assert_eq!(backwards.piece_span(1, 2..9)?, 84..104);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`pieces`](Self::pieces).
    pub fn piece_span(&self, count: usize, range: impl RangeBounds<usize>) -> Result<Range<i64>> {
        let (stream, bytes) = self.stream(self.0.bytes.layout(), count, range)?;
        Ok(stream.span_of(bytes))
    }

    /// [`pieces`](Self::pieces) that each hold one basic type, for a function of the caller's own.
    /// They are whole elements, so they stop before one that the end of `range` cuts.
    ///
    /// ```
    /// # use packjit::{Datatype, Predefined};
    /// let record = "struct([2, 1], [0, 8], [int, double])".parse::<Datatype>()?.commit()?;
    /// let pieces = record.typed_pieces(2, 4..22)?.map(|piece| (piece.offset, piece.predefined));
    /// assert!(pieces.eq([(4, Predefined::Int), (8, Predefined::Double), (16, Predefined::Int)]));
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`pieces`](Self::pieces), and [`InsideElement`](Error::InsideElement) unless an element
    /// starts where `range` does.
    pub fn typed_pieces(&self, count: usize, range: impl RangeBounds<usize>) -> Result<TypedPieces> {
        let item = on_first_use(&self.0.tagged, || self.0.datatype.translate(View::Tagged).normalised())?;
        let (stream, bytes) = self.stream(item, count, range)?;
        if item.element_start(bytes.start) != bytes.start {
            return Err(Error::InsideElement { offset: bytes.start as usize });
        }
        Ok(TypedPieces(stream.runs(bytes.start..item.element_start(bytes.end))))
    }

    /// The [`pieces`](Self::pieces) of `source`, for vectored output without packing.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// use std::io::Write;
    ///
    /// let pairs = Datatype::vector(3, 2, 3, &Datatype::BYTE)?.commit()?;
    /// let slices: Vec<_> = pairs.io_slices(b"ab-cd-ef", 1, ..)?.collect();
    /// let mut file = Vec::new();
    /// assert_eq!(file.write_vectored(&slices)?, 6);
    /// assert_eq!(file, b"abcdef");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`pieces`](Self::pieces), and [`OutsideBuffer`](Error::OutsideBuffer) unless the buffer
    /// holds all `count` items.
    pub fn io_slices<'a, S: Into<Source<'a>>, R: RangeBounds<usize>>(
        &self,
        source: S,
        count: usize,
        range: R,
    ) -> Result<impl FusedIterator<Item = IoSlice<'a>> + Clone + fmt::Debug + use<'a, S, R>> {
        let blocks = self.blocks(source.into().0, count, range)?;
        // SAFETY: `blocks` has found them within the source, which is plain data borrowed for `'a`.
        Ok(blocks.map(|(start, len)| IoSlice::new(unsafe { slice::from_raw_parts(start, len) })))
    }

    /// The [`pieces`](Self::pieces) of `destination`, for vectored input without unpacking.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// use std::io::Read;
    ///
    /// let pairs = Datatype::vector(3, 2, 3, &Datatype::BYTE)?.commit()?;
    /// let mut received = *b"........";
    /// let mut slices: Vec<_> = pairs.io_slices_mut(&mut received, 1, ..)?.collect();
    /// assert_eq!(b"abcdef".as_slice().read_vectored(&mut slices)?, 6);
    /// assert_eq!(&received, b"ab.cd.ef");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`io_slices`](Self::io_slices), and [`MayOverlap`](Error::MayOverlap) unless the items
    /// are [disjoint](Self::is_disjoint).
    pub fn io_slices_mut<'a, D: Into<Destination<'a>>, R: RangeBounds<usize>>(
        &self,
        destination: D,
        count: usize,
        range: R,
    ) -> Result<impl FusedIterator<Item = IoSliceMut<'a>> + fmt::Debug + use<'a, D, R>> {
        let blocks = self.blocks(destination.into().0, count, range)?;
        if !self.is_disjoint(count) {
            return Err(Error::MayOverlap { count });
        }
        // SAFETY: `blocks` has found them within the destination, which is plain data held for `'a`.
        // `is_disjoint` says that no two share a byte, and the iterator cannot be cloned.
        Ok(blocks.map(|(start, len)| IoSliceMut::new(unsafe { slice::from_raw_parts_mut(start, len) })))
    }

    fn blocks<R: RangeBounds<usize>>(
        &self,
        region: Region,
        count: usize,
        range: R,
    ) -> Result<impl FusedIterator<Item = (*mut u8, usize)> + Clone + fmt::Debug + use<R>> {
        self.check(&self.0.bytes, region, count)?;
        let address = move |offset| region.base.wrapping_add(offset as usize);
        let place = move |piece: Piece| (ptr::with_exposed_provenance_mut(address(piece.offset)), piece.len);
        Ok(self.pieces(count, range)?.map(place))
    }

    /// The layout of `count` items, and `range` within it.
    fn stream(
        &self,
        item: &Layout,
        count: usize,
        range: impl RangeBounds<usize>,
    ) -> Result<(Layout, Range<u64>)> {
        let size = self.0.datatype.packed_size(count)?;
        self.0.datatype.span(count)?;
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => size.max(start),
        };
        if start > end {
            return Err(Error::BackwardRange { start, end });
        }
        if end > size {
            return Err(Error::RangePastEnd { offset: start, len: end - start, size });
        }
        Ok((item.clone().repeated(count as u64, self.0.extent).normalised(), start as u64..end as u64))
    }
}

impl Iterator for Pieces {
    type Item = Piece;

    #[inline]
    fn next(&mut self) -> Option<Piece> {
        self.0.next().map(|run| Piece { offset: run.offset, len: run.count as usize })
    }
}

impl Iterator for TypedPieces {
    type Item = TypedPiece;

    #[inline]
    fn next(&mut self) -> Option<TypedPiece> {
        let run = self.0.next()?;
        let Element::Tagged { tag, .. } = run.element else { unreachable!("the view tags every element") };
        Some(TypedPiece {
            offset: run.offset,
            predefined: Predefined::ALL[usize::from(tag)],
            count: run.count as usize,
        })
    }
}

impl FusedIterator for Pieces {}
impl FusedIterator for TypedPieces {}

impl fmt::Debug for Pieces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pieces").field("next", &self.clone().next()).finish_non_exhaustive()
    }
}

impl fmt::Debug for TypedPieces {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TypedPieces").field("next", &self.clone().next()).finish_non_exhaustive()
    }
}
