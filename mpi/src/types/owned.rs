//! The MPI objects that the layer makes for itself, and frees as `MPI_Finalize` begins.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use packjit_jit::guest::{Lock, Memo};
use packjit_mpi_host::{Handle, Result};

use super::dense::DenseTypes;
use crate::layer::{Layer, Stop};

pub struct Owned {
    layer: &'static Layer,
    /// Of this rank alone. Its errors are returned, so the host can be asked about a doubtful handle.
    pub comm: Handle,
    /// Nobody waits for this lock, so the host may be called under it.
    dense_types: Mutex<Option<DenseTypes>>,
    at_finalize: Lock<Option<fn(&Layer)>>,
}

static OWNED: Memo<Option<Owned>> = Memo::new();

/// The copy function of the layer's attributes.
pub extern "C" fn never_copy(_: Handle, _: c_int, _: usize, _: usize, _: usize, copied: &mut c_int) -> c_int {
    *copied = 0;
    0
}

impl Owned {
    /// Only for a thread that is in one of the program's MPI calls, and not deep inside the host.
    #[inline]
    pub fn get(layer: &'static Layer) -> Option<&'static Owned> {
        /// Two threads must not make communicators with one tag at once.
        static TURN: Mutex<()> = Mutex::new(());
        let make = || TURN.try_lock().ok().map(|_turn| OWNED.get_or_init(|| Owned::new(layer).ok()));
        OWNED.get().or_else(make)?.as_ref()
    }

    #[cold]
    fn new(layer: &'static Layer) -> Result<Owned> {
        const TAG: c_int = 0x706a;
        let (mpi, constants) = (&layer.host.functions, &layer.host.constants);
        let (mut group, mut comm, mut keyval) = (Handle::default(), Handle::default(), 0);
        // SAFETY: each handle is made here before it is used. A duplicate would run the program's callbacks.
        unsafe {
            mpi.Comm_group(constants.comm_self, &mut group)?;
            mpi.Comm_create_group(constants.comm_self, group, TAG, &mut comm)?;
            mpi.Group_free(&mut group)?;
            mpi.Comm_set_errhandler(comm, constants.errors_return)?;
            mpi.Comm_create_keyval(never_copy as _, finalize, &mut keyval, null_mut())?;
            mpi.Comm_set_attr(constants.comm_self, keyval, null_mut())?;
            // The attribute keeps its key alive.
            mpi.Comm_free_keyval(&mut keyval)?;
        }
        Ok(Owned { layer, comm, dense_types: Mutex::default(), at_finalize: Lock::new(None) })
    }

    /// Has `work` run as `MPI_Finalize` begins.
    pub fn at_finalize(&self, work: fn(&Layer)) {
        self.at_finalize.with(|slot| *slot = Some(work));
    }

    /// Runs `work` on the dense types, unless another thread has them.
    pub fn with_dense_types<T>(&self, work: impl FnOnce(&mut DenseTypes) -> T) -> Option<T> {
        Some(work(self.dense_types.try_lock().ok()?.get_or_insert_with(|| DenseTypes::new(self.layer.host))))
    }
}

/// The standard has `MPI_Finalize` start by deleting the attributes of `MPI_COMM_SELF`, however it is called.
extern "C" fn finalize(_: Handle, _: c_int, _: *mut c_void, _: *mut c_void) -> c_int {
    Stop::Finalize.set(true);
    if let Some(Some(owned)) = OWNED.get() {
        if let Some(work) = owned.at_finalize.with(Option::take) {
            work(owned.layer);
        }
        _ = owned.dense_types.try_lock().map(|mut made| made.take());
        // SAFETY: the layer has stopped, and so does not use the communicator again.
        _ = unsafe { owned.layer.host.functions.Comm_free(&mut { owned.comm }) };
    }
    0
}
