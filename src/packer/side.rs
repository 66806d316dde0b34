//! Items in a buffer, as one end of a transfer that may take many calls.

use std::mem::MaybeUninit;

use packjit_jit::Operation;

use super::{Packed, Packer, Region};
use crate::{Error, Result};

/// Half of a small L2 cache, so that what is staged is still there when it is unpacked.
const STAGING_BYTES: usize = 128 << 10;
/// Small enough to need no stack probe.
pub(super) const STAGED_ON_STACK: usize = 2 << 10;

#[repr(align(64))]
pub(super) struct OnStack([MaybeUninit<u8>; STAGED_ON_STACK]);

/// Items that have been found to lie within their region.
#[derive(Clone, Copy, Debug)]
pub(super) struct Side<'a> {
    pub packer: &'a Packer,
    pub region: Region,
    pub count: usize,
    pub size: usize,
}

impl<'a> Side<'a> {
    #[inline]
    pub fn new(packer: &'a Packer, region: Region, count: usize) -> Result<Self> {
        Ok(Self { packer, region, count, size: packer.check(&packer.0.bytes, region, count)? })
    }

    /// Packs or unpacks the part of the stream that starts at `offset` and is as long as `packed`.
    #[inline(always)]
    pub fn transfer(&self, operation: Operation, offset: usize, packed: Packed) -> Result<usize> {
        self.packer.range(self.packer.native(), operation, self.region, self.count, offset, packed)
    }

    /// How much to stage at a time on the way to `to`: a multiple of the longer natural range.
    pub fn staged_bytes(&self, to: &Side) -> Result<usize> {
        if self.size <= STAGING_BYTES {
            return Ok(self.size);
        }
        let natural = self.packer.natural_range(self.count)?.max(to.packer.natural_range(to.count)?);
        Ok(STAGING_BYTES.next_multiple_of(natural))
    }

    /// Moves a stream that is not empty to one of the same size, at most `piece` bytes at a time.
    #[inline]
    pub fn relay(&self, to: &Side, piece: usize, last_first: bool) -> Result<()> {
        if self.size <= STAGED_ON_STACK {
            return self.relay_through(to, 0, &mut OnStack([MaybeUninit::uninit(); _]).0);
        }
        let (piece, mut staging) = (piece.min(self.size), Vec::new());
        staging.try_reserve_exact(piece).map_err(|_| Error::OutOfMemory { bytes: piece })?;
        let relay = |offset| self.relay_through(to, offset, &mut staging.spare_capacity_mut()[..piece]);
        let mut offsets = (0..self.size).step_by(piece);
        if last_first { offsets.rev().try_for_each(relay) } else { offsets.try_for_each(relay) }
    }

    #[inline(always)]
    fn relay_through(&self, to: &Side, offset: usize, staging: &mut [MaybeUninit<u8>]) -> Result<()> {
        let len = staging.len().min(self.size - offset);
        let staged = Packed::output(&mut staging[..len]);
        self.transfer(Operation::Pack, offset, staged)?;
        to.transfer(Operation::Unpack, offset, staged).map(drop)
    }
}
