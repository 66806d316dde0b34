//! Keeps the buffer of a non-blocking send until the host has surely finished with it.
//!
//! The program gets the host's own request, so it may wait for it, cancel it or free it in any way, and the
//! layer need see none of that. Instead the buffer is *parked* under the request's handle. A host gives a
//! handle out again only once the earlier request is complete and gone, so that is when the buffer is free.

use std::collections::HashMap;
use std::ptr::null_mut;

use foldhash::fast::FixedState;
use packjit_mpi_host::Handle;

use super::lock::SpinLock;
use super::pool::Loan;
use super::prototype::List;
use crate::layer::Layer;
use crate::types::Owned;

/// Less than this is not worth asking the host for.
const BYTES_WORTH_RECLAIMING: usize = 2 << 20;
/// How many requests a program may have finished with, besides the parked ones, that the host hands out first.
const OTHER_REQUESTS: usize = 32;

/// What the host may read until a request is complete.
#[derive(Default)]
pub struct Lent {
    pub buffer: Option<Loan>,
    pub lists: Vec<List>,
}

impl Lent {
    fn bytes(&self) -> usize {
        self.buffer.as_ref().map_or(0, Loan::capacity)
    }
}

struct Parked {
    lent: HashMap<Handle, Lent, FixedState>,
    bytes: usize,
    /// How many more calls of `reclaim` are to do nothing, since the last found most sends still under way.
    pause: usize,
}

static PARKED: SpinLock<Parked> =
    SpinLock::new(Parked { lent: HashMap::with_hasher(FixedState::with_seed(0)), bytes: 0, pause: 0 });

/// Keeps what a request that the host has just made may read.
pub fn park(request: Handle, lent: Lent) {
    PARKED.with(|parked| {
        parked.bytes += lent.bytes();
        parked.bytes -= parked.lent.insert(request, lent).map_or(0, |earlier| earlier.bytes());
    });
}

/// Notes that the host has just given out these handles for other requests.
pub fn reissued(requests: &[Handle]) {
    PARKED.with(|parked| {
        for request in requests {
            parked.bytes -= parked.lent.remove(request).map_or(0, |earlier| earlier.bytes());
        }
    });
}

/// Frees the buffers of complete sends, by making requests that do nothing and seeing which handles they get.
#[cold]
pub fn reclaim(layer: &'static Layer) {
    let is_due = |parked: &mut Parked| {
        parked.pause = parked.pause.saturating_sub(1);
        let is_much = parked.bytes >= BYTES_WORTH_RECLAIMING.min(layer.settings.staging_limit / 2).max(1);
        (is_much && parked.pause == 0).then_some(parked.lent.len())
    };
    let (Some(waiting), Some(owned)) = (PARKED.with(is_due), Owned::get(layer)) else { return };
    let (mpi, constants, abi) = (&layer.host.functions, &layer.host.constants, layer.host.abi);
    let idle_request = |_| {
        let mut request = Handle::default();
        // SAFETY: a receive from nobody, which is never started.
        unsafe {
            mpi.Recv_init(null_mut(), 0, constants.packed, constants.proc_null, 0, owned.comm, &mut request)
        }
        .ok()
        .map(|()| abi.clean(request))
    };
    let requests: Vec<_> = (0..waiting + OTHER_REQUESTS).map_while(idle_request).collect();
    reissued(&requests);
    // In reverse, so that the host's free list is left as it was.
    for mut request in requests.into_iter().rev() {
        // SAFETY: the request is ours.
        _ = unsafe { mpi.Request_free(&mut request) };
    }
    PARKED.with(|parked| parked.pause = parked.lent.len() / 4);
}
