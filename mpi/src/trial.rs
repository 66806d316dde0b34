//! Times the host's pack against ours, once for each layout and size.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use packjit::Source;
use packjit_mpi_host::Host;

use crate::layer::{Accepted, Direction, Route, Transfer};
use crate::process;
use crate::reason::Reason;
use crate::staging::Staging;
use crate::witness::Witness;

/// A sample moves at least this many bytes, so that it takes far longer than reading the clock.
const SAMPLE_BYTES: usize = 32 << 10;
const MAX_SAMPLE_CALLS: usize = 64;
const SAMPLES: usize = 3;

/// One trial for each power of two of a message's bytes.
#[derive(Default)]
pub struct Trials {
    timings: [OnceLock<Timing>; 32],
    /// The calls in a row whose buffers were not known to be readable.
    doubts: AtomicUsize,
}

/// Nanoseconds to pack a byte.
#[derive(Clone, Copy)]
pub struct Timing {
    pub host: f32,
    pub ours: f32,
}

impl Trials {
    /// # Safety
    /// The program passed this buffer to the MPI function that is now running.
    #[inline]
    pub unsafe fn timing(
        &self,
        host: &'static Host,
        transfer: Transfer,
        accepted: &Accepted,
    ) -> Result<Timing, Reason> {
        let trial = self.timings.get(accepted.bytes.ilog2() as usize).ok_or(Reason::NoStaging)?;
        if let Some(&timing) = trial.get() {
            return Ok(timing);
        }
        // SAFETY: passed on to the caller.
        unsafe { measure(host, transfer, accepted) }.map(|timing| *trial.get_or_init(|| timing))
    }

    /// Asking is slow, so after each refusal it is done half as often.
    fn may_read(&self, is_readable: impl FnOnce() -> bool) -> bool {
        let may = (self.doubts.fetch_add(1, Relaxed) + 1).is_power_of_two() && is_readable();
        if may {
            self.doubts.store(0, Relaxed);
        }
        may
    }
}

#[cold]
unsafe fn measure(host: &'static Host, transfer: Transfer, accepted: &Accepted) -> Result<Timing, Reason> {
    let (buffer, &Accepted { layout, packer, count, bytes }) = (transfer.buffer, accepted);
    let mut staging = Staging::take(bytes).ok_or(Reason::NoStaging)?;
    // A receive may name more memory than exists, if the message is going to be short.
    let is_read_anyway = transfer.direction == Direction::Send && transfer.route != Route::Persistent;
    let is_readable = || layout.addresses(buffer.base, count).is_some_and(process::is_readable);
    if !is_read_anyway && !layout.trials.may_read(is_readable) {
        return Err(Reason::Untimed);
    }
    // SAFETY: the program is sending this data, or its memory has just been found readable.
    let (witness, source) = unsafe { (Witness::borrowing(host, buffer), Source::from_raw(buffer.base)) };
    let (witness, packed) = (witness.map_err(|_| Reason::Untimed)?, staging.bytes());
    let mut best = Timing { host: f32::INFINITY, ours: f32::INFINITY };
    // In turns, so that neither only warms the caches for the other.
    for _ in 0..SAMPLES {
        best.host = best.host.min(sample(bytes, || witness.pack(packed).is_ok())?);
        best.ours = best.ours.min(sample(bytes, || packer.pack(source, count, packed).is_ok())?);
    }
    Ok(best)
}

fn sample(bytes: usize, mut pack: impl FnMut() -> bool) -> Result<f32, Reason> {
    let (calls, start) = (SAMPLE_BYTES.div_ceil(bytes).min(MAX_SAMPLE_CALLS), Instant::now());
    (0..calls).try_for_each(|_| pack().then_some(()).ok_or(Reason::Untimed))?;
    Ok(start.elapsed().as_nanos() as f32 / (calls * bytes) as f32)
}
