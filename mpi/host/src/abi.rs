//! The three binary interfaces, with the values from their `mpi.h`.

use std::ffi::{c_int, c_void};

use packjit::Constructor;

use crate::{Error, Library, Result};

/// A binary interface of MPI.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// Open MPI 4 and 5: handles are pointers to globals.
    OpenMpi,
    /// MPICH and its descendants: handles are `int`s.
    Mpich,
    /// The MPI 5 standard ABI: handles are pointers, and the predefined ones are small numbers.
    Standard,
}

/// An `MPI_Datatype`, `MPI_Comm`, `MPI_Request` or any other handle.
///
/// An `int` and a pointer take the same register or stack slot, so this is a valid argument under every
/// ABI. In memory their sizes differ: see [`Abi::load`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Handle(pub usize);

const _: () =
    assert!(cfg!(target_endian = "little"), "an int handle is stored through a pointer to a Handle");

impl Handle {
    /// From another binding's handle, such as rsmpi's `MPI_Datatype`.
    ///
    /// # Safety
    /// `T` is an `int` or a pointer, or wraps one.
    pub unsafe fn from_raw<T: Copy>(raw: T) -> Handle {
        const { assert!(size_of::<T>() <= size_of::<Handle>()) };
        let mut handle = Handle(0);
        // SAFETY: it fits, as asserted, and the caller vouches that it has no padding.
        unsafe { (&raw mut handle).cast::<T>().write_unaligned(raw) };
        handle
    }

    /// To another binding's handle.
    ///
    /// # Safety
    /// As for [`from_raw`](Self::from_raw).
    pub unsafe fn into_raw<T: Copy>(self) -> T {
        const { assert!(size_of::<T>() <= size_of::<Handle>()) };
        // SAFETY: it is no larger, as asserted, and any bits make an `int` or a pointer.
        unsafe { std::mem::transmute_copy(&self) }
    }
}

impl Abi {
    /// Goes by the library's symbols, since a wrapper with its own ABI repeats its MPI's version text.
    pub(crate) fn of(library: Library, version: &str) -> Result<Abi> {
        let (mut major, mut minor) = (-1, -1);
        if let Some(function) = library.symbol(c"PMPI_Abi_get_version") {
            type GetVersion = unsafe extern "C" fn(&mut c_int, &mut c_int) -> c_int;
            // SAFETY: this is its signature in the standard, which allows the call at any time.
            unsafe {
                std::mem::transmute::<*mut c_void, GetVersion>(function.as_ptr())(&mut major, &mut minor)
            };
        }
        if major == 1 {
            Ok(Abi::Standard)
        } else if library.symbol(c"MPIR_Dup_fn").is_some() {
            Ok(Abi::Mpich)
        } else if library.symbol(c"ompi_mpi_comm_self").is_some()
            && ["Open MPI v4.", "Open MPI v5."].iter().any(|known| version.starts_with(known))
        {
            Ok(Abi::OpenMpi)
        } else {
            Err(Error::UnknownAbi)
        }
    }

    /// Clears the bits of an argument that are no part of the handle, so that it can be compared.
    #[inline]
    pub fn clean(self, handle: Handle) -> Handle {
        if self == Abi::Mpich { Handle(handle.0 as u32 as usize) } else { handle }
    }

    /// Whether a handle is a pointer in memory, and not an `int`.
    pub fn has_wide_handles(self) -> bool {
        self != Abi::Mpich
    }

    /// Whether a clean handle is a predefined type's, or null, by its value alone. Open MPI's never are, nor
    /// are MPICH's pairs such as `MPI_DOUBLE_INT`.
    #[inline]
    pub fn is_plainly_predefined(self, datatype: Handle) -> bool {
        datatype.0 < self.pick(1, 0x8000_0000, 0x400)
    }

    /// Reads one of a C array of handles.
    ///
    /// # Safety
    /// `array` holds more than `index` handles.
    #[inline]
    pub unsafe fn load(self, array: *const Handle, index: usize) -> Handle {
        // SAFETY: the caller vouches for the index, and the element type is the ABI's.
        unsafe {
            if self == Abi::Mpich {
                Handle(*array.cast::<u32>().add(index) as usize)
            } else {
                *array.add(index)
            }
        }
    }

    /// Writes one of a C array of handles.
    ///
    /// # Safety
    /// `array` holds more than `index` handles.
    pub unsafe fn store(self, array: *mut Handle, index: usize, handle: Handle) {
        // SAFETY: the caller vouches for the index, and the element type is the ABI's.
        unsafe {
            if self == Abi::Mpich {
                *array.cast::<u32>().add(index) = handle.0 as u32;
            } else {
                *array.add(index) = handle;
            }
        }
    }

    /// Lays handles out as a C array.
    pub fn array(self, handles: &[Handle]) -> Vec<Handle> {
        let mut array = handles.to_vec();
        for (index, &handle) in handles.iter().enumerate() {
            // SAFETY: no ABI's handle is larger than a `Handle`.
            unsafe { self.store(array.as_mut_ptr(), index, handle) };
        }
        array
    }

    #[inline]
    pub(crate) fn pick<T>(self, open_mpi: T, mpich: T, standard: T) -> T {
        match self {
            Abi::OpenMpi => open_mpi,
            Abi::Mpich => mpich,
            Abi::Standard => standard,
        }
    }

    /// A predefined handle, from its symbol in Open MPI or its number in the others. 0 stands for none.
    pub(crate) fn handle(self, library: Library, symbol: &str, mpich: usize, standard: usize) -> Handle {
        let global = || library.named(&format!("ompi_{symbol}")).map_or(0, |global| global.as_ptr() as usize);
        Handle(self.pick(None, Some(mpich), Some(standard)).unwrap_or_else(global))
    }

    pub(crate) fn combiner(self, value: c_int) -> Option<Combiner> {
        use {Combiner::*, Constructor::*};
        let table = [
            (Named, 0, 1, 101),
            (Derived(Dup), 1, 2, 102),
            (Derived(Contiguous), 2, 3, 103),
            (Derived(Vector), 3, 4, 104),
            (Derived(Hvector), 5, 6, 105),
            (Derived(Indexed), 6, 7, 106),
            (Derived(Hindexed), 8, 9, 107),
            (Derived(IndexedBlock), 9, 10, 108),
            (Derived(HindexedBlock), 18, 19, 109),
            (Derived(Struct), 11, 12, 110),
            (Derived(Subarray), 12, 13, 111),
            (Derived(Darray), 13, 14, 112),
            (F90("real"), 14, 15, 113),
            (F90("complex"), 15, 16, 114),
            (F90("integer"), 16, 17, 115),
            (Derived(Resized), 17, 18, 116),
        ];
        table.iter().find(|row| self.pick(row.1, row.2, row.3) == value).map(|row| row.0)
    }
}

/// What made a type.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Combiner {
    Named,
    /// `MPI_Type_create_f90_` and this word.
    F90(&'static str),
    Derived(Constructor),
}

/// The constants that differ between the ABIs.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each is MPI's constant of the same name")]
pub struct Constants {
    pub comm_null: Handle,
    pub comm_self: Handle,
    pub comm_world: Handle,
    pub datatype_null: Handle,
    pub packed: Handle,
    pub errors_are_fatal: Handle,
    pub errors_return: Handle,
    pub in_place: usize,
    /// Also `MPI_STATUSES_IGNORE`.
    pub status_ignore: usize,
    /// The size of `MPI_Status`, in `int`s.
    pub status_len: usize,
    pub any_source: c_int,
    pub any_tag: c_int,
    pub proc_null: c_int,
    pub root: c_int,
    pub err_count: c_int,
    pub cart: c_int,
    pub graph: c_int,
    pub dist_graph: c_int,
    /// `MPI_ORDER_C` and `MPI_ORDER_FORTRAN`.
    pub(crate) orders: [c_int; 2],
    /// `MPI_DISTRIBUTE_BLOCK`, `_CYCLIC` and `_NONE`.
    pub(crate) distributions: [c_int; 3],
    pub(crate) default_darg: c_int,
}

impl Constants {
    pub(crate) fn of(abi: Abi, library: Library) -> Constants {
        Constants {
            comm_null: abi.handle(library, "mpi_comm_null", 0x0400_0000, 0x100),
            comm_self: abi.handle(library, "mpi_comm_self", 0x4400_0001, 0x102),
            comm_world: abi.handle(library, "mpi_comm_world", 0x4400_0000, 0x101),
            datatype_null: abi.handle(library, "mpi_datatype_null", 0x0c00_0000, 0x200),
            packed: abi.handle(library, "mpi_packed", 0x4c00_010f, 0x207),
            errors_are_fatal: abi.handle(library, "mpi_errors_are_fatal", 0x5400_0000, 0x141),
            errors_return: abi.handle(library, "mpi_errors_return", 0x5400_0001, 0x143),
            in_place: abi.pick(1, usize::MAX, 1),
            status_ignore: abi.pick(0, 1, 0),
            status_len: abi.pick(6, 5, 8),
            any_source: abi.pick(-1, -2, -1),
            any_tag: abi.pick(-1, -1, -2),
            proc_null: abi.pick(-2, -1, -3),
            root: abi.pick(-4, -3, -4),
            err_count: 2,
            cart: abi.pick(1, 2, 211),
            graph: abi.pick(2, 1, 212),
            dist_graph: abi.pick(3, 3, 213),
            orders: abi.pick([0, 1], [56, 57], [12, 15]),
            distributions: abi.pick([0, 1, 2], [121, 122, 123], [17, 18, 16]),
            default_darg: abi.pick(-1, -49767, 19),
        }
    }
}
