//! `packjit pack`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use packjit::Source;

use super::placement::Placement;
use super::replace::replace_contents;
use super::transfer::{CHUNK, Transfer};
use super::{disk, is_same_file, open_unpacked};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  packjit pack 'subarray([66,66,66], [64,64,1], [1,1,1], c, double)' grid.bin face.bin
  packjit pack --external32 --count all @particle.type particles.bin - | gzip > particles.gz")]
pub struct Pack {
    #[command(flatten)]
    placement: Placement,
    /// The file that the type describes
    #[arg(value_name = "IN")]
    input: PathBuf,
    /// Where the packed bytes go, or - for standard output. On failure, a file is left as it was
    #[arg(value_name = "OUT")]
    output: PathBuf,
}

impl Pack {
    pub fn run(self) -> Result<()> {
        disk::turn_signals_into_errors();
        let packer = self.placement.commit()?;
        let input = open_unpacked(&self.input, "IN", false)?;
        let metadata = input.metadata()?;
        let count = self.placement.count_in_unpacked(packer.datatype(), &self.input, metadata.len())?;
        let transfer = Transfer::new(packer, count, &self.placement)?;
        transfer.check_fits(&self.input, metadata.len())?;

        let is_stdout = self.output == Path::new("-") || self.output == Path::new("/dev/stdout");
        let existing = match is_stdout {
            true => File::from(io::stdout().as_fd().try_clone_to_owned()?).metadata().ok(),
            false => fs::metadata(&self.output).ok(),
        };
        ensure!(
            !existing.as_ref().is_some_and(|output| is_same_file(output, &metadata)),
            "IN and OUT are the same file, {:?}: packing would destroy what the type leaves out",
            self.input
        );
        let write = |output: &mut dyn Write| self.write(&transfer, &input, output);
        if is_stdout {
            write(&mut io::stdout().lock())
        } else if existing.is_some_and(|output| !output.is_file()) {
            write(&mut File::create(&self.output).with_context(|| self.cannot_write())?)
        } else {
            replace_contents(&self.output, write)
        }
    }

    fn write(&self, transfer: &Transfer, input: &File, output: &mut dyn Write) -> Result<()> {
        let Transfer { ref packer, count, external32, packed_size, .. } = *transfer;
        let mut chunk = vec![0; CHUNK.min(packed_size)];
        transfer.stream(
            "packing",
            CHUNK,
            |window| window.map_raw_read_only(input),
            |offset, len, base| {
                // SAFETY: `stream` has mapped all that this range selects, and `check_fits` found it in the file.
                let source = unsafe { Source::from_raw(base) };
                let filled = match external32 {
                    true => packer.pack_external_range(source, count, offset, &mut chunk[..len])?,
                    false => packer.pack_range(source, count, offset, &mut chunk[..len]).map(|()| len)?,
                };
                let written = output.write_all(&chunk[..filled]).and_then(|()| output.flush());
                written.map(|()| filled).with_context(|| self.cannot_write())
            },
        )
    }

    fn cannot_write(&self) -> String {
        format!("cannot write {:?}", self.output)
    }
}
