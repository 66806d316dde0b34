//! The checks between a caller and the engine. All of this crate's calls into it are here.

use std::mem::MaybeUninit;
use std::ops::Range;

use packjit_jit::{Direct, Failure, Index, Operation, Program};

use super::side::{OnStack, STAGED_ON_STACK, Side};
use super::{Packed, Packer, Region};
use crate::{Error, Result};

/// How elements get to and from the packed stream: as they are, in external32, or by a reduction.
#[derive(Clone, Copy)]
pub(super) struct Conversion<'a> {
    pub program: &'a Program,
    /// The packed size of one item.
    pub item_size: usize,
    /// Whether the input has to be searched first for values that cannot be converted.
    pub can_misfit: bool,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Mismatch { byte } => Error::EnginesDiffer { byte },
            Failure::OutOfMemory(lack) => lack.into(),
        }
    }
}

impl Packer {
    /// Carries out `operation` on `count` items, and returns their packed size.
    ///
    /// `user` and `packed` come from buffers that allow `operation`, as their constructors see to.
    #[inline(always)]
    pub(super) fn whole(
        &self,
        conversion: Conversion,
        operation: Operation,
        user: Region,
        count: usize,
        packed: Packed,
    ) -> Result<usize> {
        let size = conversion.item_size.wrapping_mul(count);
        match self.direct_within(conversion, operation, count, &[user]) {
            Some(direct) if size <= packed.len => {
                // SAFETY: `direct_within` has checked the user's side, and that `size` has not wrapped.
                unsafe { direct.run(user.base, packed.address) };
                Ok(size)
            }
            _ => {
                std::hint::cold_path();
                // Copies, so that only this path has to put them in memory.
                self.whole_in_general(Conversion { ..conversion }, operation, user.rebased(0), count, packed)
            }
        }
    }

    /// Generated code for the whole call, if there is some and the items lie within every region.
    #[inline(always)]
    fn direct_within(
        &self,
        conversion: Conversion,
        operation: Operation,
        count: usize,
        regions: &[Region],
    ) -> Option<Direct> {
        let direct =
            conversion.program.direct(operation, count, self.1).filter(|_| !conversion.can_misfit)?;
        regions.iter().all(|region| self.lies_within(region, count)).then_some(direct)
    }

    /// There is a direct call for `count` items, so nothing here overflows.
    #[inline(always)]
    fn lies_within(&self, region: &Region, count: usize) -> bool {
        let last = (count as i64 - 1) * self.0.extent;
        region.holds(self.0.true_lb + last.min(0), self.0.true_ub + last.max(0))
    }

    /// Packs a small message onto the stack and unpacks it as `other`, if all is in order and both have direct
    /// calls, and says whether it did. No byte is selected in both regions.
    #[inline(always)]
    pub(super) fn try_copy_directly(
        &self,
        from: Region,
        count: usize,
        other: &Self,
        to: Region,
        other_count: usize,
    ) -> bool {
        let size = self.0.size.wrapping_mul(count);
        if size <= STAGED_ON_STACK
            && size == other.0.size.wrapping_mul(other_count)
            && let Some(pack) = self.direct_within(self.native(), Operation::Pack, count, &[from])
            && let Some(unpack) = other.direct_within(other.native(), Operation::Unpack, other_count, &[to])
        {
            let mut staging = MaybeUninit::<OnStack>::uninit();
            let staged = staging.as_mut_ptr().expose_provenance();
            // SAFETY: `direct_within` has checked both sides, and that `size` has not wrapped.
            unsafe { (pack.run(from.base, staged), unpack.run(to.base, staged)) };
            return true;
        }
        false
    }

    /// Generated code for a whole pack or unpack of raw memory, for the C library to jump to.
    #[doc(hidden)]
    #[inline(always)]
    pub fn direct(&self, unpack: bool, count: usize, packed_len: usize) -> Option<Direct> {
        let operation = if unpack { Operation::Unpack } else { Operation::Pack };
        self.0
            .bytes
            .direct(operation, count, self.1)
            .filter(|_| (self.0.size * count) as isize <= packed_len as isize)
    }

    #[inline(never)]
    fn whole_in_general(
        &self,
        conversion: Conversion,
        operation: Operation,
        user: Region,
        count: usize,
        packed: Packed,
    ) -> Result<usize> {
        let size = self.check(conversion.program, user, count)?;
        if size > packed.len {
            return Err(Error::PackedTooShort { needed: size, len: packed.len });
        }
        // SAFETY: `check` has found the items within `user`, and `packed` is long enough.
        unsafe {
            check_values(conversion, operation, user, packed, count, 0..size as u64)?;
            conversion.program.run(operation, user.base, packed.address, count as u64)?;
        }
        Ok(size)
    }

    /// Packs or unpacks the bytes of the stream from `offset` on, for as many whole elements of the
    /// program as `packed` holds, and returns how many bytes that was.
    #[inline(always)]
    pub(super) fn range(
        &self,
        conversion: Conversion,
        operation: Operation,
        user: Region,
        count: usize,
        offset: usize,
        packed: Packed,
    ) -> Result<usize> {
        if offset == 0 && conversion.item_size.checked_mul(count) == Some(packed.len) {
            self.whole(conversion, operation, user, count, packed)
        } else {
            self.range_in_general(conversion, operation, user, count, offset, packed)
        }
    }

    #[inline(always)]
    fn range_in_general(
        &self,
        conversion: Conversion,
        operation: Operation,
        user: Region,
        count: usize,
        offset: usize,
        packed: Packed,
    ) -> Result<usize> {
        let (size, layout) = (self.check(conversion.program, user, count)?, conversion.program.layout());
        let end = offset.checked_add(packed.len).filter(|&end| end <= size);
        let Some(end) = end else { return Err(Error::RangePastEnd { offset, len: packed.len, size }) };
        if layout.element_start(offset as u64) != offset as u64 {
            return Err(Error::InsideElement { offset });
        }
        let bytes = offset as u64..layout.element_start(end as u64);
        // SAFETY: `check` has found the items within `user`; `bytes` are whole elements of their
        // stream, and no longer than `packed`.
        unsafe {
            check_values(conversion, operation, user, packed, count, bytes.clone())?;
            conversion.program.run_range(
                operation,
                user.base,
                packed.address,
                count as u64,
                bytes.clone(),
            )?;
        }
        Ok(bytes.end as usize - offset)
    }

    /// Carries out `operation` on those of `items` items that `indices` name, and returns their packed size.
    #[inline(always)]
    pub(super) fn indexed(
        &self,
        program: &Program,
        operation: Operation,
        user: Region,
        items: usize,
        indices: &[impl Index],
        packed: Packed,
    ) -> Result<usize> {
        let size = self.0.size.wrapping_mul(indices.len());
        if let Some(direct) = program.direct_indexed(operation, items, indices)
            && self.lies_within(&user, items)
            && size <= packed.len
            && program.first_stray(indices, items).is_none()
        {
            // SAFETY: the items are within `user`, each index names one of them, and `packed` is long enough.
            unsafe { direct.run(user.base, packed.address) };
            return Ok(size);
        }
        self.indexed_in_general(program, operation, user.rebased(0), items, indices, packed)
    }

    #[inline(never)]
    fn indexed_in_general(
        &self,
        program: &Program,
        operation: Operation,
        user: Region,
        items: usize,
        indices: &[impl Index],
        packed: Packed,
    ) -> Result<usize> {
        self.check(program, user, items)?;
        let size = packed_size(program, indices.len())?;
        if size > packed.len {
            return Err(Error::PackedTooShort { needed: size, len: packed.len });
        }
        if let Some((position, index)) = program.first_stray(indices, items) {
            return Err(Error::IndexOutOfRange { index, position, items });
        }
        // SAFETY: the items are within `user`, each index names one of them, and `packed` is long enough.
        unsafe { program.run_indexed(operation, user.base, packed.address, items as u64, indices) }?;
        Ok(size)
    }

    /// Copies `count` items. No byte is selected in both regions, as their constructors see to.
    #[inline(always)]
    pub(super) fn copy_apart(&self, from: Region, to: Region, count: usize) -> Result<()> {
        let program = &self.0.bytes;
        match self.direct_within(self.native(), Operation::Copy, count, &[from, to]) {
            Some(direct) => {
                // SAFETY: `direct_within` has checked both sides.
                unsafe { direct.run(to.base, from.base) };
            }
            None => {
                self.check(program, from, count)?;
                self.check(program, to, count)?;
                // SAFETY: `check` has found the items within both regions.
                unsafe { program.run(Operation::Copy, to.base, from.base, count as u64) }?;
            }
        }
        Ok(())
    }

    /// Copies to items of another type in one pass, if there is code for that, and says whether there was.
    /// Both are equally many bytes, and no byte is selected in both regions.
    #[inline]
    pub(super) fn try_copy_between(from: &Side, to: &Side) -> Result<bool> {
        let (ours, theirs) = (&from.packer.0.bytes, &to.packer.0.bytes);
        // SAFETY: a side has been found to lie within its region.
        Ok(unsafe {
            ours.try_copy_to(from.region.base, from.count as u64, theirs, to.region.base, to.count as u64)
        }?)
    }

    /// Sees that `count` items lie within `user`, and returns their packed size.
    #[inline]
    pub(super) fn check(&self, program: &Program, user: Region, count: usize) -> Result<usize> {
        let size = packed_size(program, count)?;
        user.check(&self.0.datatype.span(count)?).map(|()| size)
    }
}

#[inline]
pub(super) fn packed_size(program: &Program, count: usize) -> Result<usize> {
    crate::datatype::packed_size(program.layout().size() as usize, count)
}

/// # Safety
/// Both sides are valid for `bytes` of the stream.
#[inline]
unsafe fn check_values(
    conversion: Conversion,
    operation: Operation,
    user: Region,
    packed: Packed,
    count: usize,
    bytes: Range<u64>,
) -> Result<()> {
    // SAFETY: passed on from the caller.
    let search = || unsafe {
        conversion.program.first_misfit(operation, user.base, packed.address, count as u64, bytes)
    };
    conversion
        .can_misfit
        .then(search)
        .transpose()?
        .flatten()
        .map_or(Ok(()), |offset| Err(Error::ValueDoesNotFit { offset: offset as usize }))
}

/// A call that has been checked, and can be made in parts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Checked<'a> {
    side: Side<'a>,
    operation: Operation,
    /// The packed bytes, or the base of the source of a copy.
    other: usize,
}

impl<'a> Checked<'a> {
    pub fn with_packed(side: Side<'a>, operation: Operation, packed: Packed) -> Result<Self> {
        match side.size <= packed.len {
            true => Ok(Self { side, operation, other: packed.address }),
            false => Err(Error::PackedTooShort { needed: side.size, len: packed.len }),
        }
    }

    pub fn copy(from: Region, to: Side<'a>) -> Result<Self> {
        Side::new(to.packer, from, to.count).map(|_| Self {
            side: to,
            operation: Operation::Copy,
            other: from.base,
        })
    }

    /// `part` is less than `parts`, and no other thread makes the same part.
    pub fn run_part(&self, part: u32, parts: u32) -> Result<()> {
        let Side { packer, region, count, .. } = self.side;
        // SAFETY: both sides have been checked, and are borrowed for as long as `self` is.
        Ok(unsafe {
            packer.0.bytes.run_part(self.operation, region.base, self.other, count as u64, part, parts)
        }?)
    }
}
