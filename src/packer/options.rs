//! Choices at commit, and the environment variables that give their defaults.

use std::str::FromStr;

use packjit_jit::guest::{Memo, holding_off_fork};
use packjit_jit::{Caches, CpuLevel, Mode, Settings, Stage};
use strum::VariantNames;

use crate::limits::MAX_THREADS;
use crate::{Error, Result};

/// How [`Datatype::commit_with`](crate::Datatype::commit_with) commits.
///
/// What is not set here comes from the environment, which is read once:
///
/// | Variable | Values | Default |
/// |---|---|---|
/// | `PACKJIT_MODE` | `compile`, `lazy`, `interpret` | `compile` |
/// | `PACKJIT_CPU` | `baseline`, `simd128`, `avx2`, `avx512bw`, `avx512` | the highest that the processor has |
/// | `PACKJIT_VERIFY` | `1`, `0` | `0` |
/// | `PACKJIT_THREADS` | 1 to 1024 | `1` |
/// | `PACKJIT_DUMP` | any of `loops`, `plan`, `clif`, `asm`, with commas, to print on standard error | none |
///
/// ```
/// use packjit::{Datatype, Mode, Options};
///
/// let packer = Datatype::INT.commit_with(&Options::new().mode(Mode::Interpret))?;
/// assert!(!packer.engine().is_compiled());
/// # Ok::<(), packjit::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Options {
    mode: Option<Mode>,
    max_cpu_level: Option<CpuLevel>,
    verify: Option<bool>,
    threads: Option<usize>,
    caches: Option<Caches>,
    rank: usize,
    sabotage: bool,
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses when code is generated: at commit, once it has paid, or never.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// Uses no processor features above `level`. `PACKJIT_CPU` can lower it further.
    pub fn max_cpu_level(self, level: CpuLevel) -> Self {
        Self { max_cpu_level: Some(level), ..self }
    }

    /// Checks every call against the interpreter, run on the type as it was written. This is many
    /// times slower. A call that differs is undone, and fails with [`Error::EnginesDiffer`].
    pub fn verify(self, verify: bool) -> Self {
        Self { verify: Some(verify), ..self }
    }

    /// Shares each large pack, unpack and copy among this many threads, of which the caller's is one. The others
    /// come from a pool that is started on first use, and may run wherever the thread that started it may.
    ///
    /// Ranges, reductions, small messages and layouts that are not [disjoint](crate::Packer::is_disjoint) stay
    /// on the caller's thread. A commit fails unless `threads` is from 1 to [`MAX_THREADS`].
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Plans for caches of these sizes, so that tests reach with small messages what only large ones get.
    #[doc(hidden)]
    pub fn assume_caches(self, l1: u64, l2: u64, l3: u64) -> Self {
        Self { caches: Some(Caches { l1, l2, l3 }), ..self }
    }

    /// Takes the planner's candidate that is `rank` places after the cheapest, or else its last.
    #[doc(hidden)]
    pub fn take_candidate(self, rank: usize) -> Self {
        Self { rank, ..self }
    }

    /// Makes the compiler panic, to test the fallback.
    #[doc(hidden)]
    pub fn sabotage_compiler(self) -> Self {
        Self { sabotage: true, ..self }
    }

    /// The engine's settings, and whether to verify.
    pub(super) fn resolve(&self) -> Result<(Settings, bool)> {
        static ENVIRONMENT: Memo<Result<(Options, Vec<Stage>)>> = Memo::new();
        // The standard library reads the environment under a lock of its own.
        let environment = ENVIRONMENT.get_or_init(|| holding_off_fork(read_environment));
        let (defaults, dump) = environment.as_ref().map_err(Error::clone)?;
        let level =
            self.max_cpu_level.into_iter().chain(defaults.max_cpu_level).fold(CpuLevel::detected(), Ord::min);
        let threads = team_size(self.threads.or(defaults.threads).unwrap_or(1))?;
        let mode = self.mode.or(defaults.mode).unwrap_or_default();
        Ok((
            Settings {
                mode,
                level,
                caches: self.caches.unwrap_or_else(Caches::detected),
                rank: self.rank,
                threads,
                dump,
                sabotage: self.sabotage,
            },
            self.verify.or(defaults.verify) == Some(true),
        ))
    }
}

/// A number of threads or of parts, if it is within the limits.
pub(super) fn team_size(size: usize) -> Result<u32> {
    if (1..=MAX_THREADS).contains(&size) { Ok(size as u32) } else { Err(Error::BadTeamSize { size }) }
}

struct Threads(usize);

impl FromStr for Threads {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        text.parse().ok().filter(|&threads| team_size(threads).is_ok()).map(Self).ok_or(())
    }
}

impl VariantNames for Threads {
    const VARIANTS: &[&str] = &["the numbers from 1 to 1024"];
}

#[derive(Clone, Copy, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(ascii_case_insensitive)]
enum Switch {
    #[strum(to_string = "1", serialize = "true", serialize = "yes", serialize = "on")]
    On,
    #[strum(to_string = "0", serialize = "false", serialize = "no", serialize = "off")]
    Off,
}

fn read_environment() -> Result<(Options, Vec<Stage>)> {
    let options = Options {
        mode: words("PACKJIT_MODE")?.pop(),
        max_cpu_level: words("PACKJIT_CPU")?.pop(),
        verify: words::<Switch>("PACKJIT_VERIFY")?.pop().map(|switch| switch == Switch::On),
        threads: words("PACKJIT_THREADS")?.pop().map(|Threads(threads)| threads),
        ..Options::new()
    };
    Ok((options, words("PACKJIT_DUMP")?))
}

fn words<T: FromStr + VariantNames>(variable: &'static str) -> Result<Vec<T>> {
    let text = std::env::var_os(variable).unwrap_or_default();
    let refuse = |word: &str| Error::BadEnvironment { variable, value: word.into(), allowed: T::VARIANTS };
    let text = text.to_string_lossy();
    let words = text.split(',').map(str::trim).filter(|word| !word.is_empty());
    words.map(|word| word.parse().map_err(|_| refuse(word))).collect()
}
