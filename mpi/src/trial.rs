//! Whether staging pays, found by timing the host's pack against ours once for each layout and size.

use std::hint::black_box;
use std::sync::OnceLock;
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
const SAMPLES: usize = 3;

/// Up to this size the hosts pack a whole message before they send it. Above it they send pieces, so that the
/// receiver unpacks while the sender packs.
const ONE_PIECE_BYTES: usize = 32 << 10;
/// What moving staged bytes to another rank adds, in copies within one rank.
const TRANSFER_COPIES: f32 = 2.0;
/// Taking a staging buffer and tracking it.
const MESSAGE_NS: f32 = 60.0;
/// That, and building the type that describes a staged block to the host.
const COLLECTIVE_BLOCK_NS: f32 = 3000.0;

/// One trial for each power of two of the message's bytes.
#[derive(Default)]
pub struct Trials([OnceLock<Timing>; 32]);

/// Nanoseconds for each byte.
#[derive(Clone, Copy, Debug)]
struct Timing {
    host: f32,
    ours: f32,
    copy: f32,
}

impl Trials {
    /// # Safety
    /// The program passed this buffer to the MPI function that is now running, and `bytes` fits in an `int`.
    #[inline]
    pub unsafe fn judge(
        &self,
        host: &'static Host,
        transfer: Transfer,
        accepted: &Accepted,
    ) -> Result<(), Reason> {
        let trial = &self.0[accepted.bytes.ilog2() as usize];
        let timing = match trial.get() {
            Some(timing) => timing,
            None => {
                // SAFETY: passed on to the caller.
                let timing = unsafe { Timing::measure(host, transfer, accepted) }?;
                trial.get_or_init(|| timing)
            }
        };
        if timing.pays(transfer.route, accepted.bytes) { Ok(()) } else { Err(Reason::Unprofitable) }
    }
}

impl Timing {
    #[cold]
    unsafe fn measure(
        host: &'static Host,
        transfer: Transfer,
        accepted: &Accepted,
    ) -> Result<Timing, Reason> {
        let (buffer, &Accepted { layout, packer, count, bytes }) = (transfer.buffer, accepted);
        // A receive may name more memory than exists, if the message is going to be short.
        let is_read_anyway = transfer.direction == Direction::Send && transfer.route != Route::Persistent;
        if !is_read_anyway
            && !layout.reach(buffer.base, count).is_some_and(|(_, at)| process::is_readable(at))
        {
            return Err(Reason::Untimed);
        }
        let mut staging = Staging::take(bytes).ok_or(Reason::NoStaging)?;
        let packed = staging.bytes();
        // SAFETY: the program is sending this data, or its memory was found readable above.
        let (witness, source) = unsafe { (Witness::borrowing(host, buffer), Source::from_raw(buffer.base)) };
        let witness = witness.map_err(|_| Reason::Untimed)?;
        let timing = Timing {
            host: time(bytes, || witness.pack(packed).is_ok()),
            ours: time(bytes, || packer.pack(source, count, packed).is_ok()),
            copy: 2.0
                * time(bytes, || {
                    packed.copy_within(..bytes / 2, bytes / 2);
                    black_box(&packed);
                    true
                }),
        };
        if std::env::var_os("TRIAL").is_some() {
            eprintln!(
                "TRIAL {bytes} {} {} {}",
                timing.host * bytes as f32,
                timing.ours * bytes as f32,
                timing.copy * bytes as f32
            );
        }
        Ok(timing)
    }

    /// Compares one rank's share of the work, supposing that the other rank does the same.
    fn pays(self, route: Route, bytes: usize) -> bool {
        let both_ranks_are_busy = matches!(route, Route::Exchange | Route::Collective);
        let host = if bytes <= ONE_PIECE_BYTES || both_ranks_are_busy { self.host } else { self.host / 2.0 };
        let overhead = if route == Route::Collective { COLLECTIVE_BLOCK_NS } else { MESSAGE_NS };
        (host - self.ours - self.copy * TRANSFER_COPIES / 2.0) * bytes as f32 > overhead
    }
}

/// The least of a few samples, in nanoseconds for each byte. A failure gives NaN, which never pays.
fn time(bytes: usize, mut run: impl FnMut() -> bool) -> f32 {
    let calls = SAMPLE_BYTES.div_ceil(bytes).min(64);
    let sample = |_| {
        let start = Instant::now();
        (0..calls).all(|_| run()).then(|| start.elapsed())
    };
    let best = (0..SAMPLES).map(sample).min().flatten();
    best.map_or(f32::NAN, |time| time.as_nanos() as f32 / (calls * bytes) as f32)
}
