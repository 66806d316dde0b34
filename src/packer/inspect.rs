//! What a packer runs, and how it came to.

use packjit_jit::{Architecture, Cpu, CpuLevel, Engine, Operation, Program, Reduction, Stage};

use super::{Packer, Region};
#[cfg(doc)]
use crate::Error;
use crate::Result;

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

    /// Compiles a routine for one item now instead of on first use, also in lazy mode, and says what will run it.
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
        self.prepare_for(routine, 1)
    }

    /// [`prepare`](Self::prepare) for `count` items. Counts within a factor of about four share their code.
    ///
    /// # Errors
    /// As for [`prepare`](Self::prepare), and [`Overflow`](Error::Overflow) for a huge `count`.
    pub fn prepare_for(&self, routine: Routine, count: usize) -> Result<Engine> {
        let (program, routine) = self.find(routine, count)?;
        program.prepare(routine, count.max(1) as u64, true)?;
        Ok(program.engine(routine))
    }

    /// The smallest range of `count` items, in packed bytes, that runs at full speed. Ranges are fastest
    /// if they start at a multiple of it. It is 16 KiB for most layouts, and more for a transpose, which
    /// has to take many columns at a time. It is never more than the whole stream.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let column = "resized(0, 8, vector(1000, 1, 1000, double))".parse::<Datatype>()?.commit()?;
    /// assert_eq!(column.natural_range(1000)?, 32 * 8000);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`Overflow`](Error::Overflow) for a huge `count`, and [`OutOfMemory`](Error::OutOfMemory).
    pub fn natural_range(&self, count: usize) -> Result<usize> {
        self.check(&self.0.bytes, Region::ANYWHERE, count)?;
        Ok(self.0.bytes.natural_range(count as u64)? as usize)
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
        let architecture = Architecture::HOST.unwrap_or(Architecture::X86_64);
        let text = self.dump_for(stage, Routine::PackAndUnpack, architecture, self.0.settings.level);
        text.unwrap_or_else(|error| error.to_string())
    }

    /// The text of one stage of any routine on one item, for any processor with this one's caches.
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
        self.dump_message(stage, routine, 1, architecture, level)
    }

    /// [`dump_for`](Self::dump_for) of the code that moves `count` items.
    ///
    /// # Errors
    /// As for [`prepare_for`](Self::prepare_for).
    pub fn dump_message(
        &self,
        stage: Stage,
        routine: Routine,
        count: usize,
        architecture: Architecture,
        level: CpuLevel,
    ) -> Result<String> {
        let (program, routine) = self.find(routine, count)?;
        Ok(program.dump(
            stage,
            routine,
            count as u64,
            Cpu::new(architecture, level, self.0.settings.caches),
        )?)
    }

    /// Whether `count` items are proved to name no byte twice. `false` means only that there is no proof.
    pub fn is_disjoint(&self, count: usize) -> bool {
        count as u64 <= self.0.bytes.disjoint_items().unwrap_or(0)
    }

    fn find(&self, routine: Routine, count: usize) -> Result<(&Program, packjit_jit::Routine)> {
        let (whole, range) = (packjit_jit::Routine::whole, packjit_jit::Routine::Range);
        let (program, routine) = match routine {
            Routine::PackAndUnpack => (&self.0.bytes, whole(Operation::Pack)),
            Routine::PackRange => (&self.0.bytes, range(Operation::Pack)),
            Routine::UnpackRange => (&self.0.bytes, range(Operation::Unpack)),
            Routine::Copy => (&self.0.bytes, whole(Operation::Copy)),
            Routine::External32 => (self.external32(Operation::Pack)?.program, whole(Operation::Pack)),
            Routine::Accumulate(reduction) => {
                self.reducer(reduction).map(|(program, operation)| (program, whole(operation)))?
            }
        };
        self.check(program, Region::ANYWHERE, count).map(|_| (program, routine))
    }
}
