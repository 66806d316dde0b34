//! A message on its way through a staging buffer.

use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex, PoisonError};

use packjit::{Datatype, Destination, Packer, Source};
use packjit_mpi_host::{Handle, Host, signature};

use crate::layer::{Accepted, Buffer, Direction, Layer, Route, Transfer};
use crate::layout::{Layout, Need};
use crate::reason::Reason;
use crate::report::{Row, fail};
use crate::staging::Staging;
use crate::witness::Witness;
use crate::{process, profit};

/// Ends a receive's staging buffer until the host fills it. After a truncation the status cannot say whether
/// it did: Open MPI's holds the length that was sent, and MPICH 4 delivers nothing and leaves a stale length.
const CANARY: [u8; 8] = 0xd6e8_feb8_6659_fd93_u64.to_le_bytes();

/// Holds all that it needs, since the program may free the type while the message is under way.
pub struct Staged {
    host: &'static Host,
    layout: Arc<Layout>,
    base: *mut c_void,
    count: usize,
    staging: Staging,
    pub direction: Direction,
    row: Option<Arc<Row>>,
    witness: Option<Witness>,
}

// SAFETY: MPI lets any thread complete a request, and the program leaves `base` alone until one has.
unsafe impl Send for Staged {}

impl Staged {
    /// # Safety
    /// The program passed this buffer to the MPI function that is now running, and keeps it valid for as long
    /// as the message is under way.
    #[inline(never)]
    pub unsafe fn new(
        layer: &'static Layer,
        transfer: Transfer,
        accepted: &Accepted,
        row: Option<&Arc<Row>>,
    ) -> Result<Staged, Reason> {
        let (host, Transfer { route, direction, buffer, .. }) = (layer.host, transfer);
        if matches!(route, Route::Nonblocking | Route::Persistent) && process::may_hide_completions() {
            return Err(Reason::HiddenCompletion);
        }

        if accepted.bytes < CANARY.len() {
            return Err(Reason::Unprofitable);
        }
        if !layer.settings.force {
            // SAFETY: passed on to the caller.
            let timing = unsafe { accepted.layout.trials.timing(host, transfer, accepted) }?;
            if !profit::pays(host, transfer, accepted, timing) {
                return Err(Reason::Unprofitable);
            }
        }
        accepted.layout.addresses(buffer.base, accepted.count).ok_or(Reason::Arguments)?;
        // SAFETY: the type is live during the call, and the caller vouches for the data.
        let witness = || unsafe { Witness::owning(host, buffer) }.unwrap_or_else(|error| fail(error));
        let witness = (layer.settings.verify && direction == Direction::Send).then(witness);
        let mut staged = Staged {
            host,
            layout: accepted.layout.clone(),
            base: buffer.base,
            count: accepted.count,
            staging: Staging::take(accepted.bytes).ok_or(Reason::NoStaging)?,
            direction,
            row: row.cloned(),
            witness,
        };
        if route != Route::Persistent {
            staged.start();
        }
        Ok(staged)
    }

    /// The staging buffer, as the host is to see it.
    pub fn buffer(&mut self) -> Buffer {
        let bytes = self.staging.bytes();
        Buffer {
            base: bytes.as_mut_ptr().cast(),
            count: bytes.len() as i64,
            datatype: self.host.constants.packed,
        }
    }

    pub fn datatype(&self) -> &Datatype {
        &self.layout.datatype
    }

    /// Readies a persistent request for another round.
    pub fn restart(&mut self, function: &'static str) {
        if let Some(row) = &self.row {
            row.record(function, self.count as i64, Ok(()));
        }
        self.start();
    }

    fn start(&mut self) {
        match self.direction {
            Direction::Send => self.pack(),
            Direction::Receive => *self.canary() = CANARY,
        }
    }

    fn canary(&mut self) -> &mut [u8; CANARY.len()] {
        self.staging.bytes().last_chunk_mut().unwrap_or_else(|| fail("a staging buffer is too short"))
    }

    /// Fills the staging buffer from the program's.
    pub fn pack(&mut self) {
        // SAFETY: `new` was promised that the buffer stays valid.
        let (source, packed) = (unsafe { Source::from_raw(self.base) }, self.staging.bytes());
        packer(&self.layout).pack(source, self.count, packed).unwrap_or_else(|e| fail(e));
        if let Some(witness) = &self.witness {
            witness.verify(&self.layout.datatype, packed);
        }
    }

    /// Fills the program's buffer from the whole staging buffer.
    pub fn unpack(&mut self) {
        // SAFETY: `new` was promised that the buffer stays valid.
        let destination = unsafe { Destination::from_raw(self.base) };
        packer(&self.layout)
            .unpack(self.staging.bytes(), destination, self.count)
            .unwrap_or_else(|e| fail(e));
    }

    /// Delivers what a completed receive got. `code` is its result.
    ///
    /// # Safety
    /// If `code` is success, `status` is the receive's.
    pub unsafe fn finish(&mut self, code: c_int, status: *const c_int) {
        if self.direction == Direction::Send {
            return;
        }
        if code != 0 {
            return self.salvage();
        }
        let (mpi, mut cancelled, mut len) = (&self.host.functions, 0, 0);
        // SAFETY: the caller vouches for the status.
        let read = unsafe {
            mpi.Test_cancelled(status, &mut cancelled).and(mpi.Get_count(
                status,
                self.host.constants.packed,
                &mut len,
            ))
        };
        read.unwrap_or_else(|error| fail(error));
        // A length too large for an int is negative, and so huge here.
        match (len as usize).cmp(&self.staging.bytes().len()) {
            _ if cancelled != 0 => {}
            std::cmp::Ordering::Less => self.unpack_prefix(len as usize),
            std::cmp::Ordering::Equal => self.unpack(),
            std::cmp::Ordering::Greater => self.salvage(),
        }
    }

    /// Ends a receive that failed or has no status: delivers the data if the host filled the buffer.
    pub fn salvage(&mut self) {
        if self.direction == Direction::Receive && *self.canary() != CANARY {
            self.unpack();
        }
    }

    #[cold]
    fn unpack_prefix(&mut self, len: usize) {
        let (datatype, packed) = (&self.layout.datatype, &self.staging.bytes()[..len]);
        // SAFETY: `new` was promised that the buffer stays valid.
        unsafe {
            if signature::splits_element(datatype, len) {
                unpack_by_host(self.host, packed, self.base, self.count, datatype)
                    .unwrap_or_else(|e| fail(e));
            } else {
                // The program may have named more memory than it has, so only the elements that came are
                // named.
                let (destination, count) = (Destination::from_raw(self.base), len.div_ceil(datatype.size()));
                packer(&self.layout).unpack_range(packed, 0, destination, count).unwrap_or_else(|e| fail(e));
            }
        }
    }
}

fn packer(layout: &Layout) -> &Packer {
    layout.packer(0, Need::Now).unwrap_or_else(|reason| fail(reason))
}

/// The hosts differ over a message that ends inside an element, and their `MPI_Unpack` does not do as their
/// receive does. So the host gets the message again, from this rank to itself.
unsafe fn unpack_by_host(
    host: &Host,
    packed: &[u8],
    base: *mut c_void,
    count: usize,
    datatype: &Datatype,
) -> packjit_mpi_host::Result<()> {
    /// Two threads must not create communicators with one tag at once.
    static TURN: Mutex<()> = Mutex::new(());
    const TAG: c_int = 0x706a;
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let (mpi, constants, rebuilt) = (&host.functions, &host.constants, host.create(datatype)?);
    let (mut group, mut comm) = (Handle::default(), Handle::default());
    let (data, len, status) = (packed.as_ptr().cast(), packed.len() as c_int, constants.status_ignore as _);
    // SAFETY: the caller vouches for the destination, and each handle is made here before it is used.
    unsafe {
        mpi.Comm_group(constants.comm_self, &mut group)?;
        mpi.Comm_create_group(constants.comm_self, group, TAG, &mut comm)?;
        mpi.Comm_set_errhandler(comm, constants.errors_return)?;
        // MPICH may call this a mismatch of types, once it has stored the whole elements.
        _ = mpi.Sendrecv(
            data,
            len,
            constants.packed,
            0,
            0,
            base,
            count as c_int,
            rebuilt.handle(),
            0,
            0,
            comm,
            status,
        );
        mpi.Comm_free(&mut comm).and(mpi.Group_free(&mut group))
    }
}
