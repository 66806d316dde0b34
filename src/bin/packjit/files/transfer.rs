//! Moves a message between a stream and a mapped file, a window at a time.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail};
use memmap2::{MmapOptions, MmapRaw};
use packjit::{Contents, Datatype, Packer};

use super::placement::Placement;
use super::{disk, warn};
use crate::report::{counted, progress};

/// The most packed bytes that are held at once.
pub const CHUNK: usize = 4 << 20;
/// The most bytes of a file that are mapped at once, if the layout passes through it only once.
const WINDOW: u64 = 64 << 20;
/// A step must be able to convert a whole element.
const LARGEST_ELEMENT: usize = 16;
/// If at least one byte in this many is selected, space is reserved for the gaps too, which saves finding them.
const DENSE: u64 = 8;

/// A message, and where it lies in the unpacked file.
pub struct Transfer {
    pub packer: Packer,
    pub count: usize,
    pub external32: bool,
    pub packed_size: usize,
    base: i64,
    /// The bytes of the file that the items span.
    span: Range<u64>,
}

impl Transfer {
    pub fn new(packer: Packer, count: usize, placement: &Placement) -> Result<Transfer> {
        let Placement { base, external32, .. } = *placement;
        let packed_size = placement.packed_size(&packer, count)?;
        let span = packer.datatype().span(count)?;
        let place = |displacement: i64| u64::try_from(i128::from(displacement) + i128::from(base)).ok();
        let Some((start, end)) = place(span.start).zip(place(span.end)) else {
            bail!(
                "the items start before the file does: --base must be at least {}",
                -i128::from(span.start)
            );
        };
        Ok(Transfer { packer, count, base, external32, span: start..end, packed_size })
    }

    /// Sees that the items lie within the unpacked file, which has `len` bytes.
    pub fn check_fits(&self, path: &Path, len: u64) -> Result<()> {
        let (doubt, needed) = (self.doubt_about_array(len), self.span.end);
        if needed > len {
            let (items, doubt) = (counted(self.count, "item"), doubt.map(|doubt| format!(": {doubt}")));
            bail!(
                "{path:?} has {len} bytes, but the type needs {needed} for {items}{}",
                doubt.unwrap_or_default()
            );
        }
        doubt.inspect(|doubt| warn(format_args!("{path:?} has {len} bytes, but {doubt}")));
        Ok(())
    }

    /// A part of an array can lie within a file although the element type is wrong, and then picks wrong bytes.
    fn doubt_about_array(&self, len: u64) -> Option<String> {
        let element = array_element(self.packer.datatype())?.extent();
        let whole = i128::from(self.packer.datatype().extent()) * self.count as i128;
        let there = i128::from(len) - i128::from(self.base);
        let elements =
            whole.checked_div(element.into()).filter(|&elements| elements > 0 && whole != there)?;
        let arrays = if self.count == 1 {
            "the whole array takes".to_owned()
        } else {
            format!("{} whole arrays take", self.count)
        };
        let after = if self.base == 0 { String::new() } else { format!(" after the base at {}", self.base) };
        let advice = match there > 0 && there % elements == 0 {
            true => format!(
                "Is the element type right? It has {element} bytes, and {} would match",
                there / elements
            ),
            false => "Are the element type, the sizes and --base right?".to_owned(),
        };
        Some(format!("{arrays} {whole}{after}. {advice}"))
    }

    /// Reserves space for each page of `file` that has a selected byte. The rest of a sparse file stays sparse.
    pub fn reserve(&self, file: &File) -> Result<()> {
        if (self.span.end - self.span.start) / DENSE <= self.packer.datatype().packed_size(self.count)? as u64
        {
            return Ok(disk::reserve(file, self.span.clone())?);
        }
        let (page, mut pages, mut latest) = (rustix::param::page_size() as u64, BTreeSet::new(), 0..0);
        for piece in self.packer.pieces(self.count, ..)? {
            let start = piece.offset.wrapping_add(self.base) as u64;
            let touched = start / page..(start + piece.len as u64).div_ceil(page);
            if touched != latest {
                pages.extend(touched.clone());
                latest = touched;
            }
        }
        let (pages, len) = (Vec::from_iter(pages), file.metadata()?.len());
        for touching in pages.chunk_by(|low, high| low + 1 == *high) {
            disk::reserve(file, touching[0] * page..len.min((touching[0] + touching.len() as u64) * page))?;
        }
        Ok(())
    }

    /// The length of a new file that holds the items with their padding.
    pub fn natural_len(&self) -> u64 {
        let datatype = self.packer.datatype();
        let padding = datatype.ub().saturating_sub(datatype.true_ub()).max(0) as u64;
        self.span.end.saturating_add(if self.count == 0 { 0 } else { padding })
    }

    /// The length of a start of `chunk` that lies within one window, and the bytes of the file that it spans.
    fn window(&self, mut chunk: Range<usize>) -> Result<(usize, Range<u64>)> {
        loop {
            let span = self.packer.piece_span(self.count, chunk.clone())?;
            let [start, end] = [span.start, span.end].map(|edge| edge.wrapping_add(self.base) as u64);
            if end - start <= WINDOW || chunk.len() / 2 < LARGEST_ELEMENT {
                return Ok((chunk.len(), start..end));
            }
            chunk.end -= chunk.len() / 2;
        }
    }

    /// Calls `step` with an offset in the packed stream, the most bytes to take from there, and the address
    /// of the base, while the part of `file` that those bytes select is mapped. It returns the bytes taken.
    pub fn stream(
        &self,
        activity: &'static str,
        chunk_len: usize,
        map: impl Fn(&MmapOptions) -> io::Result<MmapRaw>,
        mut step: impl FnMut(usize, usize, *mut u8) -> Result<usize>,
    ) -> Result<()> {
        let bar = progress(activity, self.packed_size, "{bytes}/{total_bytes}, {bytes_per_sec}, {eta}");
        let span_len = self.span.end - self.span.start;
        // Pieces are found by native offsets, which are external32's only if no element narrows.
        let can_slide =
            span_len > WINDOW && self.packer.datatype().packed_size(self.count)? == self.packed_size;
        let (mut offset, mut mapped_so_far) = (0, 0);
        while offset < self.packed_size {
            let chunk = offset..self.packed_size.min(offset + chunk_len);
            // A layout that keeps coming back, as a transpose does, would map each page many times.
            let (len, window) = match can_slide && mapped_so_far / 2 < span_len {
                true => self.window(chunk)?,
                false => (chunk.len(), self.span.clone()),
            };
            mapped_so_far = (window.end - window.start).saturating_add(mapped_so_far);
            let window_len = (window.end - window.start) as usize;
            let mapped = map(MmapOptions::new().offset(window.start).len(window_len))
                .with_context(|| format!("cannot map {window_len} bytes of the file"))?;
            let base =
                mapped.as_mut_ptr().wrapping_sub(window.start as usize).wrapping_offset(self.base as isize);
            offset += step(offset, len, base)?;
            bar.set_position(offset as u64);
        }
        Ok(())
    }
}

/// The element type of a subarray or darray.
fn array_element(datatype: &Datatype) -> Option<&Datatype> {
    match datatype.contents() {
        Contents::Subarray { child, .. } | Contents::Darray { child, .. } => Some(child),
        Contents::Dup { child } => array_element(child),
        _ => None,
    }
}
