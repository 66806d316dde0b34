//! Memory to try a type on.

use anyhow::{Context, Result, ensure};
use indicatif::HumanBytes;
use memmap2::MmapMut;
use packjit::{Datatype, Destination, Packer, Source};

/// The memory that `count` items span, and a second buffer.
pub struct Buffers {
    pub memory: MmapMut,
    pub other: MmapMut,
    pub base: isize,
    pub count: usize,
}

impl Buffers {
    /// Two sets alike, with second buffers of `other_len` bytes.
    pub fn pair(datatype: &Datatype, count: usize, other_len: usize) -> Result<[Buffers; 2]> {
        let span = datatype.span(count)?;
        // Keep each byte where it would be in a cache line if the base were aligned.
        let start = span.start & !63;
        let len = span.end.abs_diff(start) as usize;
        let needed = (len as u64).saturating_add(other_len as u64).saturating_mul(2);
        // SAFETY: `sysconf` takes any name.
        let installed =
            unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        let shortage = || format!("there is no memory for {} of buffers", HumanBytes(needed));
        ensure!(needed < installed / 4 * 3, "{}: this machine has {}", shortage(), HumanBytes(installed));
        let map = |len| MmapMut::map_anon(len).with_context(shortage);
        let base = start.wrapping_neg() as isize;
        let one = || anyhow::Ok(Buffers { memory: map(len)?, other: map(other_len)?, base, count });
        Ok([one()?, one()?])
    }

    /// Fills both buffers with noise, the same on every call. No float in it is a NaN or above 2.
    pub fn scramble(&mut self) {
        let mut state = 0x9e37_79b9_7f4a_7c15_u64;
        for word in self.memory.chunks_mut(8).chain(self.other.chunks_mut(8)) {
            state = (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            word.copy_from_slice(&(state & 0xbfbf_bfbf_bfbf_bfbf).to_ne_bytes()[..word.len()]);
        }
    }

    #[inline]
    pub fn outwards(&mut self) -> (Source<'_>, &mut [u8]) {
        (Source::at(&self.memory[..], self.base), &mut self.other)
    }

    #[inline]
    pub fn inwards(&mut self) -> (&[u8], Destination<'_>) {
        (&self.other, Destination::at(&mut self.memory[..], self.base))
    }

    #[inline]
    pub fn pack(&mut self, packer: &Packer) -> packjit::Result<()> {
        let count = self.count;
        let (memory, packed) = self.outwards();
        packer.pack(memory, count, packed).map(drop)
    }

    #[inline]
    pub fn unpack(&mut self, packer: &Packer) -> packjit::Result<()> {
        let count = self.count;
        let (packed, memory) = self.inwards();
        packer.unpack(packed, memory, count).map(drop)
    }
}
