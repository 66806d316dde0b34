//! What happens when the library is loaded and unloaded.

use std::hint::black_box;

use super::{fork, stack};

/// The loader calls this. First use would be too late: a `fork` that has begun on another thread does
/// not run handlers that are registered meanwhile.
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static AT_LOAD: extern "C" fn() = at_load;

/// A linker takes from a static library only what is referred to.
pub(super) fn keep_linked() {
    black_box(&AT_LOAD);
}

extern "C" fn at_load() {
    // The first hash table draws a seed under a lock, which a child could inherit.
    black_box(foldhash::fast::RandomState::default());
    // Makes the allocator register its own handlers first. `fork` then locks it only after ours has
    // waited for threads that may still need it.
    black_box(Box::new(0u8));
    // SAFETY: the C library forgets all these functions when it unloads their code.
    unsafe {
        libc::pthread_atfork(Some(fork::before_fork), Some(fork::after_fork), Some(fork::after_fork));
        libc::atexit(at_unload);
    }
}

/// Gives back all that is only kept for reuse. This runs at `exit` too, when other threads may still
/// be packing, so it leaves whatever a packer holds.
extern "C" fn at_unload() {
    // A signal handler may call `exit` on a thread that holds one of our locks.
    if !fork::is_inside() {
        crate::program::release_cache();
        crate::compile::release_spares();
        stack::release_spares();
    }
}

/// Keeps `dlclose` from unloading this code, because threads of ours will go on running it.
pub(crate) fn stay_loaded() {
    let mut library = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills the struct if it succeeds. In a program's own executable the second call does nothing.
    unsafe {
        if libc::dladdr(stay_loaded as *const libc::c_void, library.as_mut_ptr()) != 0 {
            libc::dlopen(
                library.assume_init().dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            );
        }
    }
}
