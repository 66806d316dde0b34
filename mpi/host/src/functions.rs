//! The host's own `PMPI_` functions.

use std::ffi::{c_char, c_int, c_void};
use std::ptr::NonNull;

use crate::{Error, Handle, Library, Result};

type DeleteAttribute = unsafe extern "C" fn(Handle, c_int, *mut c_void, *mut c_void) -> c_int;

macro_rules! functions {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        /// The host's own functions, which no profiling layer sees. Each is MPI's function of the same name.
        #[allow(non_snake_case)]
        pub struct Functions {
            $($name: Option<unsafe extern "C-unwind" fn($($type),*) -> c_int>,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments, clippy::missing_transmute_annotations)]
        impl Functions {
            pub(crate) fn of(library: Library) -> Functions {
                let find = |name| library.named(&format!("PMPI_{name}")).map(NonNull::as_ptr);
                // SAFETY: each signature is the standard's.
                unsafe { Functions { $($name: find(stringify!($name)).map(|at| std::mem::transmute(at)),)* } }
            }

            $(
                #[doc = concat!("Calls `PMPI_", stringify!($name), "`.")]
                ///
                /// # Safety
                /// The arguments are valid as the MPI standard demands.
                #[inline]
                pub unsafe fn $name(&self, $($argument: $type),*) -> Result<()> {
                    let function = concat!("MPI_", stringify!($name));
                    let Some(call) = self.$name else { return Err(Error::Missing(function)) };
                    // SAFETY: the caller vouches for the arguments.
                    match unsafe { call($($argument),*) } {
                        0 => Ok(()),
                        code => Err(Error::Failed { function, code }),
                    }
                }
            )*
        }
    };
}

functions! {
    Get_library_version(text: *mut c_char, len: &mut c_int);
    Init(argc: *mut c_int, argv: *mut c_void);
    Finalize();
    Initialized(flag: &mut c_int);
    Finalized(flag: &mut c_int);

    Type_size_x(datatype: Handle, size: &mut i64);
    Type_get_extent(datatype: Handle, lb: &mut i64, extent: &mut i64);
    Type_get_true_extent(datatype: Handle, lb: &mut i64, extent: &mut i64);
    Type_get_name(datatype: Handle, name: *mut c_char, len: &mut c_int);
    Type_get_envelope(datatype: Handle, ints: &mut c_int, addresses: &mut c_int, types: &mut c_int,
        combiner: &mut c_int);
    Type_get_envelope_c(datatype: Handle, ints: &mut i64, addresses: &mut i64, counts: &mut i64,
        types: &mut i64, combiner: &mut c_int);
    Type_get_contents(datatype: Handle, max_ints: c_int, max_addresses: c_int, max_types: c_int,
        ints: *mut c_int, addresses: *mut i64, types: *mut Handle);
    Type_get_contents_c(datatype: Handle, max_ints: i64, max_addresses: i64, max_counts: i64, max_types: i64,
        ints: *mut c_int, addresses: *mut i64, counts: *mut i64, types: *mut Handle);
    Type_create_keyval(copy: *const c_void, delete: DeleteAttribute, keyval: &mut c_int, state: *mut c_void);
    Type_set_attr(datatype: Handle, keyval: c_int, value: *mut c_void);
    Type_delete_attr(datatype: Handle, keyval: c_int);
    Type_commit(datatype: &mut Handle);
    Type_free(datatype: &mut Handle);

    Type_dup(child: Handle, new: &mut Handle);
    Type_contiguous(count: c_int, child: Handle, new: &mut Handle);
    Type_vector(count: c_int, length: c_int, stride: c_int, child: Handle, new: &mut Handle);
    Type_create_hvector(count: c_int, length: c_int, stride: i64, child: Handle, new: &mut Handle);
    Type_indexed(count: c_int, lengths: *const c_int, displacements: *const c_int, child: Handle,
        new: &mut Handle);
    Type_create_hindexed(count: c_int, lengths: *const c_int, displacements: *const i64, child: Handle,
        new: &mut Handle);
    Type_create_indexed_block(count: c_int, length: c_int, displacements: *const c_int, child: Handle,
        new: &mut Handle);
    Type_create_hindexed_block(count: c_int, length: c_int, displacements: *const i64, child: Handle,
        new: &mut Handle);
    Type_create_struct(count: c_int, lengths: *const c_int, displacements: *const i64,
        children: *const Handle, new: &mut Handle);
    Type_create_subarray(dimensions: c_int, sizes: *const c_int, subsizes: *const c_int, starts: *const c_int,
        order: c_int, child: Handle, new: &mut Handle);
    Type_create_darray(size: c_int, rank: c_int, dimensions: c_int, sizes: *const c_int,
        distributions: *const c_int, blocks: *const c_int, processes: *const c_int, order: c_int,
        child: Handle, new: &mut Handle);
    Type_create_resized(child: Handle, lb: i64, extent: i64, new: &mut Handle);

    Pack(base: *const c_void, count: c_int, datatype: Handle, packed: *mut u8, len: c_int,
        position: &mut c_int, comm: Handle);
    Unpack(packed: *const u8, len: c_int, position: &mut c_int, base: *mut c_void, count: c_int,
        datatype: Handle, comm: Handle);
    Pack_size(count: c_int, datatype: Handle, comm: Handle, size: &mut c_int);
    Irecv(base: *mut c_void, count: c_int, datatype: Handle, source: c_int, tag: c_int, comm: Handle,
        request: &mut Handle);
    Recv_init(base: *mut c_void, count: c_int, datatype: Handle, source: c_int, tag: c_int, comm: Handle,
        request: &mut Handle);
    Cancel(request: &mut Handle);
    Grequest_complete(request: Handle);
    Test(request: &mut Handle, flag: &mut c_int, status: *mut c_int);
    Request_get_status(request: Handle, flag: &mut c_int, status: *mut c_int);
    Request_free(request: &mut Handle);
    Get_count(status: *const c_int, datatype: Handle, count: &mut c_int);
    Test_cancelled(status: *const c_int, flag: &mut c_int);

    Comm_rank(comm: Handle, rank: &mut c_int);
    Comm_size(comm: Handle, size: &mut c_int);
    Comm_remote_size(comm: Handle, size: &mut c_int);
    Comm_test_inter(comm: Handle, flag: &mut c_int);
    Comm_group(comm: Handle, group: &mut Handle);
    Comm_create_group(comm: Handle, group: Handle, tag: c_int, new: &mut Handle);
    Comm_set_errhandler(comm: Handle, handler: Handle);
    Comm_get_errhandler(comm: Handle, handler: &mut Handle);
    Comm_call_errhandler(comm: Handle, code: c_int);
    Errhandler_free(handler: &mut Handle);
    Comm_create_keyval(copy: *const c_void, delete: DeleteAttribute, keyval: &mut c_int, state: *mut c_void);
    Comm_free_keyval(keyval: &mut c_int);
    Comm_set_attr(comm: Handle, keyval: c_int, value: *mut c_void);
    Comm_free(comm: &mut Handle);
    Group_free(group: &mut Handle);
    Topo_test(comm: Handle, topology: &mut c_int);
    Cartdim_get(comm: Handle, dimensions: &mut c_int);
    Cart_shift(comm: Handle, dimension: c_int, step: c_int, below: &mut c_int, above: &mut c_int);
    Graph_neighbors_count(comm: Handle, rank: c_int, count: &mut c_int);
    Graph_neighbors(comm: Handle, rank: c_int, max: c_int, neighbours: *mut c_int);
    Dist_graph_neighbors_count(comm: Handle, sources: &mut c_int, destinations: &mut c_int,
        weighted: &mut c_int);
    Dist_graph_neighbors(comm: Handle, max_sources: c_int, sources: *mut c_int, source_weights: *mut c_int,
        max_destinations: c_int, destinations: *mut c_int, destination_weights: *mut c_int);
}
