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
        const MARK: &CStr = c"PMPI_Get_library_version";
        // The program's scope is the global one, which has the program's copies of Open MPI's globals.
        let global = Library::open(c"").filter(|program| program.symbol(MARK).is_some());
        // Only the MPI itself is kept loaded, and not the plug-in that brought it in.
        let private = || Library::open(&object_at(Library::definitions(MARK).first()?.as_ptr())?);
        global.or_else(private).ok_or(Error::NotLoaded)
    }

    /// An object that is already loaded, by its path.
    pub fn open(path: &CStr) -> Option<Library> {
        // SAFETY: with RTLD_NOLOAD no code runs.
        NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) }).map(Library)
    }

    /// What `name` means to a loaded object and the libraries that it needs. The object can still be unloaded.
    pub fn symbol_seen_from(path: &CStr, name: &CStr) -> Option<NonNull<c_void>> {
        let object = Library::open(path)?;
        let found = object.symbol(name);
        // SAFETY: this gives back the reference that `open` took.
        unsafe { libc::dlclose(object.0.as_ptr()) };
        found
    }

    /// Every definition of `name` in the process, in the order of loading.
    pub fn definitions(name: &CStr) -> Vec<NonNull<c_void>> {
        let (mut paths, mut found) = (Vec::new(), Vec::new());
        for_each_object(|path, _| paths.push(path.to_owned()));
        for address in paths.iter().filter_map(|path| Library::symbol_seen_from(path, name)) {
            if !found.contains(&address) {
                found.push(address);
            }
        }
        found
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
        // SAFETY: the handle is open. The program must not find our failure in its next `dlerror`.
        unsafe {
            let found = NonNull::new(libc::dlsym(self.0.as_ptr(), name.as_ptr()));
            libc::dlerror();
            found
        }
    }

    /// [`symbol`](Self::symbol), for a name that is put together at run time.
    pub fn named(self, name: &str) -> Option<NonNull<c_void>> {
        self.symbol(&CString::new(name).ok()?)
    }
}

/// The path of the loaded object that holds an address.
pub fn object_at(address: *const impl Sized) -> Option<CString> {
    let mut holder = None;
    for_each_object(|path, object| {
        // SAFETY: the loader gives that many headers.
        let segments = unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        let offset = (address.addr() as u64).wrapping_sub(object.dlpi_addr);
        if segments
            .iter()
            .any(|it| it.p_type == libc::PT_LOAD && offset.wrapping_sub(it.p_vaddr) < it.p_memsz)
        {
            holder = Some(path.to_owned());
        }
    });
    holder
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
