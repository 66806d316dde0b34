//! The `MPI_` functions that the layer defines.
//!
//! Their bodies are unsafe throughout, for one reason: the arguments are valid as far as the MPI standard
//! demands of the program.
#![allow(non_snake_case, clippy::too_many_arguments)]

/// Defines an MPI function. The body runs only if the host's ABI is known, with the layer and the definition
/// that the program would have called without it.
///
/// A C++ error handler may throw through these, so they can unwind.
macro_rules! export {
    ($name:ident($($argument:ident: $type:ty),* $(,)?) |$layer:pat_param, $next:ident| $body:expr) => {
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($argument: $type),*) -> std::ffi::c_int {
            static NEXT: $crate::exports::Next = $crate::exports::Next::new(stringify!($name));
            // SAFETY: see the module's comment. The next definition has this same signature.
            unsafe {
                let $next = |$($argument: $type),*| {
                    type Function = unsafe extern "C-unwind" fn($($type),*) -> std::ffi::c_int;
                    std::mem::transmute::<*mut std::ffi::c_void, Function>(NEXT.get())($($argument),*)
                };
                let Some($layer) = $crate::layer::Layer::get() else { return $next($($argument),*) };
                let code = $body;
                $crate::requests::settle();
                code
            }
        }
    };
}

mod collectives;
mod completion;
mod lifetime;
mod pack;
mod peeking;
mod point_to_point;

use std::ffi::{CString, c_int, c_void};
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use packjit_mpi_host::Library;

use crate::{process, report};

type Address = *mut c_void;

/// The definition of a function that comes after the layer's: a profiler's, or else the host's.
struct Next {
    name: &'static str,
    address: AtomicPtr<c_void>,
}

impl Next {
    const fn new(name: &'static str) -> Next {
        Next { name, address: AtomicPtr::new(null_mut()) }
    }

    #[inline]
    fn get(&self) -> Address {
        NonNull::new(self.address.load(Relaxed)).unwrap_or_else(|| self.resolve()).as_ptr()
    }

    #[cold]
    fn resolve(&self) -> NonNull<c_void> {
        /// `MPI_ERR_BUFFER` and its kin differ between the ABIs, but any of them is a failure.
        extern "C" fn unavailable() -> c_int {
            1
        }
        let name = CString::new(self.name).unwrap_or_default();
        // SAFETY: the name is a C string.
        let next = NonNull::new(unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) });
        // An MPI that was loaded privately is not among the next objects.
        let private =
            || Library::find().ok()?.symbol(&name).filter(|found| !process::is_ours(found.as_ptr()));
        let Some(found) = next.or_else(private) else {
            report::say(format_args!("the program calls {}, which no loaded MPI library defines", self.name));
            return NonNull::new(unavailable as Address).unwrap_or(NonNull::dangling());
        };
        self.address.store(found.as_ptr(), Relaxed);
        found
    }
}
