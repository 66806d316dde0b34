//! Non-blocking calls whose data has yet to be unpacked.
//!
//! The program is given a *generalised request* in place of the host's own, the *inner* one. MPICH polls such
//! a request from inside every call that waits or tests, by whichever name or language it was reached, and
//! the poll unpacks. So the layer wraps none of those calls.
//!
//! Nothing polls a request that the program has freed. A receive that is freed while under way is therefore
//! *handed back*: cancelled, and posted again on the program's own buffer. Receives match in the order of
//! their posting, so all that could compete for its message are posted again with it. To make that possible,
//! a receive that is not staged is wrapped too if it is posted behind one that it competes with.

use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use packjit_jit::guest::{Memo, on_own_stack};
use packjit_mpi_host::{Error, Handle, HostType, Result};

use super::lock::SpinLock;
use super::parked::{self, Lent};
use super::staged::{Staged, Status};
use crate::layer::{Buffer, Layer};
use crate::reason::Reason;
use crate::report::{Outcome, Stopwatch};
use crate::stderr::fail;
use crate::types::Owned;

/// `MPIX_Grequest_start`: the functions to query, free, cancel, poll and wait, their state, and the request.
type Start = unsafe extern "C" fn(usize, usize, usize, usize, usize, *const Pending, &mut Handle) -> c_int;

/// Which messages a receive matches.
#[derive(Clone, Copy)]
pub struct Envelope {
    pub source: c_int,
    pub tag: c_int,
    pub comm: Handle,
}

/// What a request is for.
pub enum Work {
    /// A receive, or the receiving side of a collective with what its sending side lent to the host.
    Staged(Staged, #[expect(dead_code, reason = "it only has to live")] Lent),
    /// A receive into the program's own buffer, with a reference that keeps its type alive.
    Unstaged(Buffer, #[expect(dead_code, reason = "it only has to live")] Option<HostType<'static>>),
}

// SAFETY: MPI lets any thread complete a request, and the program leaves the buffer alone until one has.
unsafe impl Send for Work {}

struct Pending {
    layer: &'static Layer,
    function: &'static str,
    /// Held across calls to the host. A poll never waits for it.
    state: Mutex<State>,
}

struct State {
    outer: Handle,
    /// `None` once it has completed.
    inner: Option<Handle>,
    /// `None` once the data is delivered, or the receive has been handed back.
    work: Option<Work>,
    is_listed: bool,
    is_cancelled: bool,
    code: c_int,
    status: Status,
}

/// The receives that can be posted again, in the order of their posting, each with the program's request.
static RECEIVES: SpinLock<VecDeque<(Handle, Envelope, Arc<Pending>)>> = SpinLock::new(VecDeque::new());
/// Their number, which spares other calls the lock.
static LISTED: AtomicUsize = AtomicUsize::new(0);
static HAS_FREED_ONE: AtomicBool = AtomicBool::new(false);

/// The host's function that starts a generalised request, if it has one and polls as it should.
fn start_function(layer: &'static Layer) -> Option<Start> {
    static START: Memo<Option<Start>> = Memo::new();
    let owned = Owned::get(layer)?;
    *START.get_or_init(|| {
        owned.at_finalize(|_| hand_back(|_| true));
        let start = layer.host.library.symbol(c"MPIX_Grequest_start")?;
        // SAFETY: this is its prototype in MPICH and its descendants.
        Some(unsafe { transmute::<*mut c_void, Start>(start.as_ptr()) })
            .filter(|&start| polls_for_status(layer, start))
    })
}

/// Whether `MPI_Request_get_status` polls. In MPICH 4.0 it does not, and a loop around it would never end.
#[cold]
fn polls_for_status(layer: &Layer, start: Start) -> bool {
    extern "C" fn note(was_polled: &AtomicBool) -> c_int {
        was_polled.store(true, Relaxed);
        0
    }
    extern "C" fn nothing() -> c_int {
        0
    }
    let (mpi, was_polled, mut request) = (&layer.host.functions, AtomicBool::new(false), Handle::default());
    let [note, nothing] = [note as *const (), nothing as _].map(|function| function.addr());
    // SAFETY: the request is ours, and is gone before its state is.
    unsafe {
        start(nothing, nothing, nothing, note, nothing, (&raw const was_polled).cast(), &mut request) == 0
            && [
                mpi.Request_get_status(request, &mut 0, Status::default().0.as_mut_ptr()),
                mpi.Grequest_complete(request),
                mpi.Request_free(&mut request),
            ]
            .iter()
            .all(Result::is_ok)
            && was_polled.load(Relaxed)
    }
}

/// Whether a request on this communicator can be wrapped with no difference to the program.
///
/// # Safety
/// The communicator is valid.
pub unsafe fn may_wrap(layer: &'static Layer, comm: Handle) -> Outcome {
    start_function(layer).ok_or(Reason::NotPolled)?;
    // MPICH reports any error of a generalised request as MPI_ERR_OTHER, and not to the communicator. That
    // is unseen only if the inner request's error has already ended the program.
    // SAFETY: passed on to the caller.
    unsafe { errors_are_fatal(layer, comm) }?;
    if HAS_FREED_ONE.load(Relaxed) { Err(Reason::FreesReceives) } else { Ok(()) }
}

/// Refuses a communicator on which the program goes on after an error.
///
/// # Safety
/// The communicator is valid.
pub unsafe fn errors_are_fatal(layer: &Layer, comm: Handle) -> Outcome {
    let (host, mut handler) = (layer.host, Handle::default());
    // SAFETY: passed on to the caller. The handler comes with a reference, unless it is one of MPICH's own.
    unsafe {
        host.functions.Comm_get_errhandler(comm, &mut handler)?;
        let is_fatal = host.abi.clean(handler) == host.constants.errors_are_fatal;
        if !is_fatal || layer.open_mpi.is_some() {
            _ = host.functions.Errhandler_free(&mut handler);
        }
        if is_fatal { Ok(()) } else { Err(Reason::ErrorHandler) }
    }
}

#[inline]
pub fn any_are_listed() -> bool {
    LISTED.load(Relaxed) > 0
}

/// Wraps a receive that is not staged, if a message could match both it and a listed one.
///
/// # Safety
/// The host has just made `request` for these arguments.
pub unsafe fn wrap_if_rival(layer: &'static Layer, request: *mut Handle, buffer: Buffer, new: Envelope) {
    let (host, mut parent) = (layer.host, Handle::default());
    let agree = |a, b, any| a == b || a == any || b == any;
    let competes = |old: &Envelope| {
        old.comm == new.comm
            && agree(old.source, new.source, host.constants.any_source)
            && agree(old.tag, new.tag, host.constants.any_tag)
    };
    let has_rival =
        any_are_listed() && RECEIVES.with(|receives| receives.iter().any(|(_, old, _)| competes(old)));
    // SAFETY: passed on to the caller.
    unsafe {
        if has_rival
            && new.source != host.constants.proc_null
            && buffer.count <= c_int::MAX.into()
            && may_wrap(layer, new.comm).is_ok()
        {
            let is_derived = !host.abi.is_plainly_predefined(buffer.datatype);
            let has_parent =
                is_derived && host.functions.Type_contiguous(1, buffer.datatype, &mut parent).is_ok();
            let work = Work::Unstaged(buffer, has_parent.then(|| HostType::adopt(host, parent)));
            wrap(layer, "MPI_Irecv", request, work, Some(new));
        }
    }
}

/// Puts a generalised request in place of the one that the host has just stored. A receive has an envelope.
///
/// # Safety
/// [`may_wrap`] has allowed it, and `work` is what that request does.
pub unsafe fn wrap(
    layer: &'static Layer,
    function: &'static str,
    request: *mut Handle,
    work: Work,
    envelope: Option<Envelope>,
) {
    let abi = layer.host.abi;
    // SAFETY: passed on to the caller. The new request gets a reference, which `free` gives back.
    unsafe {
        let (inner, mut outer) = (abi.load(request, 0), Handle::default());
        let (work, is_listed, status) = (Some(work), envelope.is_some(), Status::default());
        let state =
            State { outer, inner: Some(inner), work, is_listed, is_cancelled: false, code: 0, status };
        let pending = Arc::new(Pending { layer, function, state: Mutex::new(state) });
        let [query, free, cancel, poll, wait] =
            [query as *const (), free as _, cancel as _, poll as _, wait as _]
                .map(|function| function.addr());
        let start =
            |start: Start| start(query, free, cancel, poll, wait, Arc::into_raw(pending.clone()), &mut outer);
        if start_function(layer).map(start) != Some(0) {
            fail("the MPI cannot make another request");
        }
        let outer = abi.clean(outer);
        pending.lock().outer = outer;
        abi.store(request, 0, outer);
        parked::reissued(&[inner, outer]);
        if let Some(envelope) = envelope {
            change_list(|receives| receives.push_back((outer, envelope, pending)));
        }
    }
}

fn change_list<T>(change: impl FnOnce(&mut VecDeque<(Handle, Envelope, Arc<Pending>)>) -> T) -> T {
    RECEIVES.with(|receives| {
        let result = change(receives);
        LISTED.store(receives.len(), Relaxed);
        result
    })
}

impl Pending {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Delivers the data and completes the program's request, if the inner one is complete. Says whether it is.
    fn poll(&self) -> bool {
        let Ok(mut state) = self.state.try_lock() else { return false };
        let (Some(mut inner), mut is_done) = (state.inner, 0) else { return true };
        // SAFETY: the inner request is ours alone.
        match unsafe { self.layer.host.functions.Test(&mut inner, &mut is_done, state.status.0.as_mut_ptr()) }
        {
            Ok(()) if is_done == 0 => return false,
            Err(Error::Failed { code, .. }) => state.code = code,
            _ => {}
        }
        let State { work, code, status, .. } = &mut *state;
        if let Some(Work::Staged(staged, _)) = work {
            let mut stopwatch = Stopwatch::start(self.layer.settings, self.function);
            // SAFETY: the status is the inner request's.
            unsafe { staged.deliver(self.layer, *code, status.0.as_ptr()) };
            staged.pieces.iter().for_each(|piece| stopwatch.resume(piece.row, Ok(()), 0));
        }
        *work = None;
        self.complete(&mut state);
        true
    }

    fn complete(&self, state: &mut State) {
        state.inner = None;
        if state.is_listed {
            drop(change_list(|receives| {
                receives.remove(receives.iter().position(|it| it.0 == state.outer)?)
            }));
        }
        // SAFETY: this happens once, as `inner` is now gone.
        _ = unsafe { self.layer.host.functions.Grequest_complete(state.outer) };
    }

    /// Takes a receive out of the host's queue. Says whether it is to be posted again.
    fn withdraw(&self, state: &mut State) -> Result<bool> {
        let (mpi, Some(mut inner)) =
            (&self.layer.host.functions, state.inner.filter(|_| state.work.is_some()))
        else {
            return Ok(false);
        };
        let (status, mut is_done, mut is_withdrawn) = (state.status.0.as_mut_ptr(), 0, 0);
        // SAFETY: the inner request is ours alone. It is not freed yet, as it may be all that keeps its
        // communicator alive.
        unsafe {
            if !state.is_cancelled {
                mpi.Cancel(&mut inner)?;
            }
            while is_done == 0 {
                mpi.Request_get_status(inner, &mut is_done, status)?;
            }
            mpi.Test_cancelled(status, &mut is_withdrawn)?;
        }
        Ok(is_withdrawn != 0 && !state.is_cancelled)
    }

    /// Posts a withdrawn receive again, on the program's own buffer.
    fn repost(&self, state: &mut State, Envelope { source, tag, comm }: Envelope) -> Result<()> {
        let (host, mut new, work) = (self.layer.host, Handle::default(), state.work.take());
        let (base, count, rebuilt, given) = match &work {
            Some(Work::Staged(staged, _)) => {
                let piece = &staged.pieces[0];
                let rebuilt = on_own_stack(|| host.create(piece.packer.datatype()))??;
                (piece.base, piece.count as c_int, Some(rebuilt), Handle::default())
            }
            Some(Work::Unstaged(buffer, _)) => (buffer.base, buffer.count as c_int, None, buffer.datatype),
            None => return Ok(()),
        };
        // SAFETY: these are the program's own arguments, or an equal type.
        unsafe {
            host.functions.Irecv(
                base,
                count,
                rebuilt.as_ref().map_or(given, HostType::handle),
                source,
                tag,
                comm,
                &mut new,
            )?;
            state
                .inner
                .replace(host.abi.clean(new))
                .map_or(Ok(()), |mut old| host.functions.Request_free(&mut old))
        }
    }
}

/// Gives the listed receives on some communicators back to the host, in the order that they had.
fn hand_back(is_chosen: impl Fn(Handle) -> bool) {
    // They stay listed, since the inner request of each has to be freed with it.
    let chosen: Vec<_> =
        RECEIVES.with(|receives| receives.iter().filter(|it| is_chosen(it.1.comm)).cloned().collect());
    let mut states: Vec<_> =
        chosen.iter().map(|(_, envelope, pending)| (pending, *envelope, pending.lock(), false)).collect();
    // The latest goes first, so that none of them gets a message that an earlier one should have had.
    for (pending, _, state, is_withdrawn) in states.iter_mut().rev() {
        *is_withdrawn = pending.withdraw(state).unwrap_or_else(|error| fail(error));
    }
    for (pending, envelope, mut state, is_withdrawn) in states {
        if is_withdrawn {
            pending.repost(&mut state, envelope).unwrap_or_else(|error| fail(error));
        }
        drop(state);
        pending.poll();
    }
}

/// Readies a request for `MPI_Request_free`.
///
/// # Safety
/// `request` is the program's argument.
#[inline]
pub unsafe fn before_free(layer: &Layer, request: *const Handle) {
    if !any_are_listed() || request.is_null() {
        return;
    }
    // SAFETY: passed on to the caller.
    let outer = unsafe { layer.host.abi.load(request, 0) };
    let listed = RECEIVES.with(|receives| receives.iter().find(|it| it.0 == outer).cloned());
    let Some((_, envelope, pending)) = listed.filter(|(_, _, pending)| !pending.poll()) else { return };
    HAS_FREED_ONE.store(true, Relaxed);
    hand_back(|comm| comm == envelope.comm);
    let mut state = pending.lock();
    if let Some(mut inner) = state.inner {
        // SAFETY: the inner request is ours, and now needs nothing of the layer.
        _ = unsafe { layer.host.functions.Request_free(&mut inner) };
        pending.complete(&mut state);
    }
}

/// Completing a request lets another thread free it, so a poll holds a reference of its own.
unsafe fn borrow(pending: *const Pending) -> Arc<Pending> {
    // SAFETY: the host passes the pointer that `wrap` gave it, while the request lives.
    unsafe {
        Arc::increment_strong_count(pending);
        Arc::from_raw(pending)
    }
}

unsafe extern "C" fn poll(pending: *const Pending, _status: *mut c_int) -> c_int {
    // SAFETY: see `borrow`.
    unsafe { borrow(pending) }.poll();
    0
}

unsafe extern "C" fn wait(
    count: c_int,
    all: *const *const Pending,
    _timeout: f64,
    _status: *mut c_int,
) -> c_int {
    for index in 0..count as usize {
        // SAFETY: the host passes so many of `wrap`'s pointers.
        let pending = unsafe { borrow(*all.add(index)) };
        while !pending.poll() {}
    }
    0
}

unsafe extern "C" fn query(pending: &Pending, status: *mut c_int) -> c_int {
    let state = pending.lock();
    // SAFETY: the host passes a status of its own ABI.
    unsafe { status.copy_from(state.status.0.as_ptr(), pending.layer.host.constants.status_len) };
    state.code
}

unsafe extern "C" fn cancel(pending: &Pending, _is_complete: c_int) -> c_int {
    let mut state = pending.lock();
    state.is_cancelled = true;
    // SAFETY: the inner request is ours alone.
    c_int::from(
        state
            .inner
            .is_some_and(|mut inner| unsafe { pending.layer.host.functions.Cancel(&mut inner) }.is_err()),
    )
}

unsafe extern "C" fn free(pending: *const Pending) -> c_int {
    // SAFETY: this is the reference that `wrap` gave the request.
    drop(unsafe { Arc::from_raw(pending) });
    0
}
