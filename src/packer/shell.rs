//! The checks between a caller and the engine. All of this crate's calls into it are here.

use std::ops::Range;

use packjit_jit::{Entry, Mismatch, Operation, Program};

use super::{Packed, Packer, Region};
use crate::error::fits;
use crate::{Error, Result};

/// A program, and whether its input has to be searched for values that cannot be converted.
#[derive(Clone, Copy)]
pub(super) struct Engine<'a> {
    pub program: &'a Program,
    pub can_misfit: bool,
}

impl<'a> Engine<'a> {
    #[inline]
    pub fn plain(program: &'a Program) -> Self {
        Self { program, can_misfit: false }
    }
}

impl From<Mismatch> for Error {
    fn from(Mismatch { byte }: Mismatch) -> Self {
        Error::EnginesDiffer { byte }
    }
}

impl Packer {
    /// Carries out `operation` on `count` items, and returns their packed size.
    ///
    /// `user` and `packed` come from buffers that allow `operation`, as their constructors see to.
    #[inline(always)]
    pub(super) fn whole(
        &self,
        engine: Engine,
        operation: Operation,
        user: Region,
        count: usize,
        packed: Packed,
    ) -> Result<usize> {
        let size = (engine.program.layout().size() as usize).wrapping_mul(count);
        match self.shortcut(engine, operation, count, &[user]) {
            Some(entry) if size <= packed.len => {
                // SAFETY: `shortcut` has checked the user's side, and that `size` has not wrapped.
                unsafe { entry(engine.program.first_byte(user.base), packed.address, count, 0) };
                Ok(size)
            }
            _ => self.whole_in_general(engine, operation, user, count, packed),
        }
    }

    /// Generated code for the whole call, if there is some and the items lie within every region.
    #[inline(always)]
    fn shortcut(
        &self,
        engine: Engine,
        operation: Operation,
        count: usize,
        regions: &[Region],
    ) -> Option<Entry> {
        let entry = engine.program.shortcut(operation, count).filter(|_| !engine.can_misfit)?;
        // A shortcut takes no count for which this product overflows.
        let last = (count as i64 - 1) * self.0.extent;
        let (low, high) =
            (self.0.true_lb.checked_add(last.min(0))?, self.0.true_ub.checked_add(last.max(0))?);
        regions.iter().all(|region| region.holds(low, high)).then_some(entry)
    }

    #[inline(never)]
    fn whole_in_general(
        &self,
        engine: Engine,
        operation: Operation,
        user: Region,
        count: usize,
        packed: Packed,
    ) -> Result<usize> {
        let size = self.check(engine.program, user, count)?;
        if size > packed.len {
            return Err(Error::PackedTooShort { needed: size, len: packed.len });
        }
        // SAFETY: `check` has found the items within `user`, and `packed` is long enough.
        unsafe {
            check_values(engine, operation, user, packed, 0..size as u64)?;
            engine.program.run(operation, user.base, packed.address, count as u64)?;
        }
        Ok(size)
    }

    /// Packs or unpacks the bytes of the stream from `offset` on, for as many whole elements of the
    /// program as `packed` holds, and returns how many bytes that was.
    pub(super) fn range(
        &self,
        engine: Engine,
        operation: Operation,
        user: Region,
        count: usize,
        offset: usize,
        packed: Packed,
    ) -> Result<usize> {
        let (size, layout) = (self.check(engine.program, user, count)?, engine.program.layout());
        let end = offset.checked_add(packed.len).filter(|&end| end <= size);
        let end = end.ok_or(Error::RangePastEnd { offset, len: packed.len, size })?;
        if layout.element_start(offset as u64) != offset as u64 {
            return Err(Error::InsideElement { offset });
        }
        let bytes = offset as u64..layout.element_start(end as u64);
        // SAFETY: `check` has found the items within `user`; `bytes` are whole elements of their
        // stream, and no longer than `packed`.
        unsafe {
            check_values(engine, operation, user, packed, bytes.clone())?;
            engine.program.run_range(operation, user.base, packed.address, count as u64, bytes.clone())?;
        }
        Ok(bytes.end as usize - offset)
    }

    /// Copies `count` items. No byte is selected in both regions, as their constructors see to.
    #[inline(always)]
    pub(super) fn copy_apart(&self, from: Region, to: Region, count: usize) -> Result<()> {
        let program = &self.0.bytes;
        match self.shortcut(Engine::plain(program), Operation::Copy, count, &[from, to]) {
            Some(entry) => {
                // SAFETY: `shortcut` has checked both sides.
                unsafe { entry(program.first_byte(to.base), program.first_byte(from.base), count, 0) };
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

    /// Sees that `count` items lie within `user`, and returns their packed size.
    pub(super) fn check(&self, program: &Program, user: Region, count: usize) -> Result<usize> {
        let size = packed_size(program, count)?;
        user.check(&self.0.datatype.span(count)?).map(|()| size)
    }
}

pub(super) fn packed_size(program: &Program, count: usize) -> Result<usize> {
    let size = (program.layout().size() as usize).checked_mul(count);
    fits("the packed size", size.filter(|&size| i64::try_from(size).is_ok()))
}

/// # Safety
/// Both sides are valid for `bytes` of the stream.
unsafe fn check_values(
    engine: Engine,
    operation: Operation,
    user: Region,
    packed: Packed,
    bytes: Range<u64>,
) -> Result<()> {
    // SAFETY: passed on from the caller.
    let search = || unsafe { engine.program.first_misfit(operation, user.base, packed.address, bytes) };
    engine
        .can_misfit
        .then(search)
        .flatten()
        .map_or(Ok(()), |offset| Err(Error::ValueDoesNotFit { offset: offset as usize }))
}
