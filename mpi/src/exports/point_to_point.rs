//! Sends and receives. A staged message travels as `MPI_PACKED`, which matches any type on the other side.

use std::ffi::c_int;

use packjit_mpi_host::Handle;

use super::Address;
use crate::layer::Direction::{Receive, Send};
use crate::layer::Route::{Blocking, Exchange, Nonblocking, Persistent};
use crate::layer::{Buffer, Layer, Transfer};
use crate::requests::{self, Status, Tracked};

/// Stands for the peer of a call that names none. It is no ABI's `MPI_PROC_NULL`.
pub const SOME_PEER: c_int = 0;

impl Layer {
    /// Makes a blocking call. `status` is that of a receive.
    #[inline(always)]
    unsafe fn block(
        &'static self,
        transfer: Transfer,
        peer: c_int,
        status: *mut c_int,
        host: impl FnOnce(Buffer, *mut c_int) -> c_int,
    ) -> c_int {
        // SAFETY: these are the program's arguments, and the status is the one that the host fills.
        unsafe {
            match self.stage(transfer, peer) {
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
        peer: c_int,
        request: *mut Handle,
        host: impl FnOnce(Buffer) -> c_int,
    ) -> c_int {
        // SAFETY: these are the program's arguments, and on success the host has stored a request.
        unsafe {
            match self.stage(transfer, peer) {
                Err(declined) => declined.answered(self, host(transfer.buffer)),
                Ok(mut staged) => {
                    let (code, is_persistent) = (host(staged.buffer()), transfer.route == Persistent);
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

/// Defines functions whose arguments start with a buffer, each with its large-count form. That goes through the
/// plain form if it can, since the host may have only that, and a larger message is too large to stage.
macro_rules! messages {
    ([$($name:ident $large:ident $route:ident $direction:ident),*] $parameters:tt $body:tt) => {
        $(messages!($name $large $route $direction $parameters $body);)*
    };
    ($name:ident $large:ident $route:ident $direction:ident ($($rest:ident: $type:ty),*)
        {|$layer:ident, $transfer:ident, $host:ident| $body:expr}) => {
        export!($name(base: Address, count: c_int, datatype: Handle, $($rest: $type),*) |$layer, next| {
            let buffer = Buffer { base, count: count.into(), datatype };
            let $transfer = Transfer { function: stringify!($name), route: $route, direction: $direction, buffer };
            let $host = |buffer: Buffer, $($rest),*| next(buffer.base, buffer.count as c_int, buffer.datatype, $($rest),*);
            $body
        });
        export!($large(base: Address, count: i64, datatype: Handle, $($rest: $type),*) |_, next| {
            match count.try_into() {
                Ok(count) => $name(base, count, datatype, $($rest),*),
                Err(_) => next(base, count, datatype, $($rest),*),
            }
        });
    };
}

messages! {
    [MPI_Send MPI_Send_c Blocking Send, MPI_Ssend MPI_Ssend_c Blocking Send, MPI_Rsend MPI_Rsend_c Blocking Send]
    (peer: c_int, tag: c_int, comm: Handle)
    {|layer, transfer, host| layer.block(transfer, peer, std::ptr::null_mut(), |buffer, _| host(buffer, peer, tag, comm))}
}

messages! {
    [MPI_Recv MPI_Recv_c Blocking Receive]
    (peer: c_int, tag: c_int, comm: Handle, status: *mut c_int)
    {|layer, transfer, host| layer.block(transfer, peer, status, |buffer, status| host(buffer, peer, tag, comm, status))}
}

messages! {
    [MPI_Mrecv MPI_Mrecv_c Blocking Receive]
    (message: Address, status: *mut c_int)
    {|layer, transfer, host| layer.block(transfer, SOME_PEER, status, |buffer, status| host(buffer, message, status))}
}

messages! {
    [
        MPI_Isend MPI_Isend_c Nonblocking Send,
        MPI_Issend MPI_Issend_c Nonblocking Send,
        MPI_Irsend MPI_Irsend_c Nonblocking Send,
        MPI_Irecv MPI_Irecv_c Nonblocking Receive,
        MPI_Send_init MPI_Send_init_c Persistent Send,
        MPI_Ssend_init MPI_Ssend_init_c Persistent Send,
        MPI_Rsend_init MPI_Rsend_init_c Persistent Send,
        MPI_Recv_init MPI_Recv_init_c Persistent Receive
    ]
    (peer: c_int, tag: c_int, comm: Handle, request: *mut Handle)
    {|layer, transfer, host| layer.post(transfer, peer, request, |buffer| host(buffer, peer, tag, comm, request))}
}

export!(MPI_Sendrecv(
    source: Address, source_count: c_int, source_type: Handle, to: c_int, send_tag: c_int,
    base: Address, count: c_int, datatype: Handle, from: c_int, tag: c_int, comm: Handle, status: *mut c_int,
) |layer, next| {
    let side = |direction, base, count: c_int, datatype| {
        let buffer = Buffer { base, count: count.into(), datatype };
        Transfer { function: "MPI_Sendrecv", route: Exchange, direction, buffer }
    };
    layer.block(side(Send, source, source_count, source_type), to, std::ptr::null_mut(), |sent, _| {
        layer.block(side(Receive, base, count, datatype), from, status, |received, status| {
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
    (Ok(sent), Ok(count)) => MPI_Sendrecv(source, sent, source_type, to, send_tag, base, count, datatype, from, tag, comm, status),
    _ => next(source, source_count, source_type, to, send_tag, base, count, datatype, from, tag, comm, status),
});
