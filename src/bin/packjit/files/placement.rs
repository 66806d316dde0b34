//! The arguments that say which bytes of the unpacked file are meant.

use std::path::Path;

use anyhow::{Result, ensure};
use packjit::{Datatype, Packer};

use super::warn;
use crate::arguments::{Count, TypeArgument, integer};
use crate::report::counted;

#[derive(clap::Args)]
pub struct Placement {
    #[command(flatten)]
    datatype: TypeArgument,
    /// How many items of the type, each one extent after the last, or `all` for as many as IN holds
    #[arg(short = 'n', long, default_value = "1", allow_negative_numbers = true)]
    pub count: Count,
    /// Where in the unpacked file displacement 0 is, such as 512 or 0x200: to skip a header, or for a type that reaches below 0
    #[arg(long, value_name = "BYTES", default_value_t = 0, allow_hyphen_values = true, value_parser = integer)]
    pub base: i64,
    /// Use MPI's portable format for the packed bytes
    #[arg(long)]
    pub external32: bool,
}

impl Placement {
    pub fn commit(&self) -> Result<Packer> {
        Ok(self.datatype.read()?.commit()?)
    }

    pub fn packed_size(&self, packer: &Packer, count: usize) -> Result<usize> {
        Ok(if self.external32 { packer.external_size(count) } else { packer.datatype().packed_size(count) }?)
    }

    /// The count, where `all` means as many items as lie within the unpacked file, which has `len` bytes.
    pub fn count_in_unpacked(&self, datatype: &Datatype, path: &Path, len: u64) -> Result<usize> {
        if let Count::Exactly(count) = self.count {
            return Ok(count);
        }
        ensure!(
            datatype.size() > 0 && datatype.extent() != 0,
            "--count all needs a type that has data and an extent"
        );
        let [len, base, extent] = [len as i64, self.base, datatype.extent()].map(i128::from);
        let (below, above) =
            (base + i128::from(datatype.true_lb()), len - base - i128::from(datatype.true_ub()));
        if below < 0 || above < 0 {
            // Nothing is there, or else the checks on one item say why it does not fit.
            return Ok(usize::from(len != base));
        }
        let count = if extent > 0 { above / extent } else { below / -extent } + 1;
        let end = base + (count - 1) * extent + i128::from(datatype.ub().max(datatype.true_ub()));
        if extent > 0 && end < len {
            let (items, rest) = (counted(count as usize, "item"), counted((len - end) as usize, "byte"));
            warn(format_args!(
                "{path:?} holds {items} and then {rest}, too few for another, which are left out"
            ));
        }
        Ok(count as usize)
    }
}
