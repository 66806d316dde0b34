//! The layer as a whole: the host that it works for, and whether it is switched on.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use packjit_jit::guest::Memo;
use packjit_mpi_host::{Handle, Host};

use crate::open_mpi::Proof;
use crate::report;
use crate::settings::{Settings, settings};

/// The three arguments that describe a program's data.
#[derive(Clone, Copy)]
pub struct Buffer {
    pub base: *mut c_void,
    pub count: i64,
    pub datatype: Handle,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// The program's data is read.
    Send,
    Receive,
}

/// Exists only once the host runs, and only if the layer can work with it.
pub struct Layer {
    pub host: &'static Host,
    pub settings: &'static Settings,
    /// If there is one the layer packs inside Open MPI. If not, the host is taken for an MPICH.
    pub open_mpi: Option<Proof>,
    /// Whether it is MPICH itself. Its descendants, such as Intel MPI, pack and send in their own ways.
    pub is_mpich: bool,
    /// Whether it cuts a contiguous message anywhere, though a receiver with a derived type then aborts.
    pub splits_elements: bool,
}

static LAYER: Memo<Option<Layer>> = Memo::new();

impl Layer {
    #[inline]
    pub fn get() -> Option<&'static Layer> {
        LAYER.get().or_else(Layer::start)?.as_ref()
    }

    #[cold]
    fn start() -> Option<&'static Option<Layer>> {
        report::note_call();
        let host = Host::find().ok().filter(|host| host.is_running())?;
        extern "C" fn in_child() {
            Stop::Fork.set(true);
        }
        Some(LAYER.get_or_init(|| {
            // SAFETY: the handler only sets a flag.
            unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
            let proof = host.is_open_mpi().then(|| Proof::of(host)).transpose();
            let open_mpi = proof.inspect_err(|&why| report::stay_out(why)).ok()?;
            let is_mpich = host.version.starts_with("MPICH");
            let is_old =
                ["MPICH 3.", "MPICH 4.0", "MPICH 4.1"].iter().any(|old| host.version.starts_with(old));
            let splits_elements = is_old && host.build.contains("ch4:ucx");
            Some(Layer { host, settings: settings(), open_mpi, is_mpich, splits_elements })
        }))
    }
}

/// What can stop the layer from taking on new transfers.
#[derive(Clone, Copy)]
pub enum Stop {
    Program = 1,
    Finalize = 2,
    /// The child may have inherited a lock, and has no place in the job anyway.
    Fork = 4,
}

static STOPS: AtomicU8 = AtomicU8::new(0);

impl Stop {
    pub fn set(self, is_stopped: bool) {
        match is_stopped {
            true => STOPS.fetch_or(self as u8, Relaxed),
            false => STOPS.fetch_and(!(self as u8), Relaxed),
        };
    }
}

#[inline]
pub fn is_enabled() -> bool {
    STOPS.load(Relaxed) == 0
}

thread_local!(static IS_HOSTS_TURN: Cell<bool> = const { Cell::new(false) });

/// Makes a call into Open MPI in which it is to pack with its own code.
pub fn by_host_alone<T>(call: impl FnOnce() -> T) -> T {
    let _restore = scopeguard::guard(IS_HOSTS_TURN.replace(true), |before| IS_HOSTS_TURN.set(before));
    call()
}

pub fn is_hosts_turn() -> bool {
    IS_HOSTS_TURN.get()
}
