//! What packjit's tests, fuzz targets and benchmarks share: types to try, the right answers for
//! them, and memory in which a stray access is caught.

pub mod corpus;
mod guarded;
pub mod oracle;
pub mod random;
mod report;
pub mod shapes;
mod stranger;
mod trial;

use std::fmt;

use packjit::{CpuLevel, Datatype, Engine, Fallback, Mode, Options, Packer};
use strum::VariantArray;

pub use guarded::{Guarded, Placement};
pub use report::blaming;
pub use stranger::examine;
pub use trial::{Check, Trial};

/// A message: some items of a type.
#[derive(Clone, Debug)]
pub struct Case {
    /// The type of one item.
    pub datatype: Datatype,
    /// How many items there are.
    pub count: usize,
}

impl Case {
    /// `count` items of a type in the notation, which must be valid.
    pub fn parse(count: usize, text: &str) -> Self {
        Self { datatype: text.parse().unwrap_or_else(|error| panic!("{error}")), count }
    }

    /// The bytes of the packed stream.
    pub fn size(&self) -> usize {
        self.datatype.size() * self.count
    }

    /// The length of the smallest buffer that holds the items, and where in it their base is.
    pub fn buffer(&self) -> (usize, isize) {
        let span = self.datatype.span(self.count).unwrap();
        ((span.end - span.start) as usize, -span.start as isize)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {:.1500}", self.count, self.datatype.to_string())
    }
}

/// Every level that this processor has.
pub fn levels() -> impl Iterator<Item = CpuLevel> {
    CpuLevel::VARIANTS.iter().copied().filter(|&level| level <= CpuLevel::detected())
}

/// A packer that is asserted to run generated code for `level`.
pub fn compiled(datatype: &Datatype, level: CpuLevel) -> Packer {
    let packer = datatype.commit_with(&Options::new().mode(Mode::Compile).max_cpu_level(level)).unwrap();
    assert_eq!(packer.engine(), Engine::Compiled(level));
    packer
}

/// A packer whose planner takes any of its candidates, for caches so small that a small message gets the
/// prefetches, bands, streaming stores and threads of a large one.
pub fn planned_at_random(datatype: &Datatype, level: CpuLevel, dice: &mut random::Dice) -> Packer {
    let (l1, l2, l3) = dice.pick(&[
        (256, 512, 512),
        (1 << 10, 4 << 10, 1 << 30),
        (4 << 10, 8 << 10, 8 << 10),
        (1 << 20, 1 << 20, 1 << 30),
    ]);
    let options = Options::new().mode(Mode::Compile).max_cpu_level(level).assume_caches(l1, l2, l3);
    let packer = datatype
        .commit_with(&options.take_candidate(dice.size(12) as usize - 1).threads(dice.pick(&[1, 1, 3])))
        .unwrap();
    assert_eq!(packer.engine(), Engine::Compiled(level));
    packer
}

/// A packer that is asserted to run the interpreter.
pub fn interpreted(datatype: &Datatype) -> Packer {
    let packer = datatype.commit_with(&Options::new().mode(Mode::Interpret)).unwrap();
    assert_eq!(packer.engine(), Engine::Interpreter(Fallback::Requested));
    packer
}

/// A packer on the interpreter, and one for each level.
pub fn every_engine(datatype: &Datatype) -> Vec<Packer> {
    [interpreted(datatype)].into_iter().chain(levels().map(|level| compiled(datatype, level))).collect()
}
