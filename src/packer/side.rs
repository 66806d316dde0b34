//! Items in a buffer, as one end of a transfer that may take many calls.

use std::mem::MaybeUninit;

use packjit_jit::Operation;

use super::{Packed, Packer, Region};
use crate::{Error, Result};

/// Half of a small L2 cache, so that what is staged is still there when it is unpacked.
pub(super) const STAGING_BYTES: usize = 128 << 10;
/// Small enough to need no stack probe.
const STAGED_ON_STACK: usize = 2 << 10;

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
    #[inline]
    pub fn transfer(self, operation: Operation, offset: usize, packed: Packed) -> Result<usize> {
        let Self { packer, region, count, size } = self;
        if offset == 0 && packed.len == size {
            packer.whole(packer.native(), operation, region, count, packed)
        } else {
            packer.range(packer.native(), operation, region, count, offset, packed)
        }
    }

    /// Moves a stream that is not empty to one of the same size, at most `piece` bytes at a time.
    pub fn relay(self, to: Side, piece: usize, last_first: bool) -> Result<()> {
        let piece = piece.min(self.size);
        let (mut stack, mut heap) = ([MaybeUninit::uninit(); STAGED_ON_STACK], Vec::<u8>::new());
        let staging = if piece <= STAGED_ON_STACK {
            &mut stack
        } else {
            heap.try_reserve_exact(piece).map_err(|_| Error::OutOfMemory { bytes: piece })?;
            heap.spare_capacity_mut()
        };
        let relay = |offset: usize| {
            let staged = Packed::output(&mut staging[..piece.min(self.size - offset)]);
            self.transfer(Operation::Pack, offset, staged)?;
            to.transfer(Operation::Unpack, offset, staged).map(drop)
        };
        let mut offsets = (0..self.size).step_by(piece);
        if last_first { offsets.rev().try_for_each(relay) } else { offsets.try_for_each(relay) }
    }
}
