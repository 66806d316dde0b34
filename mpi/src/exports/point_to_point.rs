//! Sends and receives. A staged message travels as `MPI_PACKED`, which matches any type on the other side.

use std::ffi::c_int;

use packjit_mpi_host::Handle;

use super::Address;
use crate::layer::Direction::{Receive, Send};
use crate::layer::Route::{Blocking, Exchange, Nonblocking, Persistent};
use crate::layer::{Buffer, Layer, Peer, Transfer};
use crate::requests::{self, Status, Tracked};

impl Layer {
    #[inline(always)]
    unsafe fn send(&'static self, transfer: Transfer, host: impl FnOnce(Buffer) -> c_int) -> c_int {
        // SAFETY: these are the program's arguments.
        match unsafe { self.stage(transfer) } {
            Err(declined) => declined.answered(self, host(transfer.buffer)),
            Ok(mut staged) => host(staged.buffer()),
        }
    }

    #[inline(always)]
    unsafe fn receive(
        &'static self,
        transfer: Transfer,
        status: *mut c_int,
        host: impl FnOnce(Buffer, *mut c_int) -> c_int,
    ) -> c_int {
        // SAFETY: these are the program's arguments, and the status is the one that the host fills.
        unsafe {
            match self.stage(transfer) {
                Err(declined) => declined.answered(self, host(transfer.buffer, status)),
                Ok(mut staged) => {
                    let mut spare = Status::default();
                    let status = Status::or_spare(self.host, status, &mut spare);
                    let code = host(staged.buffer(), status);
                    staged.finish(code, status);
                    code
                }
            }
        }
    }

    /// Makes a call that gives a request.
    #[inline(always)]
    unsafe fn post(
        &'static self,
        transfer: Transfer,
        request: *mut Handle,
        host: impl FnOnce(Buffer, *mut Handle) -> c_int,
    ) -> c_int {
        // SAFETY: these are the program's arguments, and on success the host has stored a request.
        unsafe {
            match self.stage(transfer) {
                Err(declined) => declined.answered(self, host(transfer.buffer, request)),
                Ok(mut staged) => {
                    let (code, is_persistent) =
                        (host(staged.buffer(), request), transfer.route == Persistent);
                    if code == 0 {
                        let tracked = Tracked { staged, is_persistent, is_under_way: !is_persistent };
                        requests::track(self.host.abi.load(request, 0), tracked);
                    }
                    code
                }
            }
        }
    }
}

/// Defines functions whose arguments start with a buffer, each with its large-count form. That goes through
/// the plain form if it can, since the host may have only that, and a larger message is too large to stage.
///
/// The parameters are those that the layer passes on, and then the status or request for `$method`.
macro_rules! messages {
    ($method:ident $parameters:tt $peer:expr, [$($names:tt),* $(,)?]) => {
        $(messages!(@one $method $parameters $peer, $names);)*
    };
    (@one $method:ident ($($rest:ident: $type:ty),*; $($out:ident: $out_type:ty)?) $peer:expr,
        ($name:ident $large:ident $route:ident $direction:ident)) => {
        export!($name(
            base: Address, count: c_int, datatype: Handle, $($rest: $type,)* $($out: $out_type)?
        ) |layer, next| {
            let (function, buffer) = (stringify!($name), Buffer { base, count: count.into(), datatype });
            let transfer = Transfer { function, route: $route, direction: $direction, buffer, peer: $peer };
            layer.$method(transfer, $($out,)? |Buffer { base, count, datatype } $(, $out)?| {
                next(base, count as c_int, datatype, $($rest,)* $($out)?)
            })
        });
        export!($large(
            base: Address, count: i64, datatype: Handle, $($rest: $type,)* $($out: $out_type)?
        ) |_, next| match count.try_into() {
            Ok(count) => $name(base, count, datatype, $($rest,)* $($out)?),
            Err(_) => next(base, count, datatype, $($rest,)* $($out)?),
        });
    };
}

messages!(send(peer: c_int, tag: c_int, comm: Handle;) Peer::of(peer, comm), [
    (MPI_Send MPI_Send_c Blocking Send),
    (MPI_Ssend MPI_Ssend_c Blocking Send),
    (MPI_Rsend MPI_Rsend_c Blocking Send),
]);

messages!(receive(peer: c_int, tag: c_int, comm: Handle; status: *mut c_int) Peer::of(peer, comm), [
    (MPI_Recv MPI_Recv_c Blocking Receive),
]);

messages!(receive(message: Address; status: *mut c_int) Peer::UNNAMED, [
    (MPI_Mrecv MPI_Mrecv_c Blocking Receive),
]);

messages!(post(peer: c_int, tag: c_int, comm: Handle; request: *mut Handle) Peer::of(peer, comm), [
    (MPI_Isend MPI_Isend_c Nonblocking Send),
    (MPI_Issend MPI_Issend_c Nonblocking Send),
    (MPI_Irsend MPI_Irsend_c Nonblocking Send),
    (MPI_Irecv MPI_Irecv_c Nonblocking Receive),
    (MPI_Send_init MPI_Send_init_c Persistent Send),
    (MPI_Ssend_init MPI_Ssend_init_c Persistent Send),
    (MPI_Rsend_init MPI_Rsend_init_c Persistent Send),
    (MPI_Recv_init MPI_Recv_init_c Persistent Receive),
]);

export!(MPI_Sendrecv(
    source: Address, source_count: c_int, source_type: Handle, to: c_int, send_tag: c_int,
    base: Address, count: c_int, datatype: Handle, from: c_int, tag: c_int, comm: Handle, status: *mut c_int,
) |layer, next| {
    let side = |direction, base, count: c_int, datatype, rank| {
        let buffer = Buffer { base, count: count.into(), datatype };
        Transfer { function: "MPI_Sendrecv", route: Exchange, direction, buffer, peer: Peer::of(rank, comm) }
    };
    layer.send(side(Send, source, source_count, source_type, to), |sent| {
        layer.receive(side(Receive, base, count, datatype, from), status, |received, status| {
            next(
                sent.base, sent.count as c_int, sent.datatype, to, send_tag,
                received.base, received.count as c_int, received.datatype, from, tag, comm, status,
            )
        })
    })
});

export!(MPI_Sendrecv_c(
    source: Address, source_count: i64, source_type: Handle, to: c_int, send_tag: c_int,
    base: Address, count: i64, datatype: Handle, from: c_int, tag: c_int, comm: Handle, status: *mut c_int,
) |_, next| match (source_count.try_into(), count.try_into()) {
    (Ok(sent), Ok(count)) =>
        MPI_Sendrecv(source, sent, source_type, to, send_tag, base, count, datatype, from, tag, comm, status),
    _ => next(source, source_count, source_type, to, send_tag, base, count, datatype, from, tag, comm, status),
});
