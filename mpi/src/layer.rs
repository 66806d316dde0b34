//! The decision that every intercepted call starts with: take this buffer on, or leave it to the host?

use std::ffi::{c_int, c_void};
use std::sync::{Arc, OnceLock};

use packjit::Packer;
use packjit_mpi_host::{Handle, Host};

use crate::layout::{Layout, Need};
use crate::process;
use crate::reason::Reason;
use crate::report::Row;
use crate::settings::{SETTINGS, Settings};
use crate::staged::Staged;
use crate::types::{self, Entry};

/// No data lies in the first page. A buffer that starts there is an error for the host to raise.
const FIRST_ADDRESS: i64 = 4096;

/// The three arguments that describe a program's data.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub base: *mut c_void,
    pub count: i64,
    pub datatype: Handle,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Send,
    Receive,
}

/// How a message travels, which decides what is safe and what pays.
#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Blocking,
    Nonblocking,
    Persistent,
    /// A send and a receive at once.
    Exchange,
    /// The buffer holds so many messages.
    Collective(usize),
}

impl Route {
    pub fn messages(self) -> usize {
        if let Route::Collective(messages) = self { messages } else { 1 }
    }
}

/// The other end of a message.
#[derive(Clone, Copy)]
pub struct Peer {
    pub rank: c_int,
    /// `None` where the call does not say, or there are several.
    pub comm: Option<Handle>,
}

impl Peer {
    /// Its rank is no ABI's `MPI_PROC_NULL`.
    pub const UNNAMED: Peer = Peer { rank: 0, comm: None };

    pub fn of(rank: c_int, comm: Handle) -> Peer {
        Peer { rank, comm: Some(comm) }
    }

    pub fn is_self(self, host: &Host) -> bool {
        let (comm, mut own) = (self.comm.filter(|&comm| !host.is_null_comm(comm)), 0);
        // SAFETY: the program has passed this communicator to the call that is running.
        comm.is_some_and(|comm| unsafe { host.functions.Comm_rank(comm, &mut own) }.is_ok())
            && own == self.rank
    }
}

/// One buffer of an intercepted call.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub function: &'static str,
    pub route: Route,
    pub direction: Direction,
    pub buffer: Buffer,
    pub peer: Peer,
}

/// A buffer that compiled code can move.
pub struct Accepted<'a> {
    pub layout: &'a Arc<Layout>,
    pub packer: &'a Packer,
    pub count: usize,
    pub bytes: usize,
}

/// A buffer that is left to the host. If its type is a stranger, the host's answer tells whether it is
/// committed.
#[must_use]
pub struct Declined(Option<(&'static str, Buffer, types::Epoch)>);

impl Declined {
    /// For a buffer that the host will not look at.
    pub const UNUSED: Declined = Declined(None);

    pub fn awaits_answer(&self) -> bool {
        self.0.is_some()
    }

    /// Takes note of the host's result, and passes it on.
    #[inline]
    pub fn answered(&self, layer: &Layer, code: c_int) -> c_int {
        if let (Some((function, buffer, epoch)), 0) = (self.0, code) {
            // SAFETY: the host has just accepted the type.
            let entry = unsafe { types::accepted(layer, buffer, epoch) };
            if let Some(row) = entry.and_then(|entry| entry.row.as_ref()) {
                row.record(function, buffer.count, Err(Reason::Unproven));
            }
        }
        code
    }
}

/// Exists only where the host's ABI is known.
pub struct Layer {
    pub host: &'static Host,
    pub settings: &'static Settings,
}

static LAYER: OnceLock<Option<Layer>> = OnceLock::new();

impl Layer {
    /// Whether the program has called any of the layer's functions.
    pub fn was_called() -> bool {
        LAYER.get().is_some()
    }

    #[inline]
    pub fn get() -> Option<&'static Layer> {
        LAYER.get_or_init(|| Some(Layer { host: Host::find().ok()?, settings: &SETTINGS })).as_ref()
    }

    /// Runs `attempt` if compiled code can move the buffer, and reports how it went.
    ///
    /// # Safety
    /// The program passed `buffer` to the MPI function that is now running.
    #[inline(always)]
    pub unsafe fn attempt<T>(
        &self,
        function: &'static str,
        buffer: Buffer,
        need: Need,
        attempt: impl FnOnce(Accepted, Option<&Arc<Row>>) -> Result<T, Reason>,
    ) -> Result<T, Declined> {
        if buffer.count <= 0 {
            return Err(Declined::UNUSED);
        }
        let buffer = Buffer { datatype: self.host.abi.clean(buffer.datatype), ..buffer };
        // SAFETY: the program keeps the type alive while it makes the call.
        let Some(entry) = (unsafe { types::find(self, buffer, need) }) else {
            return Err(Declined(Some((function, buffer, types::Epoch::now()))));
        };
        let result = self.accept(entry, buffer, need).and_then(|it| attempt(it, entry.row.as_ref()));
        if let Some(row) = &entry.row {
            row.record(function, buffer.count, result.as_ref().map(drop).map_err(|&reason| reason));
        }
        result.map_err(|_| Declined::UNUSED)
    }

    #[inline(always)]
    fn accept<'a>(&self, entry: &'a Entry, buffer: Buffer, need: Need) -> Result<Accepted<'a>, Reason> {
        let (count, need) = (buffer.count as usize, if self.settings.force { Need::Now } else { need });
        let layout = entry.layout(self.host, count, need == Need::Now)?;
        if layout.is_contiguous(count) {
            return Err(Reason::Contiguous);
        }
        let packer = layout.packer(count, need)?;
        let bytes = layout.size.checked_mul(count).ok_or(Reason::Arguments)?;
        if (buffer.base as i64).wrapping_add(layout.true_lb) < FIRST_ADDRESS {
            return Err(Reason::Arguments);
        }
        if !process::is_host_memory(move || layout.addresses(buffer.base, count)) {
            return Err(Reason::MaybeGpu);
        }
        Ok(Accepted { layout, packer, count, bytes })
    }

    /// Gives a message a staging buffer, if that is safe and pays. A send that starts now is packed.
    ///
    /// # Safety
    /// The program passed this buffer and peer to the MPI function that is now running.
    #[inline]
    pub unsafe fn stage(&'static self, transfer: Transfer) -> Result<Staged, Declined> {
        if transfer.peer.rank == self.host.constants.proc_null {
            return Err(Declined::UNUSED);
        }
        // A persistent request is made to be used often, and cannot change its mind later.
        let need = if transfer.route == Route::Persistent { Need::Now } else { Need::Message };
        // SAFETY: passed on to the caller.
        unsafe {
            self.attempt(transfer.function, transfer.buffer, need, |accepted, row| {
                Staged::new(self, transfer, &accepted, row)
            })
        }
    }
}
