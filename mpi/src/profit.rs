//! Where our code pays.
//!
//! A small message is decided by how much faster our code was when it was compared with the host's. A large
//! one is decided by its layout where that will do, since its two ends gain most if they decide alike. The
//! constants come from two ranks of an Intel Xeon (Ice Lake).

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use crate::layer::Layer;
use crate::reason::Reason;
use crate::types::Layout;

/// Open MPI packs a large message in fragments of about this size.
const FRAGMENT_BYTES: usize = 32 << 10;
/// From these lengths on, Open MPI's `memcpy` moves a run as fast as our code: to or from a fragment, which
/// another core shares, and within a rank.
const PACKED_RUN_BYTES: usize = 192;
const COPIED_RUN_BYTES: usize = 768;
/// Up to this size MPICH and its kin pack a message whole into one cell, contiguous or not.
const EAGER_BYTES: usize = 8 << 10;
/// Up to this size the extra passes of staging stay in the first-level cache.
const CACHED_BYTES: usize = 32 << 10;
/// From this length on, a run is moved as fast as memory allows by any host.
const DIRECT_RUN_BYTES: usize = 16 << 10;
/// What a type that is built anew for each message pays to be recognised.
const RECOGNISING_NS: u64 = 200;

static HAVE_FRAGMENTS_LOST: AtomicBool = AtomicBool::new(false);

/// How a staged message travels.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Blocking,
    Nonblocking,
    Broadcast,
    Collective,
}

fn verdict(layer: &Layer, pays: bool) -> Result<(), Reason> {
    if layer.settings.force || pays { Ok(()) } else { Err(Reason::Unprofitable) }
}

/// Whether to pack a message inside Open MPI.
#[inline]
pub fn of_engine(layer: &Layer, layout: &Layout, count: i64) -> Result<(), Reason> {
    layout.is_scattered(count)?;
    if !may_stage_on_open_mpi() && fragments_lose(layout, count) {
        HAVE_FRAGMENTS_LOST.store(true, Relaxed);
    }
    // Much of a saving is hidden behind the wait for the other core's cache lines.
    let (pays, hidden) =
        (layout.mean_run() < PACKED_RUN_BYTES, layout.bytes(count).min(CACHED_BYTES) as u64 / 8);
    layout.set_worth_recognising(
        pays && layout.saving(count as usize).is_none_or(|ns| ns > RECOGNISING_NS + hidden),
    );
    verdict(layer, pays)
}

/// Whether to copy within a rank inside Open MPI.
#[inline]
pub fn of_copy(layer: &Layer, layout: &Layout, count: i64) -> Result<(), Reason> {
    layout.is_scattered(count)?;
    verdict(layer, layout.mean_run() < COPIED_RUN_BYTES)
}

/// Whether any message so far would have been better staged. Most programs have none.
#[inline]
pub fn may_stage_on_open_mpi() -> bool {
    HAVE_FRAGMENTS_LOST.load(Relaxed)
}

/// Whether a message is much slower to pack in fragments than whole, as a large transpose is.
#[inline]
fn fragments_lose(layout: &Layout, count: i64) -> bool {
    let natural_range =
        || layout.packer(count as usize).or(layout.packer(1)).ok()?.natural_range(count as usize).ok();
    layout.bytes(count) > 2 * FRAGMENT_BYTES && natural_range() > Some(2 * FRAGMENT_BYTES)
}

/// Whether to stage a message of `count` items, or one block of a collective.
#[inline]
pub fn of_staging(layer: &Layer, layout: &Layout, count: i64, route: Route) -> Result<(), Reason> {
    layout.is_scattered(count)?;
    if layer.open_mpi.is_some() {
        return verdict(layer, fragments_lose(layout, count));
    }
    let (bytes, saving) = (layout.bytes(count), layout.saving(count as usize));
    let cost_ns = match (route, bytes) {
        // The hosts pack a broadcast into a buffer of their own anyway.
        (Route::Broadcast, _) => return verdict(layer, layout.mean_run() < DIRECT_RUN_BYTES),
        (Route::Blocking, _) => 130 + bytes / 16,
        (Route::Nonblocking, _) => 180 + bytes / 16,
        (Route::Collective, ..=CACHED_BYTES) => 150 + bytes / 16,
        (Route::Collective, _) => bytes / 8,
    } as u64;
    // Until the layout is compiled and timed, it may pay.
    let saves = |cost_ns| saving.is_none_or(|saving| saving >= cost_ns);
    if bytes <= EAGER_BYTES {
        layout.set_worth_recognising(saves(cost_ns + RECOGNISING_NS));
        return verdict(layer, saves(cost_ns));
    }
    // Intel MPI packs a message with the code that was timed. MPICH may copy its runs straight to the peer.
    let is_timing_apt = !layer.is_mpich && layout.mean_run() < DIRECT_RUN_BYTES;
    let is_timed_or_will_be = saving.is_some() || layout.packer(count as usize).is_err();
    let pays = layout.mean_run() <= longest_slow_run(layer, layout, count, route)
        || is_timing_apt && is_timed_or_will_be && saves(cost_ns);
    layout.set_worth_recognising(pays);
    verdict(layer, pays)
}

/// The longest runs with which a message past the eager size is slower than staging it, however fast the
/// host packs it whole. The limits hold with and without cross-memory attach, and over TCP.
fn longest_slow_run(layer: &Layer, layout: &Layout, count: i64, route: Route) -> usize {
    let waits_on_memory = || layout.is_sparse_nest(count as usize);
    match (route, layout.bytes(count) >> 10) {
        (Route::Collective, _) if !layer.is_mpich => 32,
        _ if !layer.is_mpich => 64,
        // A collective's receiving side is packed too, and here that pass costs as much as the host's.
        (Route::Collective, _) if waits_on_memory() => 0,
        // The host lets the two ranks' waits overlap.
        (Route::Blocking, 128..) if waits_on_memory() => 0,
        (_, ..=64) => 1024,
        (Route::Collective, ..1024) => 192,
        (Route::Collective, _) => 96,
        (_, ..1024) => 384,
        _ => 48,
    }
}
