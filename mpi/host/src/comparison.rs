//! Checks that packjit moves the same bytes as the host.
//!
//! MPIs have bugs, and a rank without packjit follows them. No list of those bugs can be complete, so a
//! type is tried instead, on data that is made up here.

use std::ffi::c_void;
use std::time::Instant;

use memmap2::{Advice, MmapMut, MmapOptions};
use packjit::{Datatype, Destination, Packer, Source};
use packjit_jit::guest::OutOfMemory;

use crate::{Error, Handle, Host, Result};

const PAGE_BYTES: usize = 4096;
/// A comparison holds two copies of the packed bytes.
const MAX_PACKED_BYTES: usize = 256 << 20;
/// Small items are compared in about this many bytes.
const SAMPLE_BYTES: usize = 2048;
/// Timing repeats the work until about this many bytes have moved.
const TIMED_BYTES: usize = 256 << 10;
/// Past this many blocks every host is slow enough for packjit to gain, and timing would take long.
const MAX_TIMED_BLOCKS: usize = 1 << 17;
/// The most room that is left on each side for a host that strays.
const MAX_MARGIN_BYTES: usize = 64 << 20;
/// A tile is an odd multiple of this, which is a whole number of pages on any CPU.
const TILE_UNIT: usize = 64 << 10;
const MIN_TILE_UNITS: usize = 13;
const MAX_TILES: usize = 2048;

/// A comparison of one type's bytes, in a few items that stand for many.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    datatype: &'a Datatype,
    /// How many items are compared.
    pub count: usize,
}

impl<'a> Comparison<'a> {
    /// The one that stands for `count` items. A host can be right about one item and wrong about several.
    pub fn new(datatype: &'a Datatype, count: usize) -> Comparison<'a> {
        let several =
            (SAMPLE_BYTES / datatype.size().max(1)).max(2) | usize::from(datatype.size() <= TILE_UNIT);
        Comparison { datatype, count: if count == 1 { 1 } else { several } }
    }

    /// At most how many pages it touches, which is most of what it costs on sparse data.
    pub fn pages(self) -> usize {
        let Comparison { datatype, count } = self;
        let span = datatype.span(count).map_or(usize::MAX, |span| span.end.abs_diff(span.start) as usize);
        (datatype.block_count() + datatype.size() / PAGE_BYTES)
            .saturating_mul(count)
            .min(span / PAGE_BYTES + 1)
    }

    /// Packs and unpacks with `packer`, and with the host's own code. Gives the picoseconds that `packer`
    /// saves on an item, unless that is not worth timing.
    ///
    /// # Errors
    /// [`Error::Disagrees`] if the bytes differ, [`Error::TooLarge`], and a lack of memory.
    ///
    /// # Safety
    /// `handle` is the committed type that the datatype was read from, and `packer` is that datatype's.
    pub unsafe fn run(self, host: &Host, handle: Handle, packer: &Packer) -> Result<Option<u64>> {
        let (count, bytes) = (self.count, self.datatype.packed_size(self.count)?);
        if bytes > MAX_PACKED_BYTES {
            return Err(Error::TooLarge(bytes as i64));
        }
        let [mut expected, mut got] = [packed_buffer(bytes)?, packed_buffer(bytes)?];
        let array = Array::new(self)?;
        // SAFETY: the array holds all that the type selects.
        let (source, destination) =
            unsafe { (Source::from_raw(array.base), || Destination::from_raw(array.base)) };
        for (index, word) in (1u64..).zip(expected.chunks_mut(8)) {
            let mixed = index.wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
            // No byte is zero, so that each one that is skipped shows.
            word.copy_from_slice(
                &((mixed ^ mixed >> 32) | 0x0101_0101_0101_0101).to_le_bytes()[..word.len()],
            );
        }
        if array.is_tiled {
            // The kernel maps many pages of a tile for each read that faults, but only one for a write.
            packer.pack(source, count, &mut got)?;
        }
        // Where two elements share a byte only one value stays, so what the array holds is read back.
        packer.unpack(&expected, destination(), count)?;
        packer.pack(source, count, &mut expected)?;
        // SAFETY: the caller vouches for the type, and the array has room for it.
        unsafe { host.pack(array.base, count, handle, &mut got) }?;
        let packs_alike = *got == *expected;

        got.fill(0);
        packer.unpack(&got, destination(), count)?;
        // SAFETY: as above.
        unsafe { host.unpack(&expected, array.base, count, handle) }?;
        packer.pack(source, count, &mut got)?;
        if !packs_alike || *got != *expected {
            return Err(Error::Disagrees);
        }

        let samples = (TIMED_BYTES / bytes.max(1)).clamp(1, 6);
        let saving = || {
            let ours = time(samples, || {
                _ = (packer.pack(source, count, &mut got), packer.unpack(&got, destination(), count))
            });
            // SAFETY: as above.
            let hosts = time(samples, || unsafe {
                _ = (
                    host.pack(array.base, count, handle, &mut got),
                    host.unpack(&got, array.base, count, handle),
                );
            });
            hosts.saturating_sub(ours) / 2 / count as u64
        };
        Ok((packer.datatype().block_count() * count <= MAX_TIMED_BLOCKS).then(saving))
    }
}

/// The picoseconds that `work` takes at best.
fn time(samples: usize, mut work: impl FnMut()) -> u64 {
    let sample = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_nanos() as u64 * 1000
    };
    (0..samples).map(sample).min().unwrap_or(0)
}

fn packed_buffer(bytes: usize) -> Result<MmapMut> {
    let buffer = MmapMut::map_anon(bytes).map_err(|_| OutOfMemory { bytes })?;
    _ = buffer.advise(Advice::HugePage);
    Ok(buffer)
}

/// Zeroed memory with room for some items, which takes little RAM however far apart their bytes lie.
///
/// One face of a large grid has a byte in every page of it. So a large array is a single *tile* of memory,
/// mapped again and again. Only a host that strays by a whole number of tiles would go unnoticed.
struct Array {
    _addresses: MmapMut,
    base: *mut c_void,
    is_tiled: bool,
}

impl Array {
    fn new(comparison @ Comparison { datatype, count }: Comparison) -> Result<Array> {
        let span = datatype.span(count)?;
        let len = span.end.abs_diff(span.start) as usize;
        let margin = len.max(datatype.extent().unsigned_abs() as usize).min(MAX_MARGIN_BYTES);
        let margin = margin.next_multiple_of(TILE_UNIT);
        let tile = ((len / TILE_UNIT / MAX_TILES).max(MIN_TILE_UNITS) | 1) * TILE_UNIT;
        let addresses =
            MmapOptions::new().len(len.saturating_add(2 * margin + tile)).no_reserve_swap().map_anon();
        let mut addresses = addresses.map_err(|_| Error::TooLarge(len as i64))?;
        _ = addresses.advise(Advice::NoHugePage);
        let is_tiled = comparison.pages() > 2 * tile / PAGE_BYTES;
        if is_tiled {
            lay_tiles(&mut addresses[margin..][..len.next_multiple_of(tile)], tile)
                .ok_or(OutOfMemory { bytes: len })?;
        }
        let base =
            addresses[margin..].as_mut_ptr().wrapping_offset(span.start.wrapping_neg() as isize).cast();
        Ok(Array { _addresses: addresses, base, is_tiled })
    }
}

/// Makes every `tile` bytes of a mapping the same memory.
fn lay_tiles(mapping: &mut [u8], tile: usize) -> Option<()> {
    let mut places = mapping.chunks_exact_mut(tile).map(|place| place.as_mut_ptr().cast::<c_void>());
    let (first, flags) = (places.next()?, libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_POPULATE);
    // SAFETY: only parts of our own mapping are replaced. With an old length of 0, `mremap` maps shared pages
    // a second time. It is called directly, since some MPIs replace it with one that drops the last argument.
    unsafe {
        let is_mapped =
            libc::mmap(first, tile, libc::PROT_READ | libc::PROT_WRITE, flags | libc::MAP_FIXED, -1, 0)
                == first;
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        (is_mapped
            && places.all(|place| libc::syscall(libc::SYS_mremap, first, 0usize, tile, flags, place) != -1))
        .then_some(())
    }
}
