//! Finding the MPI library among the loaded objects.

use std::ffi::{CStr, CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use crate::{Error, Result};

/// A loaded object in whose scope MPI's symbols are found, whatever its ABI. It stays loaded.
#[derive(Clone, Copy, Debug)]
pub struct Library(NonNull<c_void>);

// SAFETY: the loader's handles may be used from any thread.
unsafe impl Send for Library {}
// SAFETY: as above.
unsafe impl Sync for Library {}

impl Library {
    /// Finds the MPI, even one that was loaded late and privately, as mpi4py does.
    ///
    /// # Errors
    /// [`Error::NotLoaded`] if the process has none.
    pub fn find() -> Result<Library> {
        let mut paths = Vec::new();
        for_each_object(|path, _| paths.push(path.to_owned()));
        // The program comes first. Its scope is the global one, which has its copies of Open MPI's globals.
        let holds_mpi = |path: &CString| {
            // SAFETY: with RTLD_NOLOAD no code runs.
            let handle =
                NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) })?;
            if Library(handle).symbol(c"MPI_Get_library_version").is_some() {
                return Some(Library(handle));
            }
            // SAFETY: this gives back the reference taken above.
            unsafe { libc::dlclose(handle.as_ptr()) };
            None
        };
        paths.iter().find_map(holds_mpi).ok_or(Error::NotLoaded)
    }

    /// Loads a library such as `libmpi.so`, searching as the dynamic loader does.
    ///
    /// # Safety
    /// The library's initialisers run.
    pub(crate) unsafe fn load(path: &Path) -> Result<Library> {
        let path =
            CString::new(path.as_os_str().as_bytes()).map_err(|error| Error::Load(error.to_string()))?;
        // SAFETY: the caller trusts the library, and `dlerror` has a message after a failure.
        unsafe {
            // Open MPI's plug-ins look for its symbols in the global scope.
            NonNull::new(libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL))
                .map(Library)
                .ok_or_else(|| Error::Load(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()))
        }
    }

    /// The address of a symbol.
    pub fn symbol(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the handle is never closed.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    /// [`symbol`](Self::symbol), for a name that is put together at run time.
    pub fn named(self, name: &str) -> Option<NonNull<c_void>> {
        self.symbol(&CString::new(name).ok()?)
    }
}

/// Visits the path and program headers of each loaded object, in the order of loading. The program's path is
/// empty. `visit` runs under the loader's lock, so it must not load or unload anything.
pub fn for_each_object<F: FnMut(&CStr, &libc::dl_phdr_info)>(mut visit: F) {
    unsafe extern "C" fn call<F: FnMut(&CStr, &libc::dl_phdr_info)>(
        object: *mut libc::dl_phdr_info,
        _size: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid object, and the pointer that it was given below.
        unsafe { (*visit.cast::<F>())(CStr::from_ptr((*object).dlpi_name), &*object) };
        0
    }
    // SAFETY: `visit` outlives the call, and has the type that `call` expects.
    unsafe { libc::dl_iterate_phdr(Some(call::<F>), (&raw mut visit).cast()) };
}
