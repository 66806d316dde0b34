//! The data of one direction of a call, on its way through a staging buffer.

use std::ffi::{c_int, c_void};

use packjit::{Packer, Routine};
use packjit_jit::guest::on_own_stack;
use smallvec::SmallVec;

use super::parked::Lent;
use super::pool::Loan;
use crate::layer::Layer;
use crate::reason::Reason;
use crate::report::Row;
use crate::stderr::fail;
use crate::types::Taken;

/// Ends a receive's staging buffer until the host fills it. After a truncation the status cannot say whether
/// it did: Open MPI's holds the length that was sent, and MPICH 4 delivers nothing and leaves a stale length.
const CANARY: [u8; 8] = 0xd6e8_feb8_6659_fd93_u64.to_le_bytes();

/// Room for an `MPI_Status` of any ABI.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct Status(pub [c_int; 8]);

/// Some of the program's data, and its place in the staging buffer. It has its own reference to the code,
/// since the program may free the type while the message is under way.
pub struct Piece {
    pub packer: Packer,
    pub base: *mut c_void,
    pub count: usize,
    pub offset: usize,
    pub row: Option<&'static Row>,
}

// SAFETY: MPI lets any thread complete a request, and the program leaves `base` alone until one has.
unsafe impl Send for Piece {}

impl Piece {
    fn taken(&self) -> Taken<'_> {
        let bytes = self.packer.datatype().size() * self.count;
        Taken { packer: &self.packer, base: self.base, count: self.count, bytes }
    }
}

/// It is empty until it has a buffer.
#[derive(Default)]
pub struct Staged {
    pub lent: Lent,
    /// What is to be unpacked, and so nothing for a send.
    pub pieces: SmallVec<[Piece; 1]>,
    /// Whether the buffer has been filled from the program's.
    pub is_packed: bool,
}

impl Staged {
    pub fn is_empty(&self) -> bool {
        self.lent.buffer.is_none()
    }

    /// Readies a buffer for a message whose length a status will give.
    pub fn await_message(taken: Taken, buffer: &mut [u8]) -> Result<(), Reason> {
        // Code for a new count takes memory, and once the message is here it is too late to decline.
        if taken.count > 1 {
            taken.packer.prepare_for(Routine::PackAndUnpack, taken.count)?;
        }
        buffer.last_chunk_mut().map(|end| *end = CANARY).ok_or(Reason::Unprofitable)
    }

    /// Fills the program's buffer once the host has finished. `code` is its result.
    ///
    /// # Safety
    /// The pieces are still valid. Unless the buffer was packed, `status` is the receive's if `code` is success.
    pub unsafe fn deliver(&mut self, layer: &Layer, code: c_int, status: *const c_int) {
        let Some(buffer) = self.lent.buffer.as_mut().map(Loan::bytes) else { return };
        let room = buffer.len();
        // SAFETY: passed on to the caller.
        let arrived = (code == 0 && !self.is_packed).then(|| unsafe { length(layer, status) });
        let len = match arrived.filter(|&len| len <= room) {
            Some(len) => len,
            None if self.is_packed || !buffer.ends_with(&CANARY) => room,
            None => 0,
        };
        for piece in &self.pieces {
            let mut taken = piece.taken();
            if len < room {
                taken = shortened(layer, taken, len);
            }
            // SAFETY: passed on to the caller.
            unsafe { taken.unpack(0, &buffer[piece.offset..][..taken.bytes]) }
                .unwrap_or_else(|error| fail(error));
        }
    }
}

/// The bytes that a receive got.
unsafe fn length(layer: &Layer, status: *const c_int) -> usize {
    let (mpi, mut is_cancelled, mut len) = (&layer.host.functions, 0, 0);
    // SAFETY: passed on to the caller.
    let read = unsafe {
        mpi.Test_cancelled(status, &mut is_cancelled).and(mpi.Get_count(
            status,
            layer.host.constants.packed,
            &mut len,
        ))
    };
    read.unwrap_or_else(|error| fail(error));
    // A length too large for an int is negative, and so huge here.
    if is_cancelled == 0 { len as usize } else { 0 }
}

/// The part of a receive that a short message fills. The program may have named more memory than it has.
#[cold]
fn shortened<'a>(layer: &Layer, taken: Taken<'a>, len: usize) -> Taken<'a> {
    let datatype = taken.packer.datatype();
    // Of a message that ends inside an element, MPICH stores the whole elements and the others every byte.
    let whole = || (0..=len).rfind(|&len| datatype.elements_in(len).is_some()).unwrap_or(0);
    let is_plain = !layer.is_mpich || len.is_multiple_of(datatype.size());
    let bytes = if is_plain { len } else { on_own_stack(whole).unwrap_or(len) };
    Taken { count: bytes.div_ceil(datatype.size()), bytes, ..taken }
}
