//! Whether staging a message pays.
//!
//! The two packs are timed at run time. The constants say what each MPI does with a message besides packing it,
//! and come from round trips over shared memory on an AMD EPYC (Zen 5).

use packjit_mpi_host::Host;

use crate::layer::{Accepted, Direction, Route, Transfer};
use crate::trial::Timing;

/// Taking a staging buffer, and for a collective's block building the type that describes it, in nanoseconds.
const MESSAGE_NS: f32 = 10.0;
const REQUEST_NS: f32 = 100.0;
const COLLECTIVE_BLOCK_NS: f32 = 1500.0;

/// Up to these sizes a message is packed whole into a fragment, contiguous or not.
const OPEN_MPI_EAGER_BYTES: usize = 4040;
const MPICH_EAGER_BYTES: usize = 8 << 10;
const COPY_NS_PER_BYTE: f32 = 0.008;

/// Past that Open MPI sends a derived type in fragments of this size, so that packing and unpacking overlap.
const FRAGMENT_BYTES: f32 = 32768.0;
const FRAGMENT_NS_PER_BYTE: f32 = 0.01;
/// A contiguous message takes a handshake and a copy by the kernel instead.
const HANDSHAKE_NS: f32 = 1400.0;
const KERNEL_NS_PER_BYTE: f32 = 0.055;

/// From this length on, MPICH moves each run straight from one rank to the other.
const DIRECT_RUN_BYTES: usize = 16 << 10;
/// From this size on, the cache lines of a sparse layout do not stay in the cache.
const UNCACHED_BYTES: usize = 256 << 10;

pub fn pays(host: &Host, transfer: Transfer, accepted: &Accepted, timing: Timing) -> bool {
    let &Accepted { layout, count, bytes, .. } = accepted;
    let (theirs, ours) = (timing.host * bytes as f32, timing.ours * bytes as f32);
    let overhead = match transfer.route {
        Route::Blocking | Route::Exchange => MESSAGE_NS,
        Route::Nonblocking | Route::Persistent => REQUEST_NS,
        // A block that is received is packed first.
        Route::Collective(_) if transfer.direction == Direction::Receive => COLLECTIVE_BLOCK_NS + ours,
        Route::Collective(_) => COLLECTIVE_BLOCK_NS,
    };
    // A rank that sends and receives at once has no idle time in which to overlap with the other.
    let overlaps = !matches!(transfer.route, Route::Exchange | Route::Collective(_));
    let messages = if let Route::Collective(messages) = transfer.route { messages } else { 1 };
    let is_latency_bound = layout.is_sparse(count) && bytes >= UNCACHED_BYTES;

    if bytes / messages <= if host.is_open_mpi() { OPEN_MPI_EAGER_BYTES } else { MPICH_EAGER_BYTES } {
        ours + overhead + COPY_NS_PER_BYTE * (bytes as f32) < theirs
    } else if host.is_open_mpi() {
        let in_turn = if overlaps { (FRAGMENT_BYTES / bytes as f32).min(1.0) } else { 1.0 };
        // Scattering to lines that miss the cache takes about twice as long as gathering from them.
        let passes = if is_latency_bound && overlaps { 3.0 } else { 2.0 };
        let transfer = HANDSHAKE_NS * messages as f32 + KERNEL_NS_PER_BYTE * bytes as f32;
        let staged = passes * ours + 2.0 * overhead + transfer;
        staged < (1.0 + in_turn) * theirs + FRAGMENT_NS_PER_BYTE * bytes as f32
    } else {
        // MPICH packs in fragments many times slower than it packs whole, so even a tie pays. Only with a
        // regular layout that waits on memory does it keep its speed, and then overlapping wins.
        let overlap_wins = overlaps && is_latency_bound && !layout.is_irregular() && ours > 0.6 * theirs;
        let allowance = theirs + KERNEL_NS_PER_BYTE * bytes as f32;
        layout.mean_run() < DIRECT_RUN_BYTES && !overlap_wins && ours + overhead < theirs + allowance
    }
}
