//! Finds the definition that a call would have reached without the layer.
//!
//! Usually that is the next one in the global scope: a profiler's, or else the host's. But a plug-in that is
//! loaded privately brings its own, which may be a real MPI, as under Python, or the serial stand-in that
//! many solvers ship. It may be unloaded again, and two plug-ins may each bring one.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use packjit_jit::guest::{Lock, Memo};
use packjit_mpi_host::{Error, Host, Library, object_at};

/// Enough to get from here to the layer's caller, however little is inlined.
const FRAMES: usize = 8;

#[derive(Clone, Copy)]
pub struct Definition {
    pub address: usize,
    /// Whether the function's handles are the host's.
    pub is_hosts: bool,
}

/// The definition of a function that comes after the layer's.
pub struct Next {
    name: &'static CStr,
    /// A global one in a process that has a real MPI, which can no longer change.
    settled: Memo<Option<Definition>>,
    /// A private host's, and the count of loads at which it was the only one.
    private_hosts: Memo<Definition>,
    only_hosts_at: AtomicU64,
    /// All that there were at a count of loads.
    candidates: Lock<(u64, Vec<Definition>)>,
}

impl Next {
    pub const fn new(name: &'static CStr) -> Next {
        Next {
            name,
            settled: Memo::new(),
            private_hosts: Memo::new(),
            only_hosts_at: AtomicU64::new(0),
            candidates: Lock::new((0, Vec::new())),
        }
    }

    /// `None` if nothing but the layer defines the function.
    #[inline]
    pub fn get(&self) -> Option<Definition> {
        self.settled.get().copied().unwrap_or_else(|| self.look_up())
    }

    #[cold]
    fn look_up(&self) -> Option<Definition> {
        let loads = load_count();
        if let Some(&hosts) = self.private_hosts.get().filter(|_| self.only_hosts_at.load(Relaxed) == loads) {
            return Some(hosts);
        }
        let known = self.candidates.with(|(at, candidates)| (*at == loads).then(|| candidates.clone()));
        let candidates = known.unwrap_or_else(|| {
            let found = self.search(loads);
            self.candidates.with(|candidates| *candidates = (loads, found.clone()));
            found
        });
        let callers = || {
            let address = Library::symbol_seen_from(&caller()?, self.name)?.addr().get();
            candidates.iter().find(|candidate| candidate.address == address)
        };
        (candidates.len() > 1).then(callers).flatten().or(candidates.first()).copied()
    }

    fn search(&self, loads: u64) -> Vec<Definition> {
        let host = Host::find();
        // SAFETY: the name is a C string.
        if let Some(global) = NonNull::new(unsafe { libc::dlsym(libc::RTLD_NEXT, self.name.as_ptr()) }) {
            let global = Definition { address: global.addr().get(), is_hosts: host.is_ok() };
            if !matches!(host, Err(Error::NotLoaded)) {
                self.settled.get_or_init(|| Some(global));
            }
            return vec![global];
        }
        let (hosts, layer) = (host.ok().and_then(|host| host.library.symbol(self.name)), own_path());
        let others = Library::definitions(self.name).into_iter().filter(|at| object_at(at.as_ptr()) != layer);
        let found: Vec<_> =
            others.map(|at| Definition { address: at.addr().get(), is_hosts: Some(at) == hosts }).collect();
        if let [only @ Definition { is_hosts: true, .. }] = found[..] {
            self.private_hosts.get_or_init(|| only);
            self.only_hosts_at.store(loads, Relaxed);
        }
        found
    }
}

fn own_path() -> Option<std::ffi::CString> {
    object_at(load_count as *const c_void)
}

/// The path of the object that called the layer.
fn caller() -> Option<std::ffi::CString> {
    let (mut frames, layer) = ([null_mut::<c_void>(); FRAMES], own_path());
    // SAFETY: there is room for that many addresses.
    let len = unsafe { libc::backtrace(frames.as_mut_ptr(), FRAMES as c_int) };
    frames[..len as usize].iter().map(|&frame| object_at(frame)).find(|object| *object != layer)?
}

/// A number that changes whenever a library is loaded or unloaded, and is never 0.
pub fn load_count() -> u64 {
    unsafe extern "C" fn read(object: *mut libc::dl_phdr_info, _: usize, count: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid object, and the pointer that it was given below.
        unsafe { *count.cast() = (*object).dlpi_adds + (*object).dlpi_subs };
        1
    }
    let mut count = 0u64;
    // SAFETY: `count` outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(read), (&raw mut count).cast()) };
    count
}
