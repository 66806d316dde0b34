//! Large-count calls on a host that has none.
//!
//! A program that suits several MPIs looks for `MPI_Send_c` and its kin at run time, and finds the layer's
//! whatever the host. So the layer makes the call through the plain form.

use std::ffi::c_int;

use packjit_mpi_host::{Handle, Host, HostType, Result};

use super::parked::{self, Lent};
use super::peers;
use super::prototype::{Call, Form, List, Prototype};
use crate::layer::{Buffer, Direction};
use crate::stderr::fail;

/// A count that is too large for an `int` becomes so many chunks of this many items, and a rest.
const CHUNK: i64 = 1 << 30;

/// Calls `plain` with the equal of the arguments of a large-count function.
///
/// # Safety
/// The program has called the function that `prototype` describes, with these arguments.
#[cold]
pub unsafe fn call_narrowed(
    prototype: &Prototype,
    arguments: &mut [usize],
    plain: &dyn Fn(&[usize]) -> c_int,
) -> c_int {
    let host =
        Host::find().unwrap_or_else(|error| fail(format_args!("cannot call {}_c: {error}", prototype.name)));
    let (mut call, mut lent) = (Call::new(host, prototype, arguments), Lent::default());
    // SAFETY: passed on to the caller.
    unsafe {
        let all_peers = peers::of(&call).unwrap_or_default();
        for (direction, peers) in [Direction::Send, Direction::Receive].into_iter().zip(all_peers) {
            let Some(side) = prototype.side(direction) else { continue };
            let buffer = call.buffer(side);
            if side.form != Form::Uniform {
                let blocks: Option<Vec<_>> = (0..peers.blocks).map(|index| call.block(side, index)).collect();
                let Some(blocks) = blocks.filter(|blocks| !blocks.is_empty()) else { continue };
                let is_wide = Prototype { is_large: false, ..*prototype }.has_wide_displacements(side);
                let counts = List::new(blocks.iter().map(|block| block.0.count), false);
                let Some((counts, places)) =
                    counts.zip(List::new(blocks.iter().map(|block| block.1), is_wide))
                else {
                    return fail_for_count(host, call.comm());
                };
                call.arguments[side.at + 1..][..2].copy_from_slice(&[counts.address(), places.address()]);
                lent.lists.extend([counts, places]);
            } else if c_int::try_from(buffer.count).is_err() {
                if peers.blocks == 0 && !prototype.has_one_buffer() || buffer.count < 0 {
                    call.arguments[side.at + 1] = buffer.count.min(0).signum() as usize;
                    continue;
                }
                let Ok(whole) = as_one_item(host, buffer) else { return fail_for_count(host, call.comm()) };
                call.arguments[side.at + 1..][..2].copy_from_slice(&[1, whole.handle().0]);
                call.types.push(whole.into());
            }
        }
        let code = plain(call.arguments);
        if let Some(request) = prototype.request.filter(|_| code == 0 && !lent.lists.is_empty()) {
            parked::park(host.abi.load(call.arguments[request] as *const Handle, 0), lent);
        }
        code
    }
}

/// A type of which one item is all of a buffer.
unsafe fn as_one_item(host: &Host, Buffer { count, datatype, .. }: Buffer) -> Result<HostType<'_>> {
    let (mpi, mut lb, mut extent) = (&host.functions, 0, 0);
    // SAFETY: the caller vouches for the type, and the new ones are ours.
    unsafe {
        let make = |make: &dyn Fn(&mut Handle) -> Result<()>| {
            let mut new = Handle::default();
            make(&mut new).map(|()| HostType::adopt(host, new))
        };
        mpi.Type_get_extent(datatype, &mut lb, &mut extent)?;
        let chunk = make(&|new| mpi.Type_contiguous(CHUNK as c_int, datatype, new))?;
        let lengths = [c_int::try_from(count / CHUNK).unwrap_or(-1), (count % CHUNK) as c_int];
        let places = [0, (count - count % CHUNK).wrapping_mul(extent)];
        let members = host.abi.array(&[chunk.handle(), datatype]);
        let both =
            make(&|new| mpi.Type_create_struct(2, lengths.as_ptr(), places.as_ptr(), members.as_ptr(), new))?;
        make(&|new| mpi.Type_create_resized(both.handle(), lb, count.wrapping_mul(extent), new))?.commit()
    }
}

/// Raises the error of a host that has been given too large a count.
///
/// # Safety
/// The communicator is valid.
pub unsafe fn fail_for_count(host: &Host, comm: Option<Handle>) -> c_int {
    let (comm, code) = (comm.unwrap_or(host.constants.comm_self), host.constants.err_count);
    // SAFETY: passed on to the caller.
    _ = unsafe { host.functions.Comm_call_errhandler(comm, code) };
    code
}
