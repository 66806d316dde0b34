//! A table from live handles to their layouts, which is read without a lock.
//!
//! Handles are reused, so the host is made to tell us when a type dies, whoever frees it. It does so only
//! after the last transfer of that type has ended.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

use packjit_jit::guest::Memo;
use packjit_mpi_host::Handle;

use super::layout::Layout;
use super::owned::never_copy;
use crate::layer::Layer;
use crate::open_mpi::{Subclass, Type};

/// Room for tens of thousands of live types. Only the pages that are used take memory.
const BUCKET_BITS: u32 = 14;

/// An empty one has the handle 0, which is no type's.
pub struct Slot {
    handle: AtomicUsize,
    layout: AtomicPtr<Layout>,
}

#[repr(align(64))]
struct Bucket([Slot; 4]);

static TABLE: [Bucket; 1 << BUCKET_BITS] = [const {
    Bucket([const { Slot { handle: AtomicUsize::new(0), layout: AtomicPtr::new(null_mut()) } }; _])
}; _];

static KEYVAL: Memo<c_int> = Memo::new();

#[inline]
fn slot(of: Handle, holding: Handle) -> Option<&'static Slot> {
    let bucket = &TABLE[of.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - BUCKET_BITS)];
    bucket.0.iter().find(|slot| slot.handle.load(Acquire) == holding.0)
}

/// # Safety
/// If the handle is a type's, that type outlives `'a`.
#[inline]
pub unsafe fn get<'a>(datatype: Handle) -> Option<&'a Layout> {
    // SAFETY: the slot keeps its layout until the type dies.
    slot(datatype, datatype).filter(|_| datatype.0 != 0).map(|slot| unsafe { &*slot.layout.load(Relaxed) })
}

/// Where a type could be remembered. Only one thread at a time may fill slots.
pub fn free_slot(datatype: Handle) -> Option<&'static Slot> {
    slot(datatype, Handle(0))
}

impl Slot {
    /// Remembers a type's layout, unless the host will not tell of the type's death.
    ///
    /// # Safety
    /// The type is live, and this is its `free_slot`.
    pub unsafe fn fill(&self, layer: &'static Layer, datatype: Handle, layout: Arc<Layout>) {
        // SAFETY: passed on to the caller.
        if layout.is_predefined || unsafe { watch(layer, datatype) }.is_some() {
            self.layout.store(Arc::into_raw(layout).cast_mut(), Relaxed);
            self.handle.store(datatype.0, Release);
        }
    }
}

unsafe fn watch(layer: &'static Layer, datatype: Handle) -> Option<()> {
    static SUBCLASS: Memo<Subclass> = Memo::new();
    extern "C" fn destructor(datatype: *mut Type) {
        forget(Handle(datatype.addr()));
    }
    extern "C" fn delete_attribute(_: Handle, _: c_int, datatype: *mut c_void, _: *mut c_void) -> c_int {
        forget(Handle(datatype.addr()));
        0
    }
    let mpi = &layer.host.functions;
    // SAFETY: the caller vouches for the type, and the callbacks have the prototypes that the host expects.
    unsafe {
        if let Some(proof) = &layer.open_mpi {
            SUBCLASS.get_or_init(|| Subclass::new(proof, destructor)).adopt(datatype);
            return Some(());
        }
        let create = || {
            let mut keyval = 0;
            mpi.Type_create_keyval(never_copy as _, delete_attribute, &mut keyval, null_mut())
                .map(|()| keyval)
        };
        mpi.Type_set_attr(datatype, *KEYVAL.get_or_try_init(create).ok()?, datatype.0 as _).ok()
    }
}

/// Forgets a type that the program is about to free, if it has our attribute.
///
/// Otherwise the type may die inside MPICH's progress engine. Some builds give up their lock there to run the
/// attribute's callback, and another thread then enters the network library too.
///
/// # Safety
/// `datatype` is the program's argument to `MPI_Type_free`.
#[inline]
pub unsafe fn before_free(layer: &Layer, datatype: *const Handle) {
    // SAFETY: passed on to the caller. A type that is in the table is valid.
    unsafe {
        if let Some(&keyval) = KEYVAL.get().filter(|_| !datatype.is_null()) {
            let datatype = layer.host.abi.load(datatype, 0);
            if get(datatype).is_some_and(|layout| !layout.is_predefined) {
                _ = layer.host.functions.Type_delete_attr(datatype, keyval);
            }
        }
    }
}

/// The host may call this from inside its progress engine, so it must not call the host.
fn forget(datatype: Handle) {
    if let Some(slot) = slot(datatype, datatype) {
        let layout = slot.layout.load(Relaxed);
        slot.handle.store(0, Release);
        // SAFETY: `fill` gave the slot this reference.
        drop(unsafe { Arc::from_raw(layout) });
    }
}
