//! What a packer runs, and how it came to.

use packjit_jit::{Architecture, Cpu, CpuLevel, Engine, Operation, Program, Reduction, Stage};

use super::Packer;
use crate::{Error, Result};

/// Something that a [`Packer`] compiles as a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Routine {
    /// [`Packer::pack`] and [`Packer::unpack`].
    PackAndUnpack,
    /// [`Packer::pack_range`].
    PackRange,
    /// [`Packer::unpack_range`].
    UnpackRange,
    /// [`Packer::copy`].
    Copy,
    /// [`Packer::pack_external`] and [`Packer::unpack_external`].
    External32,
    /// [`Packer::accumulate`].
    Accumulate(Reduction),
}

impl Packer {
    /// What runs [`pack`](Self::pack) and [`unpack`](Self::unpack): compiled code, or the interpreter
    /// and why.
    pub fn engine(&self) -> Engine {
        self.0.bytes.engine(packjit_jit::Routine::PackAndUnpack)
    }

    /// The highest level of processor that its routines may use.
    pub fn cpu_level(&self) -> CpuLevel {
        self.0.settings.level
    }

    /// Compiles a routine now instead of on first use, also in lazy mode, and says what will run it.
    ///
    /// ```
    /// use packjit::{Datatype, Routine};
    ///
    /// let packer = Datatype::vector(100, 1, 2, &Datatype::DOUBLE)?.commit()?;
    /// assert!(packer.prepare(Routine::PackRange)?.is_compiled());
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// What the routine itself would give, if it is not defined on this type.
    pub fn prepare(&self, routine: Routine) -> Result<Engine> {
        let (program, routine) = self.find(routine)?;
        program.prepare(routine, true)?;
        Ok(program.engine(routine))
    }

    /// The text of one stage of packing and unpacking, as compiled for this processor. Where
    /// [`dump_for`](Self::dump_for) would run out of memory, the text says that instead.
    ///
    /// ```
    /// use packjit::{Datatype, Stage};
    ///
    /// let packer = "indexed([1, 1, 1], [0, 3, 6], double)".parse::<Datatype>()?.commit()?;
    /// assert_eq!(packer.dump(Stage::Loops), "at 0: loop 3 times, stride 24\n  run of 8 bytes\n");
    /// # Ok::<(), packjit::Error>(())
    /// ```
    pub fn dump(&self, stage: Stage) -> String {
        let cpu = Cpu::new(Architecture::HOST.unwrap_or(Architecture::X86_64), self.0.settings.level);
        let text = self.0.bytes.dump(stage, packjit_jit::Routine::PackAndUnpack, cpu);
        text.unwrap_or_else(|lack| Error::from(lack).to_string())
    }

    /// The text of one stage of any routine, for any processor.
    ///
    /// # Errors
    /// As for [`prepare`](Self::prepare).
    pub fn dump_for(
        &self,
        stage: Stage,
        routine: Routine,
        architecture: Architecture,
        level: CpuLevel,
    ) -> Result<String> {
        let (program, routine) = self.find(routine)?;
        Ok(program.dump(stage, routine, Cpu::new(architecture, level))?)
    }

    /// Whether `count` items are proved to name no byte twice. `false` means only that there is no proof.
    pub fn is_disjoint(&self, count: usize) -> bool {
        count as u64 <= self.0.bytes.layout().disjoint_copies(self.0.extent)
    }

    fn find(&self, routine: Routine) -> Result<(&Program, packjit_jit::Routine)> {
        use packjit_jit::Routine as Compiled;
        Ok(match routine {
            Routine::PackAndUnpack => (&self.0.bytes, Compiled::PackAndUnpack),
            Routine::PackRange => (&self.0.bytes, Compiled::PackRange),
            Routine::UnpackRange => (&self.0.bytes, Compiled::UnpackRange),
            Routine::Copy => (&self.0.bytes, Compiled::Copy),
            Routine::External32 => (self.external32(Operation::Pack)?.program, Compiled::PackAndUnpack),
            Routine::Accumulate(reduction) => match self.reducer(reduction)? {
                (program, Operation::Unpack) => (program, Compiled::PackAndUnpack),
                (program, _) => (program, Compiled::Accumulate(reduction)),
            },
        })
    }
}
