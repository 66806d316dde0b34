//! Finds the layout of a handle that the layer has not met, once that is worth the time.
//!
//! A program may make millions of types that it uses once, so there are three sieves, each dearer than the
//! one before. Use first adds up by a type's *outline*, which is its size and bounds; then by a hash of its
//! *spelling*, which is its constructors with their arguments; and only then is the type read. Credit is in
//! nanoseconds that the host has spent at the least.

use std::hash::BuildHasher;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use foldhash::fast::FixedState;
use packjit_jit::guest::{holding_float_exceptions, memory, on_own_stack};
use packjit_mpi_host::{Handle, Host};
use quick_cache::Weighter;
use quick_cache::unsync::Cache;

use super::handles;
use super::layout::{Layout, least_host_time};
use super::owned::Owned;
use crate::device;
use crate::layer::{Buffer, Layer};
use crate::open_mpi::{COMMITTED, Type};
use crate::reason::Reason;

/// The credit that an outline needs before a type is spelled, which takes a few hundred nanoseconds.
const SPELLING_PRICE: i64 = 16_000;
/// The credit that a spelling needs before the type is read, which takes some microseconds.
const READING_PRICE: u64 = 64_000;
/// What reading takes for each word of a spelling, and what a use of it takes in the host.
const READING_WORD_NS: u64 = 64;
const HOST_WORD_NS: u64 = 16;
/// The credit of an outline that has led to a layout worth having, and of one that has led to another.
const FAMILIAR: i64 = i64::MAX;
const HOPELESS: i64 = -32 * SPELLING_PRICE;

/// Past this a spelling takes hundreds of megabytes, or repeats a shared child without end.
const MAX_WORDS: usize = 1 << 24;
/// The cache's bound, and what a layout and each word of it take with their code and tables.
const CACHE_BYTES: u64 = 64 << 20;
const LAYOUT_BYTES: u64 = 8192;
const WORD_BYTES: u64 = 48;
/// The longest `MPI_MAX_OBJECT_NAME` of any ABI.
const MAX_NAME_LEN: usize = 128;

const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Outlines that collide share their credit. A race loses one use, which is cheaper than a lock.
static OUTLINE_CREDITS: [AtomicI64; 4096] = [const { AtomicI64::new(0) }; _];
/// Nobody waits for this lock: the call is left to the host instead. So the host may be called under it,
/// and a child of `fork` cannot hang on it.
static RECOGNISER: Mutex<Option<Recogniser>> = Mutex::new(None);

/// A type's size, true lower bound and true extent.
type Outline = [i64; 3];

struct Recogniser {
    spelling: Vec<u64>,
    /// The hashes of spellings that have no layout yet, each with its credit.
    strangers: Vec<(u64, u64)>,
    layouts: Cache<Vec<u64>, Arc<Layout>, Footprint>,
}

struct Footprint;

impl Weighter<Vec<u64>, Arc<Layout>> for Footprint {
    fn weight(&self, spelling: &Vec<u64>, _: &Arc<Layout>) -> u64 {
        LAYOUT_BYTES + WORD_BYTES * spelling.len() as u64
    }
}

/// # Safety
/// As for [`used`](super::used).
#[inline(never)]
pub unsafe fn meet<'a>(layer: &'static Layer, buffer: Buffer) -> Option<&'a Layout> {
    let (datatype, settings) = (buffer.datatype, layer.settings);
    // SAFETY: passed on to the caller.
    let outline = unsafe { outline(layer, datatype) }?;
    let mixed =
        outline.iter().fold(0, |mixed: u64, &word| (mixed.rotate_left(23) ^ word as u64).wrapping_mul(MIXER));
    let credit = &OUTLINE_CREDITS[(mixed >> 40) as usize % OUTLINE_CREDITS.len()];
    let this_use = least_host_time((outline[0] as u64).saturating_mul(buffer.count as u64));
    let earned = credit.load(Relaxed).saturating_add_unsigned(this_use);
    let is_eager = settings.force || settings.report;
    if earned < SPELLING_PRICE && !is_eager {
        credit.store(earned, Relaxed);
        return None;
    }
    let mut recogniser = RECOGNISER.try_lock().ok()?;
    // SAFETY: the type is valid, as it has an outline, and the lock makes this the one thread to fill slots.
    unsafe {
        if handles::get(datatype).is_none() && layer.host.is_running() {
            let slot = handles::free_slot(datatype)?;
            let earned = if earned == FAMILIAR { this_use } else { earned.max(0) as u64 };
            let layout =
                recogniser.get_or_insert_with(Recogniser::new).find(layer, datatype, outline, earned);
            credit.store(
                layout.as_ref().map_or(0, |it| if it.has_hope() { FAMILIAR } else { HOPELESS }),
                Relaxed,
            );
            device::look_for_drivers();
            slot.fill(layer, datatype, layout?);
        }
        handles::get(datatype)
    }
}

/// `None` unless the handle is a committed type's and the type has data.
unsafe fn outline(layer: &'static Layer, datatype: Handle) -> Option<Outline> {
    let (host, mut size) = (layer.host, 0);
    let [mut true_lb, mut true_extent] = [0; 2];
    if [Handle(0), host.constants.datatype_null].contains(&datatype) {
        return None;
    }
    // SAFETY: Open MPI itself reads through any other handle, and MPICH has checked it in the first call.
    unsafe {
        if let Some(proof) = &layer.open_mpi {
            let t = Some(Type::of(datatype))
                .filter(|t| proof.is_mpi_type(t) && t.has(COMMITTED) && t.size > 0)?;
            return Some([t.size as i64, t.true_lb, t.true_ub - t.true_lb]);
        }
        host.functions.Pack_size(1, datatype, Owned::get(layer)?.comm, &mut size).ok()?;
        host.functions.Type_get_true_extent(datatype, &mut true_lb, &mut true_extent).ok()?;
    }
    (size > 0).then_some([size.into(), true_lb, true_extent])
}

impl Recogniser {
    fn new() -> Recogniser {
        let layouts = holding_float_exceptions(|| Cache::with_weighter(32, CACHE_BYTES, Footprint));
        Recogniser { spelling: Vec::new(), strangers: vec![(0, 0); 1024], layouts }
    }

    unsafe fn find(
        &mut self,
        layer: &Layer,
        datatype: Handle,
        outline: Outline,
        earned: u64,
    ) -> Option<Arc<Layout>> {
        let (host, settings, spelling) = (layer.host, layer.settings, &mut self.spelling);
        // SAFETY: the caller vouches for the type, which keeps its children alive.
        let (name, spelled) = unsafe {
            // The report keeps apart the types that the program has named.
            let name = if settings.report { name(host, datatype) } else { String::new() };
            spelling.clear();
            spelling.extend(outline.map(|word| word as u64));
            spelling.extend(name.bytes().chain([0]).map(u64::from));
            (name, host.spell(datatype, spelling, MAX_WORDS, |child| Some(handles::get(child)?.number)))
        };
        let refusal = spelled.err().map(Reason::from);
        if let Some(reason) = refusal {
            *spelling = vec![reason as u64, outline[0] as u64];
        }
        if let Some(layout) = self.layouts.get(spelling) {
            return Some(layout.clone());
        }

        let (hash, words) = (FixedState::default().hash_one(&spelling), spelling.len() as u64);
        let place = hash as usize % self.strangers.len();
        let before = Some(self.strangers[place]).filter(|stranger| stranger.0 == hash).unwrap_or_default().1;
        // One use may be the only one, so by itself it counts only if it dwarfs the reading.
        let earned = if before == 0 { earned / 8 } else { earned };
        let credit = before.saturating_add(earned).saturating_add(HOST_WORD_NS * words);
        self.strangers[place] = (hash, credit);
        if credit < READING_PRICE + READING_WORD_NS * words && !(settings.force || settings.report) {
            return None;
        }
        let learn = || {
            // SAFETY: as above.
            let (read, is_predefined) = unsafe {
                (
                    refusal.map_or_else(|| Ok(host.read(datatype)?), Err),
                    refusal.is_none() && !host.is_derived(datatype),
                )
            };
            let layout =
                Arc::new(Layout::new(layer, read, outline[0] as usize, name, words, credit, is_predefined));
            let key = memory::collect(spelling.iter().copied());
            holding_float_exceptions(|| self.layouts.insert(key, layout.clone()));
            layout
        };
        on_own_stack(learn).ok()
    }
}

unsafe fn name(host: &Host, datatype: Handle) -> String {
    let (mut name, mut len) = ([0u8; MAX_NAME_LEN], 0);
    // SAFETY: the caller vouches for the type, and the buffer is long enough for any name.
    unsafe {
        if host.is_derived(datatype) {
            _ = host.functions.Type_get_name(datatype, name.as_mut_ptr().cast(), &mut len);
        }
    }
    // Open MPI names a resized type after its child, even if that has no name.
    let name = String::from_utf8_lossy(&name[..len as usize]);
    if name.trim_start_matches("Dup ").is_empty() { String::new() } else { name.into_owned() }
}
