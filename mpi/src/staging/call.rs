//! One call, from the program's arguments to the data in place.

use std::ffi::c_int;
use std::mem::take;

use packjit_mpi_host::Handle;

use super::parked;
use super::peers;
use super::pending::{self, Envelope, Work};
use super::prototype::{Call, Form, Parameters, Pattern, Prototype};
use super::side::Side;
use super::staged::{Staged, Status};
use crate::layer::{Direction, Layer, is_enabled};
use crate::profit::{self, Route};
use crate::reason::Reason;
use crate::report::{Outcome, Stopwatch};
use crate::types;

/// Whether a call needs a closer look. It is made anew for each function, and is all that most calls pay if
/// they are left to the host.
///
/// # Safety
/// As for [`stage`].
#[inline(always)]
pub unsafe fn may_concern(layer: &'static Layer, prototype: &Prototype, arguments: &[usize]) -> bool {
    let (settings, is_open_mpi) = (layer.settings, layer.open_mpi.is_some());
    let Some(route) = prototype.route() else { return settings.report && !is_open_mpi };
    if is_open_mpi && (prototype.request.is_some() || !settings.force && !profit::may_stage_on_open_mpi()) {
        return false;
    }
    let may_pay = |side: Option<Parameters>| {
        // SAFETY: passed on to the caller.
        side.is_some_and(|side| unsafe { may_pay(layer, prototype, side, route, arguments) })
    };
    settings.force
        || may_pay(prototype.sides[0])
        || may_pay(prototype.sides[1])
        || is_posted_receive(prototype) && pending::any_are_listed()
}

#[inline(always)]
unsafe fn may_pay(
    layer: &'static Layer,
    prototype: &Prototype,
    side: Parameters,
    route: Route,
    arguments: &[usize],
) -> bool {
    let (buffer, is_open_mpi) = (prototype.buffer(layer.host, side, arguments), layer.open_mpi.is_some());
    if side.form == Form::Types {
        return true;
    }
    if layer.host.abi.is_plainly_predefined(buffer.datatype) {
        return false;
    }
    // The host checks a message's type in any case. A collective's may be an argument that it ignores.
    let is_checked =
        prototype.pattern == Pattern::Message && buffer.count > 0 && !is_open_mpi && is_enabled();
    // SAFETY: the type is alive during the call, if it is one at all.
    let layout =
        unsafe { if is_checked { types::used(layer, buffer) } else { types::known(buffer.datatype) } };
    match layout {
        None => !is_checked && !is_open_mpi,
        Some(_) if side.form == Form::Counts || layer.settings.report => true,
        Some(layout) => profit::of_staging(layer, layout, buffer.count, route).is_ok(),
    }
}

#[inline(always)]
fn is_posted_receive(prototype: &Prototype) -> bool {
    prototype.pattern == Pattern::Message && prototype.request.is_some() && prototype.sides[1].is_some()
}

/// Makes a call through `host`, with those of its sides staged for which that is safe and pays.
///
/// # Safety
/// The program has called the function that `prototype` describes, with these arguments.
#[inline(never)]
pub unsafe fn stage(
    layer: &'static Layer,
    prototype: &Prototype,
    arguments: &mut [usize],
    host: &dyn Fn(&[usize]) -> c_int,
) -> c_int {
    let mut stopwatch = Stopwatch::start(layer.settings, prototype.name);
    let mut call = Call::new(layer.host, prototype, arguments);
    // SAFETY: passed on to the caller. On success the host has filled the status or the request.
    unsafe {
        let mut staged = [Staged::default(), Staged::default()];
        let all_peers = is_enabled().then(|| peers::of(&call)).flatten().unwrap_or_default();
        for direction in [Direction::Send, Direction::Receive] {
            let (peers, staged) = (all_peers[direction as usize], &mut staged[direction as usize]);
            // A buffer that is sent and then replaced is staged once, as a receive that starts full.
            let is_replaced =
                direction == Direction::Send && prototype.has_one_buffer() && all_peers[1].blocks > 0;
            if let Some(parameters) = prototype.side(direction).filter(|_| peers.blocks > 0 && !is_replaced) {
                let side = Side { layer, parameters, direction, peers };
                let outcome = side.pays(&call).and_then(|()| may_deliver(layer, &call, direction));
                if let Err(reason) = outcome.and_then(|()| side.stage(&mut call, &mut stopwatch, staged)) {
                    side.count_refusal(&call, &mut stopwatch, reason);
                }
            }
        }
        let [sent, received] = &mut staged;
        if let Some(request) = prototype.request.map(|index| call.arguments[index] as *mut Handle) {
            let code = host(call.arguments);
            if code == 0 {
                posted(layer, &call, request, sent, received);
            }
            return code;
        }
        if received.is_empty() {
            return host(call.arguments);
        }
        let mut spare = Status::default();
        let mut status = spare.0.as_mut_ptr();
        match prototype.status.map(|index| &mut call.arguments[index]) {
            Some(given) if *given == layer.host.constants.status_ignore => *given = status as usize,
            Some(given) => status = *given as *mut c_int,
            None => {}
        }
        let code = host(call.arguments);
        received.deliver(layer, code, status);
        code
    }
}

/// Whether a side's data would surely reach the program.
#[inline]
unsafe fn may_deliver(layer: &'static Layer, call: &Call, direction: Direction) -> Outcome {
    match (direction, call.prototype.request, call.comm()) {
        // SAFETY: passed on to the caller.
        (Direction::Receive, Some(_), Some(comm)) => unsafe { pending::may_wrap(layer, comm) },
        // Over TCP, Open MPI writes a message that is too long past the end of a contiguous buffer.
        (Direction::Receive, _, comm) if layer.open_mpi.is_some() => {
            // SAFETY: passed on to the caller.
            unsafe { pending::errors_are_fatal(layer, comm.ok_or(Reason::Function)?) }
        }
        _ => Ok(()),
    }
}

/// Sees to it that a request which the host has just made delivers its data and returns its buffers.
#[inline]
unsafe fn posted(
    layer: &'static Layer,
    call: &Call,
    request: *mut Handle,
    sent: &mut Staged,
    received: &mut Staged,
) {
    let receive = call.prototype.side(Direction::Receive).filter(|_| is_posted_receive(call.prototype));
    let envelope = receive.and_then(|side| {
        let source = side.peer?;
        Some(Envelope { source: call.int(source), tag: call.int(source + 1), comm: call.comm()? })
    });
    // SAFETY: passed on to the caller.
    unsafe {
        if !received.is_empty() {
            let work = Work::Staged(take(received), take(&mut sent.lent));
            pending::wrap(layer, call.prototype.name, request, work, envelope);
        } else if !sent.is_empty() {
            parked::park(layer.host.abi.load(request, 0), take(&mut sent.lent));
        } else if let Some((side, envelope)) = receive.zip(envelope) {
            pending::wrap_if_rival(layer, request, call.buffer(side), envelope);
        }
    }
}
