//! Who does the next copy of a kind, NumPy or generated code, judged by how long each has taken.
//!
//! NumPy starts, so that a copy that is seldom done is never compiled. packjit's own lazy mode would wait on
//! its interpreter instead, which is slower than NumPy on many views. After that, the faster of the two is used.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// A copy has a routine for each side and one for both. It is compiled when NumPy has spent as long on it...
const COMPILING_NANOSECONDS: u64 = packjit_jit::compiling_nanoseconds(3, 0);
/// ...or at once, if it has so many bytes that it takes many times as long.
const SMALLEST_COMPILED_AT_ONCE: usize = 32 << 20;
/// The first runs of new code are slow, so it is not judged before it has had this many.
const TRIAL_RUNS: u64 = 4;
/// Code that has lost may have been unlucky. It runs again when NumPy has taken this many times its best time.
const PATIENCE: u64 = 50;

/// Threads that race may lose an update, which can only delay a choice.
#[derive(Default)]
pub struct Timings {
    numpy: Runs,
    compiled: Runs,
    /// The nanoseconds that NumPy has spent since generated code last ran.
    numpy_streak: AtomicU64,
}

struct Runs {
    count: AtomicU64,
    best_nanoseconds: AtomicU64,
}

impl Timings {
    /// Whether generated code should do the next copy, which has `size` bytes.
    pub fn favour_compiled(&self, size: usize) -> bool {
        let streak = self.numpy_streak.load(Relaxed);
        let [numpy, compiled] = [&self.numpy, &self.compiled].map(|runs| runs.best_nanoseconds.load(Relaxed));
        match self.compiled.count.load(Relaxed) {
            0 => streak >= COMPILING_NANOSECONDS || size >= SMALLEST_COMPILED_AT_ONCE,
            // A copy that was compiled at once is evidently being repeated, so NumPy has its turn.
            2.. if self.numpy.count.load(Relaxed) == 0 => false,
            1..TRIAL_RUNS => true,
            _ => compiled <= numpy || streak / PATIENCE >= compiled,
        }
    }

    pub fn time_numpy<E>(&self, copy: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        self.numpy_streak.fetch_add(self.numpy.time(copy)?, Relaxed);
        Ok(())
    }

    pub fn time_compiled<E>(&self, copy: impl FnOnce() -> Result<(), E>) -> Result<(), E> {
        self.compiled.time(copy)?;
        self.numpy_streak.store(0, Relaxed);
        Ok(())
    }
}

impl Runs {
    /// Runs `copy`, and returns its nanoseconds.
    fn time<E>(&self, copy: impl FnOnce() -> Result<(), E>) -> Result<u64, E> {
        let start = Instant::now();
        copy()?;
        let nanoseconds = start.elapsed().as_nanos() as u64;
        self.count.store(self.count.load(Relaxed) + 1, Relaxed);
        self.best_nanoseconds.store(self.best_nanoseconds.load(Relaxed).min(nanoseconds), Relaxed);
        Ok(nanoseconds)
    }
}

impl Default for Runs {
    fn default() -> Self {
        Self { count: 0.into(), best_nanoseconds: u64::MAX.into() }
    }
}
