//! `packjit pack` and `packjit unpack`.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use atomic_write_file::AtomicWriteFile;
use indicatif::ProgressBar;
use memmap2::{MmapOptions, MmapRaw};
use packjit::{Destination, Packer, Source};

use crate::arguments::Message;
use crate::report::{counted, progress};

/// The most packed bytes that are held at once.
const CHUNK: usize = 4 << 20;
/// The most bytes of a file that are mapped at once, if the layout passes through it only once.
const WINDOW: u64 = 64 << 20;
/// A step must be able to convert a whole element.
const LARGEST_ELEMENT: usize = 16;

#[derive(clap::Args)]
struct Layout {
    #[command(flatten)]
    message: Message,
    /// Where in the unpacked file displacement 0 is: to skip a header, or for a type that reaches below 0
    #[arg(long, value_name = "BYTES", default_value_t = 0, allow_negative_numbers = true)]
    base: i64,
    /// Use MPI's portable format for the packed bytes
    #[arg(long)]
    external32: bool,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  packjit pack 'subarray([66,66,66], [64,64,1], [1,1,1], c, double)' grid.bin face.bin
  packjit pack --external32 --count 1000 @particle.type particles.bin - | gzip > particles.gz")]
pub struct Pack {
    #[command(flatten)]
    layout: Layout,
    /// The file that the type describes
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where the packed bytes go, or - for standard output. On failure, a file is left as it was
    #[arg(value_name = "OUT")]
    output: PathBuf,
}

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  packjit unpack 'subarray([66,66,66], [64,64,1], [1,1,65], c, double)' face.bin grid.bin
  gunzip < particles.gz | packjit unpack --external32 --count 1000 @particle.type - particles.bin")]
pub struct Unpack {
    #[command(flatten)]
    layout: Layout,
    /// The packed bytes, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to fill in. On failure it is left as it was. If it is missing, it is made with zeros in the gaps
    #[arg(value_name = "OUT")]
    output: PathBuf,
}

/// A message, and where it lies in the unpacked file.
struct Transfer {
    packer: Packer,
    count: usize,
    base: i64,
    external32: bool,
    /// The bytes of the file that the items span.
    span: Range<u64>,
    packed_size: usize,
}

impl Transfer {
    fn new(layout: &Layout) -> Result<Transfer> {
        let Layout { message: Message { ref datatype, count }, base, external32 } = *layout;
        let packer = datatype.read()?.commit()?;
        let packed_size =
            if external32 { packer.external_size(count) } else { packer.datatype().packed_size(count) }?;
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

    fn check_fits(&self, file: &File, path: &Path) -> Result<u64> {
        let (len, needed) = (file.metadata()?.len(), self.span.end);
        ensure!(
            needed <= len,
            "{path:?} has {len} bytes, but the type needs {needed} for {}",
            counted(self.count, "item")
        );
        Ok(len)
    }

    /// The length of a new file that holds the items with their padding.
    fn natural_len(&self) -> u64 {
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
    fn stream(
        &self,
        map: impl Fn(&MmapOptions) -> io::Result<MmapRaw>,
        bar: &ProgressBar,
        mut step: impl FnMut(usize, usize, *mut u8) -> Result<usize>,
    ) -> Result<()> {
        let span_len = self.span.end - self.span.start;
        // Pieces are found by native offsets, which are external32's only if no element narrows.
        let can_slide =
            span_len > WINDOW && self.packer.datatype().packed_size(self.count)? == self.packed_size;
        let (mut offset, mut mapped_so_far) = (0, 0);
        while offset < self.packed_size {
            let chunk = offset..self.packed_size.min(offset + CHUNK);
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

fn byte_progress(activity: &'static str, len: usize) -> ProgressBar {
    progress(activity, len, "{bytes}/{total_bytes}, {bytes_per_sec}, {eta}")
}

/// Opens a file that will be mapped.
fn open_regular(path: &Path) -> Result<File> {
    let cannot = || format!("cannot read {path:?}");
    ensure!(fs::metadata(path).with_context(cannot)?.is_file(), "{path:?} must be a regular file");
    File::open(path).with_context(cannot)
}

/// A new file that takes the place of `path` only once it is committed.
fn replacement(path: &Path) -> Result<AtomicWriteFile> {
    let open = || {
        let mut target = path.to_owned();
        if path.exists() {
            // A rename would ignore the file's permissions, and replace a link instead of its target.
            File::options().write(true).open(path)?;
            target = fs::canonicalize(path)?;
        }
        AtomicWriteFile::options().read(true).open(target)
    };
    open().with_context(|| format!("cannot write {path:?}"))
}

impl Pack {
    pub fn run(self) -> Result<()> {
        let transfer = Transfer::new(&self.layout)?;
        let input = open_regular(&self.input)?;
        transfer.check_fits(&input, &self.input)?;
        let cannot_write = || format!("cannot write {:?}", self.output);
        if self.output == Path::new("-") || self.output == Path::new("/dev/stdout") {
            self.write(&transfer, &input, &mut io::stdout().lock())
        } else if fs::metadata(&self.output).is_ok_and(|existing| !existing.is_file()) {
            self.write(&transfer, &input, &mut File::create(&self.output).with_context(cannot_write)?)
        } else {
            let mut output = replacement(&self.output)?;
            self.write(&transfer, &input, &mut output)?;
            output.commit().with_context(cannot_write)
        }
    }

    fn write(&self, transfer: &Transfer, input: &File, output: &mut dyn Write) -> Result<()> {
        let Transfer { ref packer, count, external32, packed_size, .. } = *transfer;
        let mut chunk = vec![0; CHUNK.min(packed_size)];
        let bar = byte_progress("packing", packed_size);
        transfer.stream(
            |window| window.map_raw_read_only(input),
            &bar,
            |offset, len, base| {
                // SAFETY: `stream` has mapped all that this range selects, and `check_fits` found it in the file.
                let source = unsafe { Source::from_raw(base) };
                let filled = match external32 {
                    true => packer.pack_external_range(source, count, offset, &mut chunk[..len])?,
                    false => packer.pack_range(source, count, offset, &mut chunk[..len]).map(|()| len)?,
                };
                let written = output.write_all(&chunk[..filled]).and_then(|()| output.flush());
                written.map(|()| filled).with_context(|| format!("cannot write {:?}", self.output))
            },
        )
    }
}

impl Unpack {
    pub fn run(self) -> Result<()> {
        let transfer = Transfer::new(&self.layout)?;
        let mut input: Box<dyn Read> = match self.input.to_str() {
            Some("-") => Box::new(io::stdin()),
            _ => {
                let file =
                    File::open(&self.input).with_context(|| format!("cannot read {:?}", self.input))?;
                let metadata = file.metadata()?;
                if metadata.is_file() {
                    self.check_length(&transfer, metadata.len() as usize)?;
                }
                Box::new(file)
            }
        };
        ensure!(self.output != Path::new("-"), "OUT must be a file, since its gaps are kept");
        let existing = self.output.exists().then(|| open_regular(&self.output)).transpose()?;
        let len = existing
            .as_ref()
            .map_or(Ok(transfer.natural_len()), |file| transfer.check_fits(file, &self.output))?;
        let cannot_write = || format!("cannot write {:?}", self.output);
        let output = replacement(&self.output)?;
        output.set_len(len).with_context(cannot_write)?;
        if let Some(existing) = existing {
            copy_sparsely(existing, &output, len).with_context(cannot_write)?;
        }
        self.fill(&transfer, &mut input, &output)?;
        output.commit().with_context(cannot_write)
    }

    fn check_length(&self, transfer: &Transfer, len: usize) -> Result<()> {
        let (needed, items) = (transfer.packed_size, counted(transfer.count, "item"));
        let advice = match needed.checked_div(transfer.count) {
            Some(item) if item > 0 && len.is_multiple_of(item) => {
                format!(": did you mean --count {}?", len / item)
            }
            _ => String::new(),
        };
        ensure!(
            len == needed,
            "{:?} has {len} bytes, but the type packs into {needed} for {items}{advice}",
            self.input
        );
        Ok(())
    }

    fn fill(&self, transfer: &Transfer, input: &mut dyn Read, output: &File) -> Result<()> {
        let Transfer { ref packer, count, external32, packed_size, .. } = *transfer;
        let cannot_read = || format!("cannot read {:?}", self.input);
        // It starts with what the last step left: part of an element.
        let mut chunk = Vec::with_capacity(CHUNK.min(packed_size));
        let bar = byte_progress("unpacking", packed_size);
        transfer.stream(
            |window| window.map_raw(output),
            &bar,
            |offset, len, base| {
                input
                    .take(len.saturating_sub(chunk.len()) as u64)
                    .read_to_end(&mut chunk)
                    .with_context(cannot_read)?;
                if chunk.len() < len {
                    self.check_length(transfer, offset + chunk.len())?;
                }
                // SAFETY: `stream` has mapped all that this range selects, of a file that only we have open.
                let destination = unsafe { Destination::from_raw(base) };
                let used = match external32 {
                    true => packer.unpack_external_range(&chunk[..len], offset, destination, count)?,
                    false => packer.unpack_range(&chunk[..len], offset, destination, count).map(|()| len)?,
                };
                chunk.drain(..used);
                Ok(used)
            },
        )?;
        let more = input.read(&mut [0]).with_context(cannot_read)?;
        ensure!(more == 0, "{:?} has more than the {packed_size} bytes that the type packs into", self.input);
        Ok(())
    }
}

/// Copies into a file of zeros, leaving holes where the original may have them.
fn copy_sparsely(from: File, to: &File, len: u64) -> io::Result<()> {
    static ZEROS: [u8; 1 << 16] = [0; _];
    let bar = byte_progress("copying the gaps", len as usize);
    let (mut from, mut offset) = (BufReader::with_capacity(ZEROS.len(), bar.wrap_read(from)), 0);
    while let chunk @ [_, ..] = from.fill_buf()? {
        let len = chunk.len();
        if chunk != &ZEROS[..len] {
            to.write_all_at(chunk, offset)?;
        }
        from.consume(len);
        offset += len as u64;
    }
    Ok(())
}
