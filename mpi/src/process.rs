//! What else is in this process: GPU runtimes, and code that can complete a request without the layer seeing.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

use packjit_mpi_host::for_each_object;

use crate::imports::for_each_import;

/// OpenCL is known by its drivers, since hwloc loads `libOpenCL` on machines that have no GPU.
const GPU_RUNTIMES: &[&str] = &[
    "libcuda.",
    "libcudart.",
    "libamdhip64.",
    "libhsa-runtime64.",
    "libze_loader.",
    "libigdrcl.",
    "libsycl.",
];
/// The MPIs' own libraries and plug-ins. Their Fortran bindings matter only if something calls them.
const MPI_LIBRARIES: &[&str] = &["libmpi.", "libmpi_", "libmpich", "libmpifort", "libmpicxx", "mca_"];
/// Every function that starts, completes or frees a request.
const COMPLETIONS: &[&str] = &[
    "Wait",
    "Waitall",
    "Waitany",
    "Waitsome",
    "Test",
    "Testall",
    "Testany",
    "Testsome",
    "Start",
    "Startall",
    "Request_free",
    "Request_get_status",
    "Request_get_status_all",
    "Request_get_status_any",
    "Request_get_status_some",
];
/// The MPIs' extensions that do so too.
const EXTENSIONS: &[&str] = &["mpix_request_is_complete", "mpix_wait", "mpix_continue"];

/// Each holds the first cause that was found, for the report.
pub static GPU_RUNTIME: OnceLock<String> = OnceLock::new();
pub static HIDDEN_COMPLETION: OnceLock<String> = OnceLock::new();
pub static FORTRAN_BYPASS: OnceLock<String> = OnceLock::new();

/// The start of the loader's `struct link_map`.
#[repr(C)]
struct LinkMap {
    address: usize,
    path: *const c_char,
    dynamic: *const c_void,
    next: AtomicPtr<LinkMap>,
}

/// The last object that has been inspected. It is kept loaded, so that a newer one shows in a single load.
static LAST_INSPECTED: AtomicPtr<LinkMap> = AtomicPtr::new(null_mut());

/// Inspects whatever has been loaded since last time. `false` if that raced with an unload.
#[inline(always)]
pub fn is_inspected() -> bool {
    // SAFETY: `inspect` stores only objects that it keeps loaded.
    let last = unsafe { LAST_INSPECTED.load(Acquire).as_ref() };
    last.is_some_and(|last| last.next.load(Acquire).is_null()) || inspect(last)
}

/// Whether these addresses are surely not a GPU's. With a GPU runtime loaded, only the C heap is.
#[inline(always)]
pub fn is_host_memory(addresses: impl FnOnce() -> Option<Range<i64>>) -> bool {
    is_inspected() && (GPU_RUNTIME.get().is_none() || addresses().is_some_and(is_in_heap))
}

pub fn may_hide_completions() -> bool {
    !is_inspected() || HIDDEN_COMPLETION.get().is_some()
}

/// The address ranges of the process, each with the rest of its line in `/proc/self/maps`.
fn mappings() -> Vec<(Range<i64>, String)> {
    let parse = |line: &str| {
        let (range, rest) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        Some((i64::from_str_radix(start, 16).ok()?..i64::from_str_radix(end, 16).ok()?, rest.to_owned()))
    };
    String::from_utf8_lossy(&std::fs::read("/proc/self/maps").unwrap_or_default())
        .lines()
        .filter_map(parse)
        .collect()
}

#[cold]
fn is_in_heap(memory: Range<i64>) -> bool {
    static HEAP_START: OnceLock<Option<i64>> = OnceLock::new();
    let find = || mappings().iter().find(|mapping| mapping.1.ends_with(" [heap]")).map(|heap| heap.0.start);
    // SAFETY: an increment of 0 only asks where the heap ends.
    HEAP_START
        .get_or_init(find)
        .is_some_and(|start| start <= memory.start && memory.end <= unsafe { libc::sbrk(0) } as i64)
}

/// Whether every byte at these addresses can be read. This takes about 100 microseconds.
pub fn is_readable(memory: Range<i64>) -> bool {
    let readable = mappings().into_iter().filter(|mapping| mapping.1.starts_with('r'));
    readable.fold(memory.start, |next, (range, _)| if range.contains(&next) { range.end } else { next })
        >= memory.end
}

#[cold]
fn inspect(last: Option<&LinkMap>) -> bool {
    // Whatever is loaded after this one is pinned will show in its `next`.
    let Some(newest) = pin_newest() else { return false };
    let (mut is_new, mut findings) = (last.is_none(), Findings::default());
    for_each_object(|path, object| {
        let path_text = path.to_string_lossy();
        let file = path_text.rsplit('/').next().filter(|file| !file.is_empty()).unwrap_or("the program");
        if is_new {
            findings.inspect(file, object);
        }
        is_new |= last.is_some_and(|last| last.path == path.as_ptr());
    });
    findings.conclude();
    if let Some(name) = COMPLETIONS.iter().find(|name| last.is_none() && is_preempted(name)) {
        _ = HIDDEN_COMPLETION.set(format!("MPI_{name} is defined ahead of the layer"));
    }
    LAST_INSPECTED.store(newest, Release);
    true
}

fn pin_newest() -> Option<*mut LinkMap> {
    let (mut newest, mut map) = (CString::default(), null_mut::<LinkMap>());
    for_each_object(|path, _| path.clone_into(&mut newest));
    // SAFETY: with RTLD_NOLOAD no code runs, and RTLD_DI_LINKMAP stores a pointer.
    unsafe {
        let handle = libc::dlopen(newest.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        (!handle.is_null() && libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) == 0)
            .then_some(map)
    }
}

/// Whether the program's calls to this function reach another object first, such as a profiler.
fn is_preempted(name: &str) -> bool {
    let name = CString::new(format!("MPI_{name}")).unwrap_or_default();
    // SAFETY: the name is a C string.
    !is_ours(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) })
}

/// Whether an address lies in the layer.
pub fn is_ours(address: *const c_void) -> bool {
    // SAFETY: `Dl_info` is plain data, and `dladdr` takes any address.
    let object = |address| unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address, &mut info);
        info.dli_fbase
    };
    object(address) == object((&raw const LAST_INSPECTED).cast())
}

/// The Fortran calls in a batch of new objects, which can be judged only with the bindings that they reach.
#[derive(Default)]
struct Findings {
    fortran_call: Option<String>,
    fortran_completion: Option<String>,
}

/// Whether the loaded `mpif.h` and `use mpi` bindings call `MPI_` functions, as MPICH's do, or `PMPI_` ones.
static FORTRAN_REACHES_LAYER: OnceLock<()> = OnceLock::new();

impl Findings {
    fn inspect(&mut self, file: &str, object: &libc::dl_phdr_info) {
        let is_one_of = |prefixes: &[&str]| prefixes.iter().any(|prefix| file.starts_with(prefix));
        if is_one_of(GPU_RUNTIMES) {
            _ = GPU_RUNTIME.set(file.to_owned());
        }
        let (is_mpi, is_binding) = (is_one_of(MPI_LIBRARIES), file.contains("fort"));
        // SAFETY: the object stays loaded while `for_each_object` visits it.
        unsafe {
            for_each_import(object, |symbol| match (is_mpi, is_binding) {
                (true, true) if symbol == c"MPI_Waitall" => _ = FORTRAN_REACHES_LAYER.set(()),
                (true, _) => {}
                (false, _) => self.import(file, symbol),
            });
        }
    }

    fn import(&mut self, file: &str, symbol: &CStr) {
        let Some(call) = symbol.to_str().ok().and_then(Call::parse) else { return };
        let cause = || format!("{file} calls {}", symbol.to_string_lossy());
        match (call.binding, call.completes) {
            (Binding::C, _) | (Binding::Direct, false) => {}
            (Binding::Fortran, false) => _ = self.fortran_call.get_or_insert_with(cause),
            (Binding::Fortran, true) => _ = self.fortran_completion.get_or_insert_with(cause),
            (Binding::Fortran2008, false) => _ = FORTRAN_BYPASS.get_or_init(cause),
            (Binding::Direct | Binding::Fortran2008, true) => _ = HIDDEN_COMPLETION.get_or_init(cause),
        }
    }

    fn conclude(self) {
        if FORTRAN_REACHES_LAYER.get().is_none() {
            _ = self.fortran_call.map(|cause| FORTRAN_BYPASS.set(cause));
            _ = self.fortran_completion.map(|cause| HIDDEN_COMPLETION.set(cause));
        }
    }
}

#[derive(Debug, PartialEq)]
enum Binding {
    C,
    /// `PMPI_` in any language, or an extension.
    Direct,
    Fortran,
    Fortran2008,
}

/// An imported MPI function.
#[derive(Debug, PartialEq)]
struct Call {
    binding: Binding,
    completes: bool,
}

impl Call {
    fn parse(symbol: &str) -> Option<Call> {
        if !symbol.as_bytes().windows(3).take(2).any(|start| start.eq_ignore_ascii_case(b"mpi")) {
            return None;
        }
        let lower = symbol.to_ascii_lowercase();
        if EXTENSIONS.iter().any(|prefix| lower.trim_start_matches('p').starts_with(prefix)) {
            return Some(Call { binding: Binding::Direct, completes: true });
        }
        let (prefix, name) = lower.trim_end_matches('_').split_once('_')?;
        let binding = match prefix {
            "pmpi" | "pmpir" => Binding::Direct,
            "mpi" if name.contains("_f08") => Binding::Fortran2008,
            "mpi" if symbol == lower => Binding::Fortran,
            // Upper case is how some compilers spell Fortran, and how C spells its constants.
            "mpi" if symbol != symbol.to_ascii_uppercase() => Binding::C,
            "mpi" => Binding::Fortran,
            _ => return None,
        };
        let name = name.trim_end_matches("_f08").trim_end_matches("_f");
        let completes = COMPLETIONS.iter().any(|completion| completion.eq_ignore_ascii_case(name));
        // Every Fortran program with derived types commits one, and no C constant has such a name.
        (completes || name.starts_with("type_commit") || ["init", "init_thread"].contains(&name))
            .then_some(Call { binding, completes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn imports_are_told_apart() {
        let call = |binding, completes| Some(Call { binding, completes });
        for (symbol, expected) in [
            ("MPI_Wait", call(Binding::C, true)),
            ("PMPI_Testsome", call(Binding::Direct, true)),
            ("pmpi_wait_", call(Binding::Direct, true)),
            ("pmpir_wait_f08_", call(Binding::Direct, true)),
            ("PMPIX_Wait_enqueue", call(Binding::Direct, true)),
            ("mpi_request_free__", call(Binding::Fortran, true)),
            ("MPI_WAITALL", call(Binding::Fortran, true)),
            ("mpi_init_", call(Binding::Fortran, false)),
            ("mpi_start_f08_", call(Binding::Fortran2008, true)),
            ("PMPI_Test_cancelled", None),
            ("MPI_UNWEIGHTED", None),
            ("ompi_request_null", None),
            ("memcpy", None),
        ] {
            assert_eq!(Call::parse(symbol), expected, "{symbol}");
        }
    }
}
