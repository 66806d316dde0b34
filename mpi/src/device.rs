//! Tells a GPU's memory from the CPU's, so that generated code never touches the former.
//!
//! NVIDIA's and AMD's drivers are asked about the address. The others cannot be asked without starting them,
//! so the kernel is asked instead whether the address is ordinary memory.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use packjit_jit::guest::Memo;
use packjit_mpi_host::{Library, for_each_object};

use crate::loader::load_count;

const CUDA_DRIVER: &str = "libcuda.";
const AMD_DRIVER: &str = "libhsa-runtime64.";
/// These stand on the two drivers above.
const RUNTIMES: [&str; 2] = ["libcudart.", "libamdhip64."];
/// OpenCL is known by its driver, since hwloc loads `libOpenCL` on machines that have no GPU.
const OTHER_DRIVERS: [&str; 3] = ["libze_loader.", "libigdrcl.", "libsycl."];

/// Asking the kernel takes about a microsecond, which a smaller transfer would not win back.
const BYTES_WORTH_A_SYSTEM_CALL: usize = 2048;

/// `cuPointerGetAttribute` and `hsa_amd_pointer_info`.
type AskCuda = unsafe extern "C" fn(&mut u32, c_int, usize) -> c_int;
type AskAmd = unsafe extern "C" fn(usize, &mut [u32; 2], usize, usize, usize) -> c_int;

static ANY_IS_LOADED: AtomicBool = AtomicBool::new(false);
static OTHER_IS_LOADED: AtomicBool = AtomicBool::new(false);
static CUDA: Memo<AskCuda> = Memo::new();
static AMD: Memo<AskAmd> = Memo::new();

/// Looks for GPU libraries, if anything has been loaded since last time. An MPI that takes GPU buffers has
/// loaded its driver by the time that it has moved any data, so once for each new type is often enough.
pub fn look_for_drivers() {
    static LOOKED_AT: AtomicU64 = AtomicU64::new(0);
    let (loads, mut paths) = (load_count(), Vec::new());
    if LOOKED_AT.load(Relaxed) == loads {
        return;
    }
    for_each_object(|path, _| paths.push(path.to_owned()));
    for path in &paths {
        let file = path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        let is = |name: &str| file.starts_with(name.as_bytes());
        // SAFETY: these are the functions' prototypes.
        let can_be_asked = unsafe {
            if is(CUDA_DRIVER) {
                keep(&CUDA, path, c"cuPointerGetAttribute")
            } else if is(AMD_DRIVER) {
                keep(&AMD, path, c"hsa_amd_pointer_info")
            } else if RUNTIMES.into_iter().chain(OTHER_DRIVERS).any(is) {
                RUNTIMES.into_iter().any(is)
            } else {
                continue;
            }
        };
        OTHER_IS_LOADED.fetch_or(!can_be_asked, Relaxed);
        ANY_IS_LOADED.store(true, Relaxed);
    }
    LOOKED_AT.store(loads, Relaxed);
}

/// # Safety
/// `F` is the type of the function `name`.
unsafe fn keep<F>(function: &Memo<F>, library: &CStr, name: &CStr) -> bool {
    let found = Library::open(library).and_then(|library| library.symbol(name));
    // SAFETY: passed on to the caller.
    found.map(|found| function.get_or_init(|| unsafe { std::mem::transmute_copy(&found) })).is_some()
}

/// Whether a transfer of `bytes` that has data at `address` is known to be in the CPU's memory.
#[inline]
pub fn is_host_memory(address: usize, bytes: usize) -> bool {
    !ANY_IS_LOADED.load(Relaxed) || ask(address, bytes)
}

#[cold]
fn ask(address: usize, bytes: usize) -> bool {
    let answers = [CUDA.get().map(|&it| ask_cuda(it, address)), AMD.get().map(|&it| ask_amd(it, address))];
    let mut answers = answers.into_iter().flatten().peekable();
    let mut is_settled = answers.peek().is_some() && !OTHER_IS_LOADED.load(Relaxed);
    for answer in answers {
        match answer {
            Some(false) => return false,
            answer => is_settled &= answer.is_some(),
        }
    }
    is_settled || bytes >= BYTES_WORTH_A_SYSTEM_CALL && is_readable(address)
}

/// Whether the memory is the CPU's, or `None` if the driver does not say.
fn ask_cuda(ask: AskCuda, address: usize) -> Option<bool> {
    const MEMORY_TYPE: c_int = 2;
    const HOST: u32 = 1;
    const UNKNOWN_ADDRESS: c_int = 1;
    const NOT_STARTED: c_int = 3;
    let mut kind = 0;
    // SAFETY: this attribute is an `unsigned`, and any address may be asked about.
    match unsafe { ask(&mut kind, MEMORY_TYPE, address) } {
        0 => Some(kind == HOST),
        UNKNOWN_ADDRESS | NOT_STARTED => Some(true),
        _ => None,
    }
}

fn ask_amd(ask: AskAmd, address: usize) -> Option<bool> {
    const UNKNOWN_ADDRESS: u32 = 0;
    const PINNED_HOST: u32 = 2;
    const NOT_STARTED: c_int = 0x100b;
    // The answer starts with its own size, and then the kind of memory.
    let mut answer = [size_of::<[u32; 2]>() as u32, 0];
    // SAFETY: the driver fills no more than that size, and the last three arguments may be null.
    match unsafe { ask(address, &mut answer, 0, 0, 0) } {
        0 => Some([UNKNOWN_ADDRESS, PINNED_HOST].contains(&answer[1])),
        NOT_STARTED => Some(true),
        _ => None,
    }
}

/// The kernel refuses to copy from memory that is not mapped, or that a device stands behind.
fn is_readable(address: usize) -> bool {
    let mut byte = 0u8;
    let to = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    let from = libc::iovec { iov_base: null_mut::<c_void>().with_addr(address), iov_len: 1 };
    // SAFETY: only `byte` is written.
    unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) == 1 }
}
