//! The MPI that the process runs on.

use std::ffi::c_void;
use std::path::Path;
use std::ptr::{NonNull, null_mut};

use packjit::Predefined;
use packjit_jit::guest::Memo;

use crate::contents::GetArguments;
use crate::error::int;
use crate::{Abi, Constants, Error, Functions, Handle, Library, Result, predefined};

/// The longest `MPI_MAX_LIBRARY_VERSION_STRING` of any ABI.
const MAX_VERSION_LEN: usize = 8192;

/// The MPI in this process.
pub struct Host {
    /// Its binary interface.
    pub abi: Abi,
    /// Its name and version, in its own words.
    pub version: String,
    /// All that `MPI_Get_library_version` says, which includes how it was built.
    pub build: String,
    /// Where its symbols are found.
    pub library: Library,
    /// Its constants.
    pub constants: Constants,
    /// Its functions.
    pub functions: Functions,
    pub(crate) predefined: Vec<(Predefined, Handle)>,
    pub(crate) get_arguments: Option<GetArguments>,
}

impl Host {
    /// Binds to the MPI that is already loaded.
    ///
    /// # Errors
    /// If there is none, or its ABI is unknown.
    pub fn find() -> Result<&'static Host> {
        static HOST: Memo<Host> = Memo::new();
        if let Some(host) = HOST.get() {
            return Ok(host);
        }
        let library = Library::find()?;
        let functions = Functions::of(library);
        let (mut text, mut len) = (vec![0u8; MAX_VERSION_LEN], 0);
        // SAFETY: the buffer is long enough, and the standard allows the call at any time.
        unsafe { functions.Get_library_version(text.as_mut_ptr().cast(), &mut len) }?;
        let build = String::from_utf8_lossy(&text).trim_end_matches('\0').to_owned();
        let words = build.split([',', '\n', '\0']).next().unwrap_or_default().split_whitespace();
        let version = words.filter(|&word| word != "Version:").collect::<Vec<_>>().join(" ");
        let abi = Abi::of(library, &version)?;
        let (constants, predefined) = (Constants::of(abi, library), predefined::handles(abi, library));
        let get_arguments = library.symbol(c"ompi_datatype_get_args").filter(|_| abi == Abi::OpenMpi);
        // SAFETY: this is its signature in Open MPI 4 and 5.
        let get_arguments =
            unsafe { std::mem::transmute::<Option<NonNull<c_void>>, Option<GetArguments>>(get_arguments) };
        Ok(HOST.get_or_init(|| Host {
            abi,
            version,
            build,
            library,
            constants,
            functions,
            predefined,
            get_arguments,
        }))
    }

    /// Loads an MPI library and calls `MPI_Init`, for a program that is linked to no MPI.
    ///
    /// # Errors
    /// If the library cannot be loaded, or its ABI is unknown.
    ///
    /// # Safety
    /// `path` names an MPI library, and nothing else in the process initialises an MPI.
    pub unsafe fn start(path: impl AsRef<Path>) -> Result<&'static Host> {
        // SAFETY: the caller vouches for the library, and for this being the only `MPI_Init`.
        unsafe {
            Library::load(path.as_ref())?;
            let host = Host::find()?;
            host.functions.Init(null_mut(), null_mut())?;
            Ok(host)
        }
    }

    /// Whether it is Open MPI, which can stand behind the standard ABI too. Any other is taken for an MPICH.
    #[inline]
    pub fn is_open_mpi(&self) -> bool {
        self.version.starts_with("Open MPI")
    }

    /// Whether `MPI_Init` has been called.
    pub fn has_started(&self) -> bool {
        let mut started = 0;
        // SAFETY: the standard allows the call at any time.
        unsafe { self.functions.Initialized(&mut started) }.is_ok() && started != 0
    }

    /// Whether `MPI_Init` has been called and `MPI_Finalize` has not.
    pub fn is_running(&self) -> bool {
        let mut ended = 0;
        // SAFETY: the standard allows the call at any time.
        self.has_started() && unsafe { self.functions.Finalized(&mut ended) }.is_ok() && ended == 0
    }

    /// Whether an argument is `MPI_COMM_NULL` or zero, on which any query raises an error.
    #[inline]
    pub fn is_null_comm(&self, comm: Handle) -> bool {
        [self.constants.comm_null, Handle(0)].contains(&self.abi.clean(comm))
    }

    /// The handle of a predefined type.
    ///
    /// # Errors
    /// [`Error::NoSuchType`] if the ABI has none.
    pub fn predefined(&self, predefined: Predefined) -> Result<Handle> {
        let row = self.predefined.iter().find(|row| row.0 == predefined);
        row.map(|row| row.1).ok_or(Error::NoSuchType(predefined))
    }

    /// The host's own `MPI_Pack`.
    ///
    /// # Errors
    /// If the host reports one, or a size does not fit in an `int`.
    ///
    /// # Safety
    /// `datatype` is committed, and `count` of it at `base` can be read.
    #[inline]
    pub unsafe fn pack(
        &self,
        base: *const c_void,
        count: usize,
        datatype: Handle,
        packed: &mut [u8],
    ) -> Result<()> {
        let (count, len, comm) = (int(count as i64)?, int(packed.len() as i64)?, self.constants.comm_self);
        // SAFETY: the caller vouches for the source, and `len` is the slice's.
        unsafe { self.functions.Pack(base, count, datatype, packed.as_mut_ptr(), len, &mut 0, comm) }
    }

    /// The host's own `MPI_Unpack`.
    ///
    /// # Errors
    /// If the host reports one, or a size does not fit in an `int`.
    ///
    /// # Safety
    /// `datatype` is committed, and `count` of it at `base` can be written.
    #[inline]
    pub unsafe fn unpack(
        &self,
        packed: &[u8],
        base: *mut c_void,
        count: usize,
        datatype: Handle,
    ) -> Result<()> {
        let (count, len, comm) = (int(count as i64)?, int(packed.len() as i64)?, self.constants.comm_self);
        // SAFETY: the caller vouches for the destination, and `len` is the slice's.
        unsafe { self.functions.Unpack(packed.as_ptr(), len, &mut 0, base, count, datatype, comm) }
    }
}
