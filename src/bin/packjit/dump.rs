//! `packjit dump`.

use std::io::Write;

use anyhow::Result;
use packjit::{Architecture, CpuLevel, Mode, Options, Reduction, Routine, Stage};
use strum::VariantArray;

use crate::arguments::{Processor, TypeArgument, one_of};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  packjit dump 'indexed([1,1,1], [0,3,6], double)'
  packjit dump --emit asm --target aarch64 'vector(1000, 1, 3, float)'
  packjit dump --emit clif --routine sum 'vector(1000, 4, 8, int)'")]
pub struct Dump {
    #[command(flatten)]
    datatype: TypeArgument,
    /// The stage to print
    #[arg(long, value_name = "STAGE", default_value = "loops", value_parser = one_of::<Stage>())]
    emit: Stage,
    /// pack, unpack, pack_range, unpack_range, copy, external32, or a reduction such as sum
    #[arg(long, default_value = "pack", value_parser = routine)]
    routine: Routine,
    /// The number of items that the code is for
    #[arg(long, value_name = "N", default_value_t = 1)]
    count: usize,
    /// x86_64 or aarch64, alone or in a target triple [default: this machine's]
    #[arg(long, value_name = "ARCHITECTURE", value_parser = architecture)]
    target: Option<Architecture>,
    #[command(flatten)]
    processor: Processor,
}

fn routine(name: &str) -> Result<Routine, String> {
    match name {
        "pack" | "unpack" => Ok(Routine::PackAndUnpack),
        "pack_range" => Ok(Routine::PackRange),
        "unpack_range" => Ok(Routine::UnpackRange),
        "copy" => Ok(Routine::Copy),
        "external32" => Ok(Routine::External32),
        _ => name.parse().map(Routine::Accumulate).map_err(|_| {
            let reductions: Vec<_> = Reduction::VARIANTS.iter().map(Reduction::to_string).collect();
            format!("use pack, unpack, pack_range, unpack_range, copy, external32, {}", reductions.join(", "))
        }),
    }
}

fn architecture(target: &str) -> Result<Architecture, &'static str> {
    let first = target.split_once('-').map_or(target, |(first, _)| first);
    target.parse().or(first.parse()).map_err(|_| "use x86_64 or aarch64")
}

impl Dump {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        let packer = self.datatype.read()?.commit_with(&Options::new().mode(Mode::Interpret))?;
        let target = self.target.or(Architecture::HOST).unwrap_or(Architecture::X86_64);
        let usual = if Some(target) == Architecture::HOST { packer.cpu_level() } else { CpuLevel::Avx2 };
        let text = packer.dump_message(
            self.emit,
            self.routine,
            self.count,
            target,
            self.processor.cpu.unwrap_or(usual),
        )?;
        Ok(out.write_all(text.as_bytes())?)
    }
}
