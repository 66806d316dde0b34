//! `packjit unpack`, which writes the selected bytes in place and no others.
//!
//! Nothing can be undone once a byte has changed. So first the message is read to its end, its length
//! and its values are checked, and the space is reserved.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use memmap2::{MmapOptions, MmapRaw};
use packjit::{Contents, Datatype, Destination, Float, Scalar};

use super::placement::Placement;
use super::transfer::{CHUNK, Transfer};
use super::{disk, is_same_file, link_target, open_unpacked};
use crate::arguments::Count;
use crate::report::counted;

/// A rehearsal may touch a page of memory for each element, so it takes little at a time.
const REHEARSED_CHUNK: usize = 256 << 10;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  packjit unpack 'subarray([66,66,66], [64,64,1], [1,1,65], c, double)' face.bin grid.bin
  gunzip < particles.gz | packjit unpack --external32 --count all @particle.type - particles.bin")]
pub struct Unpack {
    #[command(flatten)]
    placement: Placement,
    /// The packed bytes, or - for standard input
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// The file to fill in, of which only the selected bytes are written. If it is missing, it is made with zeros in the gaps
    #[arg(value_name = "OUT")]
    output: PathBuf,
}

trait Rereadable: Read + Seek {}

impl<T: Read + Seek> Rereadable for T {}

/// The whole message, which is `len` of the `bytes` from `start` on.
struct Packed {
    bytes: Box<dyn Rereadable>,
    start: u64,
    len: usize,
}

impl Unpack {
    pub fn run(self) -> Result<()> {
        disk::turn_signals_into_errors();
        let packer = self.placement.commit()?;
        let transfer_of = |count| Transfer::new(packer.clone(), count, &self.placement);
        let item_size = self.placement.packed_size(&packer, 1)?;
        let stated = match self.placement.count {
            Count::Exactly(count) => Some(transfer_of(count)?),
            Count::All => None,
        };
        // What is wrong with OUT is said before a pipe is used up.
        let is_missing = self.output != Path::new("-") && matches!(self.output.try_exists(), Ok(false));
        let existing = (!is_missing).then(|| open_unpacked(&self.output, "OUT", true)).transpose()?;

        let mut packed = self.read_input(stated.as_ref().map(|transfer| transfer.packed_size))?;
        let transfer = stated.map_or_else(|| transfer_of(self.count_all(packed.len, item_size)?), Ok)?;
        self.check_length(&transfer, packed.len, item_size)?;
        if transfer.external32 && has_x87_floats(packer.datatype(), &mut HashSet::new()) {
            let scratch =
                |window: &MmapOptions| window.clone().no_reserve_swap().map_anon().map(MmapRaw::from);
            self.fill(&transfer, &mut packed, "checking", REHEARSED_CHUNK, scratch)?;
        }

        let cannot_write = || format!("cannot write {:?}", self.output);
        let output = match existing {
            Some(output) => output,
            None => {
                self.create_output(&transfer).with_context(cannot_write)?;
                open_unpacked(&self.output, "OUT", true)?
            }
        };
        transfer.check_fits(&self.output, output.metadata()?.len())?;
        transfer.reserve(&output).with_context(cannot_write)?;
        self.fill(&transfer, &mut packed, "unpacking", CHUNK, |window| window.map_raw(&output))?;
        output.sync_data().with_context(cannot_write)
    }

    /// Takes in a stream whole, unless it is longer than `expected`. A regular file is left where it is.
    fn read_input(&self, expected: Option<usize>) -> Result<Packed> {
        let cannot_read = || format!("cannot read {:?}", self.input);
        let opened = match self.input.to_str() {
            Some("-") => io::stdin().as_fd().try_clone_to_owned().map(File::from),
            _ => File::open(&self.input),
        };
        let mut file = opened.with_context(cannot_read)?;
        let metadata = file.metadata()?;
        ensure!(!metadata.is_dir(), "{:?} is a folder", self.input);
        // A file that is also OUT would change while it is read.
        let is_output = fs::metadata(&self.output).is_ok_and(|output| is_same_file(&output, &metadata));
        if metadata.is_file() && !is_output {
            let start = file.stream_position()?;
            return Ok(Packed {
                bytes: Box::new(file),
                start,
                len: metadata.len().saturating_sub(start) as usize,
            });
        }
        let (mut spool, most) = (disk::spool(), expected.map_or(u64::MAX, |len| len as u64));
        let len = io::copy(&mut file.take(most.saturating_add(1)), &mut spool).with_context(|| {
            format!("cannot take in the stream {:?} ({})", self.input, disk::SPOOL_ADVICE)
        })?;
        ensure!(len <= most, "{:?} has more than the {most} bytes that the type packs into", self.input);
        Ok(Packed { bytes: Box::new(spool), start: 0, len: len as usize })
    }

    fn count_all(&self, len: usize, item_size: usize) -> Result<usize> {
        ensure!(item_size > 0, "--count all needs a type that has data");
        ensure!(
            len.is_multiple_of(item_size),
            "{:?} has {len} bytes, which is not a whole number of items of {item_size} bytes",
            self.input
        );
        Ok(len / item_size)
    }

    fn check_length(&self, transfer: &Transfer, len: usize, item_size: usize) -> Result<()> {
        let (needed, items) = (transfer.packed_size, counted(transfer.count, "item"));
        let advice = self.count_all(len, item_size).map(|count| format!(": did you mean --count {count}?"));
        ensure!(
            len == needed,
            "{:?} has {len} bytes, but the type packs into {needed} for {items}{}",
            self.input,
            advice.unwrap_or_default()
        );
        Ok(())
    }

    /// Makes OUT appear at its full length or not at all. If another unpack has just made it, that stands.
    fn create_output(&self, transfer: &Transfer) -> Result<()> {
        let target = link_target(&self.output)?;
        let new = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(target.parent().unwrap_or(&target))?;
        new.as_file().set_len(transfer.natural_len())?;
        transfer.reserve(new.as_file())?;
        match new.persist_noclobber(target) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error.into()),
            _ => Ok(()),
        }
    }

    /// Unpacks the whole message into what `map` gives for each window of OUT.
    fn fill(
        &self,
        transfer: &Transfer,
        packed: &mut Packed,
        activity: &'static str,
        chunk_len: usize,
        map: impl Fn(&MmapOptions) -> io::Result<MmapRaw>,
    ) -> Result<()> {
        let Transfer { ref packer, count, external32, packed_size, .. } = *transfer;
        let mut chunk = vec![0; chunk_len.min(packed_size)];
        transfer.stream(activity, chunk_len, map, |offset, len, base| {
            let chunk = &mut chunk[..len];
            (packed.bytes.seek(SeekFrom::Start(packed.start + offset as u64)))
                .and_then(|_| packed.bytes.read_exact(chunk))
                .with_context(|| format!("cannot read {:?}", self.input))?;
            // SAFETY: `stream` has mapped all that this range selects, and we hold no reference into it.
            let destination = unsafe { Destination::from_raw(base) };
            Ok(match external32 {
                true => packer.unpack_external_range(chunk, offset, destination, count)?,
                false => packer.unpack_range(chunk, offset, destination, count).map(|()| len)?,
            })
        })
    }
}

/// They are the only elements that cannot hold every value of external32. `seen` keeps shared children linear.
fn has_x87_floats(datatype: &Datatype, seen: &mut HashSet<*const Datatype>) -> bool {
    if let Contents::Predefined(predefined) = datatype.contents() {
        let basic = predefined.members().map_or(predefined, |[(_, value), _]| value);
        return matches!(basic.scalar(), Some(Scalar::Real(Float::X87) | Scalar::Complex(Float::X87)));
    }
    let children = datatype.children();
    seen.insert(children.as_ptr()) && children.iter().any(|child| has_x87_floats(child, seen))
}
