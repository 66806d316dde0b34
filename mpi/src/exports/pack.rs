//! `MPI_Pack` and `MPI_Unpack`.

use std::ffi::c_int;
use std::slice;

use packjit::{Destination, Source};
use packjit_mpi_host::Handle;

use super::Address;
use crate::layer::{Accepted, Buffer, Layer};
use crate::layout::Need;
use crate::reason::Reason;
use crate::report::fail;
use crate::witness::Witness;

/// The packed side of a call. `P` is `int`, or `MPI_Count` in the large-count forms.
#[derive(Clone, Copy)]
struct Stream<P> {
    start: *mut u8,
    len: P,
    /// The position.
    at: *mut P,
    comm: Handle,
}

impl<P: Copy + Into<i64> + TryFrom<i64>> Stream<P> {
    /// Runs `transfer` on the next bytes and moves past them. A stream that is too short is the host's
    /// business: Open MPI refuses it and MPICH fills it.
    #[inline(always)]
    unsafe fn advance(
        self,
        layer: &Layer,
        bytes: usize,
        transfer: impl FnOnce(*mut u8) -> packjit::Result<usize>,
    ) -> Result<c_int, Reason> {
        if self.start.is_null() || self.at.is_null() || layer.host.is_null_comm(self.comm) {
            return Err(Reason::Arguments);
        }
        // SAFETY: the pointers are not null, and the range is checked against the length that the program
        // gave.
        unsafe {
            let at: i64 = (*self.at).into();
            let end = at.checked_add_unsigned(bytes as u64).filter(|&end| at >= 0 && end <= self.len.into());
            let end = end.and_then(|end| P::try_from(end).ok()).ok_or(Reason::Arguments)?;
            transfer(self.start.add(at as usize)).map_err(|_| Reason::Arguments)?;
            *self.at = end;
        }
        Ok(0)
    }

    #[inline(always)]
    unsafe fn pack(self, layer: &Layer, buffer: Buffer, next: impl FnOnce() -> c_int) -> c_int {
        // SAFETY: `advance` gives `bytes` of the program's stream, and the rest is the program's word.
        unsafe {
            let packed = layer.attempt(
                "MPI_Pack",
                buffer,
                Need::Pack,
                |Accepted { layout, packer, count, bytes }, _| {
                    // The host's plain MPI_Pack could not check so much.
                    if c_int::try_from(bytes).is_err() && layer.settings.verify {
                        return Err(Reason::Arguments);
                    }
                    self.advance(layer, bytes, |at| {
                        let packed = slice::from_raw_parts_mut(at, bytes);
                        let len = packer.pack(Source::from_raw(buffer.base), count, packed)?;
                        if layer.settings.verify {
                            Witness::borrowing(layer.host, buffer)
                                .unwrap_or_else(|error| fail(error))
                                .verify(&layout.datatype, packed);
                        }
                        Ok(len)
                    })
                },
            );
            packed.unwrap_or_else(|declined| declined.answered(layer, next()))
        }
    }

    #[inline(always)]
    unsafe fn unpack(self, layer: &Layer, buffer: Buffer, next: impl FnOnce() -> c_int) -> c_int {
        // SAFETY: as in `pack`.
        unsafe {
            let unpacked = layer.attempt(
                "MPI_Unpack",
                buffer,
                Need::Pack,
                |Accepted { packer, count, bytes, .. }, _| {
                    self.advance(layer, bytes, |at| {
                        packer.unpack(
                            slice::from_raw_parts(at, bytes),
                            Destination::from_raw(buffer.base),
                            count,
                        )
                    })
                },
            );
            unpacked.unwrap_or_else(|declined| declined.answered(layer, next()))
        }
    }
}

impl Stream<i64> {
    /// Makes a large-count call through the plain form, if its numbers fit, since the host may have only
    /// that.
    unsafe fn narrowed(
        self,
        count: i64,
        plain: impl FnOnce(c_int, c_int, *mut c_int) -> c_int,
    ) -> Option<c_int> {
        // SAFETY: a position that is not null is the program's.
        let wide = unsafe { self.at.as_mut() }?;
        let mut position = c_int::try_from(*wide).ok()?;
        let code = plain(count.try_into().ok()?, self.len.try_into().ok()?, &mut position);
        *wide = position.into();
        Some(code)
    }
}

export!(MPI_Pack(
    base: Address, count: c_int, datatype: Handle, start: *mut u8, len: c_int, at: *mut c_int, comm: Handle,
) |layer, next| {
    let (stream, buffer) = (Stream { start, len, at, comm }, Buffer { base, count: count.into(), datatype });
    stream.pack(layer, buffer, || next(base, count, datatype, start, len, at, comm))
});

export!(MPI_Unpack(
    start: *mut u8, len: c_int, at: *mut c_int, base: Address, count: c_int, datatype: Handle, comm: Handle,
) |layer, next| {
    let (stream, buffer) = (Stream { start, len, at, comm }, Buffer { base, count: count.into(), datatype });
    stream.unpack(layer, buffer, || next(start, len, at, base, count, datatype, comm))
});

export!(MPI_Pack_c(
    base: Address, count: i64, datatype: Handle, start: *mut u8, len: i64, at: *mut i64, comm: Handle,
) |layer, next| {
    let (stream, buffer) = (Stream { start, len, at, comm }, Buffer { base, count, datatype });
    stream
        .narrowed(count, |count, len, at| MPI_Pack(base, count, datatype, start, len, at, comm))
        .unwrap_or_else(|| stream.pack(layer, buffer, || next(base, count, datatype, start, len, at, comm)))
});

export!(MPI_Unpack_c(
    start: *mut u8, len: i64, at: *mut i64, base: Address, count: i64, datatype: Handle, comm: Handle,
) |layer, next| {
    let (stream, buffer) = (Stream { start, len, at, comm }, Buffer { base, count, datatype });
    stream
        .narrowed(count, |count, len, at| MPI_Unpack(start, len, at, base, count, datatype, comm))
        .unwrap_or_else(|| stream.unpack(layer, buffer, || next(start, len, at, base, count, datatype, comm)))
});
