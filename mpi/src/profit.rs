//! Where our code pays.
//!
//! A small message is decided by how much faster our code was when it was compared with the host's. A large
//! one is decided by its layout where that will do, since its two ends gain most if they decide alike. The
//! constants come from two ranks of an Intel Xeon (Ice Lake).

use packjit::Packer;

use crate::layer::Layer;
use crate::reason::Reason;
use crate::types::Layout;

/// Open MPI packs a large message in fragments of about this size.
const FRAGMENT_BYTES: usize = 32 << 10;

/// From this length on, Open MPI's `memcpy` moves a run as fast as our code.
const LONGEST_ENGINE_RUN: usize = 192;
/// Up to this size MPICH and its kin pack a message whole into one cell, contiguous or not.
const EAGER_BYTES: usize = 8 << 10;
/// Up to this size the extra passes of staging stay in the first-level cache.
const CACHED_BYTES: usize = 32 << 10;
/// From this length on, a run is moved as fast as memory allows by any host.
const DIRECT_RUN_BYTES: usize = 16 << 10;
/// What a type that is built anew for each message pays to be recognised.
const RECOGNISING_NS: u64 = 200;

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
    let pays = layout.mean_run() < LONGEST_ENGINE_RUN;
    layout.set_worth_recognising(pays && layout.saving(count as usize).is_none_or(|ns| ns > RECOGNISING_NS));
    verdict(layer, pays)
}

/// Whether to stage a message of `count` items, or one block of a collective.
#[inline]
pub fn of_staging(layer: &Layer, layout: &Layout, count: i64, route: Route) -> Result<(), Reason> {
    layout.is_scattered(count)?;
    if layer.open_mpi.is_some() {
        let (count, packer) = (count as usize, layout.packer(count as usize).or(layout.packer(1)));
        return verdict(layer, packer.is_ok_and(|packer| fragments_lose(packer, count)));
    }
    let (bytes, saving) = (layout.bytes(count), layout.saving(count as usize));
    let cost = match (route, bytes) {
        (Route::Broadcast, _) => return verdict(layer, layout.mean_run() < DIRECT_RUN_BYTES),
        (Route::Blocking, _) => 60 + bytes / 24,
        (Route::Nonblocking, _) => 160 + bytes / 24,
        (Route::Collective, ..=CACHED_BYTES) => 150 + bytes / 16,
        (Route::Collective, _) => bytes / 8,
    } as u64;
    let saves = |cost| saving.is_none_or(|saving| saving >= cost);
    if bytes <= EAGER_BYTES {
        layout.set_worth_recognising(saves(cost + RECOGNISING_NS));
        return verdict(layer, saves(cost));
    }
    // Intel MPI packs a message with the code that was timed. MPICH may copy its runs straight to the peer.
    let has_short_runs = layout.mean_run() <= longest_slow_run(layer, layout, count, route);
    let pays = has_short_runs || !layer.is_mpich && saving.is_some() && saves(cost);
    let is_untried = !layer.is_mpich && layout.packer(count as usize).is_err() && saving.is_none();
    layout.set_worth_recognising(pays || is_untried);
    verdict(layer, pays || is_untried && layout.mean_run() < DIRECT_RUN_BYTES)
}

/// The longest runs with which a message past the eager size is slower than staging it, however fast the
/// host packs it whole. The limits hold with and without cross-memory attach, and over TCP.
fn longest_slow_run(layer: &Layer, layout: &Layout, count: i64, route: Route) -> usize {
    match (route, layout.bytes(count) >> 10) {
        (Route::Collective, _) if !layer.is_mpich => 32,
        _ if !layer.is_mpich => 64,
        // A collective's receiving side is packed too, and here that pass costs as much as the host's.
        (Route::Collective, _) if layout.is_sparse_loop(count as usize) => 0,
        (Route::Collective, ..=64) => 1024,
        (Route::Collective, ..1024) => 192,
        (Route::Collective, _) => 96,
        (_, ..1024) => 1024,
        _ => 256,
    }
}

/// Whether a message is much slower to pack in fragments than whole, as a large transpose is.
fn fragments_lose(packer: &Packer, count: usize) -> bool {
    let is_large = packer.datatype().size().saturating_mul(count) > 2 * FRAGMENT_BYTES;
    is_large && packer.natural_range(count).is_ok_and(|bytes| bytes > 2 * FRAGMENT_BYTES)
}
