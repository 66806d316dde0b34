//! What the layer knows about each `MPI_Datatype` handle.
//!
//! A type starts as a candidate, which costs two words in a table. Once it has been used enough it gets an
//! [`Entry`], as an attribute, so that the host says when the handle dies, whoever frees it.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex, OnceLock};

use packjit_mpi_host::{Error, Handle, Host};

use crate::layer::{Buffer, Layer};
use crate::layout::{Layout, Need};
use crate::reason::Reason;
use crate::report::Row;

/// Use is counted in bytes moved, and a call counts as this many more.
const CALL_CREDIT: usize = 4096;
/// The use that pays for an attribute and for reading a small type, which take a few microseconds.
const ENTRY_CREDIT: usize = 64 * CALL_CREDIT;
/// The same for a first `MPI_Pack`, which may be the only use, and can run at the speed of `memcpy`.
const FIRST_PACK_CREDIT: usize = 2 << 20;
/// The use that pays for reading one argument of a constructor.
const ARGUMENT_CREDIT: usize = 16;
/// The same on first use, which may be the only one: the reading must then be lost in the call's own time.
const FIRST_ARGUMENT_CREDIT: usize = 4096;
/// Past this a description takes gigabytes, or repeats a shared child without end.
const MAX_ARGUMENTS: usize = 1 << 25;

const TABLE_BITS: u32 = 11;
const WAYS: usize = 4;

/// Mirrors the attributes, since asking the host takes as long as a small pack. A way is filled under
/// [`KEYVAL`]'s lock, and emptied only when its own type dies, so readers need no lock.
#[repr(align(64))]
struct Bucket([(AtomicUsize, AtomicPtr<Entry>); WAYS]);

/// The last type of this hash that was seen to be committed. Types that collide share their credit.
struct Candidate {
    handle: AtomicUsize,
    credit: AtomicUsize,
}

static ENTRIES: [Bucket; 1 << TABLE_BITS] =
    [const { Bucket([const { (AtomicUsize::new(0), AtomicPtr::new(null_mut())) }; WAYS]) }; _];
static CANDIDATES: [Candidate; 1 << TABLE_BITS] =
    [const { Candidate { handle: AtomicUsize::new(0), credit: AtomicUsize::new(0) } }; _];
static KEYVAL: Mutex<Option<c_int>> = Mutex::new(None);
static FREED: AtomicUsize = AtomicUsize::new(0);

/// Changes when any type is freed, which another thread may do while a call blocks.
#[derive(Clone, Copy, PartialEq)]
pub struct Epoch(usize);

impl Epoch {
    #[inline]
    pub fn now() -> Epoch {
        Epoch(FREED.load(Relaxed))
    }
}

pub struct Entry {
    handle: Handle,
    size: usize,
    credit: AtomicUsize,
    /// The credit at which to try reading the type again.
    retry_at: AtomicUsize,
    layout: OnceLock<Result<Arc<Layout>, Reason>>,
    pub row: Option<Arc<Row>>,
}

impl Entry {
    /// The type's layout, once its use has paid for reading it from the host.
    #[inline]
    pub fn layout(&self, host: &Host, count: usize, at_once: bool) -> Result<&Arc<Layout>, Reason> {
        let known = self.layout.get().or_else(|| self.read(host, count, at_once));
        known.ok_or(Reason::Cold)?.as_ref().map_err(|&reason| reason)
    }

    #[cold]
    fn read(&self, host: &Host, count: usize, at_once: bool) -> Option<&Result<Arc<Layout>, Reason>> {
        let before = self.credit.load(Relaxed);
        let credit = earn(&self.credit, self.size, count);
        let price = if before == 0 { FIRST_ARGUMENT_CREDIT } else { ARGUMENT_CREDIT };
        let allowed = if at_once { MAX_ARGUMENTS } else { MAX_ARGUMENTS.min(credit / price) };
        if !at_once && credit < self.retry_at.load(Relaxed) {
            return None;
        }
        let mut budget = allowed;
        // SAFETY: an entry is dropped when its type dies.
        let layout = match unsafe { host.read_within(self.handle, &mut budget) } {
            Err(Error::TooLong) if allowed < MAX_ARGUMENTS => {
                self.retry_at.store(credit.saturating_mul(2), Relaxed);
                return None;
            }
            Err(Error::TooLong) => Err(Reason::TooLong),
            Err(Error::Disagrees) => Err(Reason::Disagrees),
            Err(_) => Err(Reason::Unsupported),
            Ok(datatype) => Layout::of(host, datatype, allowed - budget),
        };
        Some(self.layout.get_or_init(|| layout))
    }
}

/// Adds one call's credit and returns the total. A race loses a call's worth, which is cheaper than a lock.
fn earn(credit: &AtomicUsize, size: usize, count: usize) -> usize {
    let total = credit.load(Relaxed).saturating_add(size.saturating_mul(count)).saturating_add(CALL_CREDIT);
    credit.store(total, Relaxed);
    total
}

#[inline]
fn index(handle: Handle) -> usize {
    handle.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - TABLE_BITS)
}

/// The entry of a type that is known to be committed and has been used enough.
///
/// # Safety
/// The handle is clean, and if it is a type's, that type outlives `'a`.
#[inline(always)]
pub unsafe fn find<'a>(layer: &Layer, buffer: Buffer, need: Need) -> Option<&'a Entry> {
    let handle = buffer.datatype;
    // An empty way or candidate holds 0.
    if handle.0 == 0 {
        return None;
    }
    if let Some((_, entry)) = ENTRIES[index(handle)].0.iter().find(|way| way.0.load(Acquire) == handle.0) {
        // SAFETY: `forget` empties the way before it drops the entry, and only once the type has died.
        return Some(unsafe { &*entry.load(Relaxed) });
    }
    if CANDIDATES[index(handle)].handle.load(Relaxed) != handle.0 {
        return None;
    }
    // SAFETY: only a type that the host has accepted becomes a candidate.
    unsafe { promote(layer, buffer, need) }
}

/// Notes that the host has moved data with a type for which [`find`] had no entry, so that it is committed.
///
/// # Safety
/// It has, in a call that began at `epoch`.
#[inline(never)]
pub unsafe fn accepted<'a>(layer: &Layer, buffer: Buffer, epoch: Epoch) -> Option<&'a Entry> {
    let candidate = &CANDIDATES[index(buffer.datatype)].handle;
    if epoch != Epoch::now() || candidate.load(Relaxed) == buffer.datatype.0 {
        return None;
    }
    candidate.store(buffer.datatype.0, Relaxed);
    // SAFETY: no type has been freed since the host accepted this one.
    unsafe { promote(layer, buffer, Need::Pack) }
}

/// Notes that `MPI_Type_commit` succeeded.
#[inline]
pub fn committed(handle: Handle) {
    let candidate = &CANDIDATES[index(handle)];
    candidate.handle.store(handle.0, Relaxed);
    candidate.credit.store(0, Relaxed);
}

/// Notes that the program is freeing a type, whose handle may come back uncommitted.
#[inline]
pub fn freeing(handle: Handle) {
    FREED.store(FREED.load(Relaxed).wrapping_add(1), Relaxed);
    let candidate = &CANDIDATES[index(handle)];
    if candidate.handle.load(Relaxed) == handle.0 {
        candidate.handle.store(0, Relaxed);
        candidate.credit.store(0, Relaxed);
    }
}

/// Credits a candidate with one use, and gives it an entry if that is enough.
///
/// # Safety
/// The type is committed and outlives `'a`.
#[inline(never)]
unsafe fn promote<'a>(layer: &Layer, buffer: Buffer, need: Need) -> Option<&'a Entry> {
    let (handle, settings, mut size) = (buffer.datatype, layer.settings, 0);
    // SAFETY: the caller vouches for the type.
    unsafe { layer.host.functions.Type_size_x(handle, &mut size) }.ok()?;
    let (credit, size) = (&CANDIDATES[index(handle)].credit, usize::try_from(size).ok()?);
    let before = credit.load(Relaxed);
    let price = if before == 0 && need == Need::Pack { FIRST_PACK_CREDIT } else { ENTRY_CREDIT };
    if earn(credit, size, buffer.count as usize) < price
        && !(need == Need::Now || settings.force || settings.report)
    {
        return None;
    }
    // SAFETY: as above.
    unsafe { attach(layer, handle, size, before) }
}

/// Finds or makes a type's attribute.
///
/// # Safety
/// As for [`promote`].
#[cold]
unsafe fn attach<'a>(layer: &Layer, handle: Handle, size: usize, credit: usize) -> Option<&'a Entry> {
    // Waiting could deadlock with a callback that holds one of the host's locks.
    let mut keyval = KEYVAL.try_lock().ok()?;
    let (host, ways) = (layer.host, &ENTRIES[index(handle)].0);
    // With only sessions there is no MPI_COMM_SELF, and a keyval dies with the last session.
    if !host.is_running() {
        return None;
    }
    // SAFETY: the type is live, and the only value ever stored under the keyval is a boxed entry.
    unsafe {
        if let Some((_, entry)) = ways.iter().find(|way| way.0.load(Acquire) == handle.0) {
            return Some(&*entry.load(Relaxed));
        }
        let free_way = ways.iter().find(|way| way.0.load(Acquire) == 0);
        let (mut entry, mut found) = (null_mut::<c_void>(), 0);
        // A predefined type never dies, so its way is all that it needs.
        let keyval = if host.is_derived(handle) {
            Some(create_keyval(host, &mut keyval)?)
        } else {
            free_way.and(Some(None))?
        };
        if let Some(keyval) = keyval {
            host.functions.Type_get_attr(handle, keyval, &mut entry, &mut found).ok()?;
        }
        if found == 0 {
            let row = layer.settings.report.then(|| Row::of(host, handle, size));
            let (credit, retry_at) = (credit.into(), ENTRY_CREDIT.into());
            entry = Box::into_raw(Box::new(Entry {
                handle,
                size,
                credit,
                retry_at,
                layout: OnceLock::new(),
                row,
            }))
            .cast();
            if keyval.is_some_and(|keyval| host.functions.Type_set_attr(handle, keyval, entry).is_err()) {
                drop(Box::from_raw(entry.cast::<Entry>()));
                return None;
            }
        }
        if let Some((key, value)) = free_way {
            value.store(entry.cast(), Relaxed);
            key.store(handle.0, Release);
        }
        Some(&*entry.cast())
    }
}

fn create_keyval(host: &Host, keyval: &mut Option<c_int>) -> Option<c_int> {
    /// A duplicate of a type has its own handle, and so needs its own entry.
    extern "C" fn never_copy(_: Handle, _: c_int, _: usize, _: usize, _: usize, copied: &mut c_int) -> c_int {
        *copied = 0;
        0
    }
    if keyval.is_none() {
        let mut new = 0;
        // SAFETY: both callbacks have the standard's signatures.
        unsafe { host.functions.Type_create_keyval(never_copy as _, forget, &mut new, null_mut()) }.ok()?;
        *keyval = Some(new);
    }
    *keyval
}

/// The host may call this from inside its progress engine, so it must not call the host.
unsafe extern "C" fn forget(_: Handle, _: c_int, entry: *mut c_void, _: *mut c_void) -> c_int {
    // SAFETY: `attach` boxed it, and the host deletes an attribute once.
    let entry = unsafe { Box::from_raw(entry.cast::<Entry>()) };
    for (key, _) in &ENTRIES[index(entry.handle)].0 {
        _ = key.compare_exchange(entry.handle.0, 0, Release, Relaxed);
    }
    freeing(entry.handle);
    0
}
