//! `packjit verify`.

use std::io::Write;

use anyhow::{Result, ensure};
use packjit::{CpuLevel, Datatype, Destination, Error, Mode, Options, Packer, Reduction, Routine};
use strum::VariantArray;

use crate::arguments::{Message, Processor};
use crate::buffers::Buffers;
use crate::report::{field, progress};

/// Up to this many elements, calls are also checked against the type as it was written, which takes some
/// 30 bytes for each.
const MOST_ELEMENTS_AS_WRITTEN: usize = 1 << 22;

#[derive(clap::Args)]
#[command(after_help = "\
Runs every operation that the type has on random bytes, at each level of this processor, and compares
all of the memory afterwards, gaps included. Exits with status 1 if the engines differ.

Example:
  packjit verify --count 100 'struct([1,3], [0,8], [int,double])'")]
pub struct Verify {
    #[command(flatten)]
    message: Message,
    #[command(flatten)]
    processor: Processor,
}

#[derive(Debug, thiserror::Error)]
#[error("compiled code and the interpreter differ: {0}")]
pub struct Difference(String);

/// An operation that both engines carry out.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Check {
    Pack,
    Unpack,
    PackRange,
    UnpackRange,
    Copy,
    External32,
    #[strum(to_string = "{0}")]
    Accumulate(Reduction),
}

impl Check {
    fn routine(self) -> Routine {
        match self {
            Check::Pack | Check::Unpack => Routine::PackAndUnpack,
            Check::PackRange => Routine::PackRange,
            Check::UnpackRange => Routine::UnpackRange,
            Check::Copy => Routine::Copy,
            Check::External32 => Routine::External32,
            Check::Accumulate(reduction) => Routine::Accumulate(reduction),
        }
    }

    fn carry_out(self, packer: &Packer, buffers: &mut Buffers) -> packjit::Result<()> {
        let (base, count) = (buffers.base, buffers.count);
        let size = packer.datatype().packed_size(count)?;
        // An odd length cuts elements and blocks at many different places.
        let piece = (size / 7) | 1;
        let mut ranges = (0..size).step_by(piece).map(|start| start..size.min(start + piece));
        match self {
            Check::Pack => buffers.pack(packer),
            Check::Unpack => buffers.unpack(packer),
            Check::PackRange => {
                let (memory, packed) = buffers.outwards();
                ranges.try_for_each(|range| packer.pack_range(memory, count, range.start, &mut packed[range]))
            }
            Check::UnpackRange => {
                let (packed, mut memory) = buffers.inwards();
                ranges.try_for_each(|range| {
                    packer.unpack_range(&packed[range.clone()], range.start, &mut memory, count)
                })
            }
            Check::Copy => {
                let (memory, other) = buffers.outwards();
                packer.copy(memory, Destination::at(other, base), count)
            }
            // Unpacking first leaves values that fit.
            Check::External32 => {
                let (packed, memory) = buffers.inwards();
                packer.unpack_external(packed, memory, count)?;
                buffers.other.fill(0);
                let (memory, packed) = buffers.outwards();
                packer.pack_external(memory, count, packed).map(drop)
            }
            Check::Accumulate(reduction) => {
                let (packed, memory) = buffers.inwards();
                packer.accumulate(packed, memory, count, reduction).map(drop)
            }
        }
    }

    /// Runs each packer on its own buffers from the same state. Fails with a [`Difference`] if they end unlike.
    pub fn compare(self, packers: [&Packer; 2], buffers: &mut [Buffers; 2]) -> Result<()> {
        let [subject, reference] = [0, 1].map(|side| {
            buffers[side].scramble();
            self.carry_out(packers[side], &mut buffers[side])
        });
        let differ =
            |what: String| Err(Difference(format!("in {self}, {}, {what}", packers[0].engine())).into());
        let first =
            |a: &[u8], b: &[u8]| if a == b { None } else { a.iter().zip(b).position(|(a, b)| a != b) };
        let [a, b] = buffers;
        if let Err(Error::EnginesDiffer { byte }) = subject {
            differ(format!("at byte {byte} of the message"))
        } else if subject != reference {
            differ(format!("one gave {subject:?} and the other {reference:?}"))
        } else if let Some(byte) = first(&a.memory, &b.memory) {
            differ(format!("at displacement {}", byte as isize - a.base))
        } else if let Some(byte) = first(&a.other, &b.other) {
            differ(format!("at byte {byte} of the output"))
        } else {
            Ok(())
        }
    }
}

/// Commits with `options`, and fails unless that gives compiled code.
pub fn compile(datatype: &Datatype, options: Options) -> Result<Packer> {
    let packer = datatype.commit_with(&options.mode(Mode::Compile))?;
    ensure!(
        packer.engine().is_compiled(),
        "there is no compiled code to try: the type is {}",
        packer.engine()
    );
    Ok(packer)
}

pub fn interpret(datatype: &Datatype) -> packjit::Result<Packer> {
    datatype.commit_with(&Options::new().mode(Mode::Interpret).verify(false))
}

impl Verify {
    pub fn run(self, out: &mut impl Write) -> Result<()> {
        let (datatype, count) = (self.message.datatype.read()?, self.message.count);
        let interpreter = interpret(&datatype)?;
        let span = datatype.span(count)?;
        let other_len = datatype.packed_size(count)?.max(span.end.abs_diff(span.start & !63) as usize);
        let mut buffers = Buffers::pair(&datatype, count, other_len)?;

        let reductions = Reduction::VARIANTS.iter().filter(|&&reduction| reduction != Reduction::Replace);
        let mut checks = vec![
            Check::Pack,
            Check::Unpack,
            Check::PackRange,
            Check::UnpackRange,
            Check::Copy,
            Check::External32,
        ];
        checks.extend(reductions.map(|&reduction| Check::Accumulate(reduction)));
        checks.retain(|check| interpreter.prepare(check.routine()).is_ok());
        let highest = self.processor.cpu.into_iter().fold(interpreter.cpu_level(), Ord::min);
        let levels: Vec<_> = CpuLevel::VARIANTS.iter().filter(|&&level| level <= highest).collect();

        let options = Options::new().verify(datatype.element_count() * count <= MOST_ELEMENTS_AS_WRITTEN);
        let bar = progress("comparing", levels.len() * checks.len(), "{pos}/{len}");
        for &&level in &levels {
            let compiled = compile(&datatype, options.max_cpu_level(level))?;
            for check in &checks {
                let engine = compiled.prepare(check.routine())?;
                ensure!(engine.is_compiled(), "there is no compiled code to try: {check} is {engine}");
                check.compare([&compiled, &interpreter], &mut buffers)?;
                bar.inc(1);
            }
        }
        drop(bar);
        let checks: Vec<_> = checks.iter().map(Check::to_string).collect();
        let levels: Vec<_> = levels.iter().map(|level| level.to_string()).collect();
        write!(out, "{}{}", field("operations", checks.join(", ")), field("levels", levels.join(", ")))?;
        Ok(writeln!(out, "ok: compiled code agrees with the interpreter")?)
    }
}
