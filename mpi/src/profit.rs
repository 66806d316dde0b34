//! Whether staging a message pays.
//!
//! The two packs are timed at run time. The constants say what each MPI does with a message besides packing
//! it, and come from round trips over shared memory on an AMD EPYC (Zen 5).

use packjit_mpi_host::Host;

use crate::layer::{Accepted, Route, Transfer};
use crate::trial::Timing;

/// What staging a message adds in nanoseconds, less what the host saves on any contiguous one. A request is
/// tracked, and a collective's block needs a type.
const MESSAGE_NS: f32 = 10.0;
const REQUEST_NS: f32 = 30.0;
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
/// From this size on, a collective's block gains more on MPICH than its overhead.
const LARGE_BLOCK_BYTES: usize = 80 << 10;
/// From this size on, the cache lines of a sparse layout do not stay in the cache.
const UNCACHED_BYTES: usize = 256 << 10;

/// A message, with the nanoseconds that each side's work on it takes.
struct Costs<'a> {
    accepted: &'a Accepted<'a>,
    route: Route,
    bytes: f32,
    hosts_pack: f32,
    our_pack: f32,
    overhead: f32,
}

pub fn pays(host: &Host, transfer: Transfer, accepted: &Accepted, timing: Timing) -> bool {
    let (route, bytes) = (transfer.route, accepted.bytes as f32);
    let (hosts_pack, our_pack) = (timing.host * bytes, timing.ours * bytes);
    let overhead = match route {
        Route::Blocking | Route::Exchange => MESSAGE_NS,
        Route::Nonblocking | Route::Persistent => REQUEST_NS,
        // A block that is received is packed first. Both sides count half of that, to decide alike.
        Route::Collective(_) => COLLECTIVE_BLOCK_NS + our_pack / 2.0,
    };
    let costs = Costs { accepted, route, bytes, hosts_pack, our_pack, overhead };
    let eager_bytes = if host.is_open_mpi() { OPEN_MPI_EAGER_BYTES } else { MPICH_EAGER_BYTES };
    let pays = if accepted.bytes <= eager_bytes * route.messages() {
        our_pack + overhead + COPY_NS_PER_BYTE * bytes < hosts_pack
    } else if host.is_open_mpi() {
        costs.pays_on_open_mpi()
    } else {
        costs.pays_on_mpich()
    };
    // Within a rank the host can copy in a single pass.
    pays && (2.0 * (our_pack + overhead) + COPY_NS_PER_BYTE * bytes < hosts_pack
        || !transfer.peer.is_self(host))
}

impl Costs<'_> {
    fn waits_on_memory(&self) -> bool {
        self.accepted.bytes >= UNCACHED_BYTES && self.accepted.layout.is_sparse(self.accepted.count)
    }

    fn pays_on_open_mpi(&self) -> bool {
        // A rank that sends and receives at once has no idle time in which to overlap with the other.
        let is_busy = matches!(self.route, Route::Exchange | Route::Collective(_));
        let hosts_passes = if is_busy { 2.0 } else { 1.0 + (FRAGMENT_BYTES / self.bytes).min(1.0) };
        // Scattering to lines that miss the cache takes about twice as long as gathering from them.
        let our_passes = if self.waits_on_memory() { 3.0 } else { 2.0 };
        let transfer = HANDSHAKE_NS * self.route.messages() as f32 + KERNEL_NS_PER_BYTE * self.bytes;
        our_passes * self.our_pack + 2.0 * self.overhead + transfer
            < hosts_passes * self.hosts_pack + FRAGMENT_NS_PER_BYTE * self.bytes
    }

    /// MPICH packs in fragments many times slower than it packs whole, so even a tie pays. It is slower still
    /// from a contiguous sender to a scattered receiver, so the layout decides where it can: unlike a timing,
    /// it is the same on both ranks.
    fn pays_on_mpich(&self) -> bool {
        let layout = self.accepted.layout;
        let pays_for_route = match self.route {
            // With loops that wait on memory it keeps its speed, and the two ranks overlap.
            Route::Blocking => {
                !self.waits_on_memory() || layout.is_irregular() || self.our_pack < 0.6 * self.hosts_pack
            }
            Route::Collective(_) => {
                self.accepted.bytes >= LARGE_BLOCK_BYTES || self.our_pack + self.overhead < self.hosts_pack
            }
            _ => true,
        };
        pays_for_route && layout.mean_run() < DIRECT_RUN_BYTES
    }
}
