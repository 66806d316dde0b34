//! The calls that the layer only watches.

use packjit_mpi_host::Handle;

use crate::{requests, types};

export!(MPI_Type_commit(datatype: *mut Handle) |layer, next| {
    let code = next(datatype);
    if code == 0 {
        types::committed(layer.host.abi.load(datatype, 0));
    }
    code
});

export!(MPI_Type_free(datatype: *mut Handle) |layer, next| {
    if !datatype.is_null() {
        types::freeing(layer.host.abi.load(datatype, 0));
    }
    next(datatype)
});

export!(MPI_Finalize() | layer, next | requests::finalize(layer.host, next));

/// A program that has freed a receive can learn from any of these that the data is there. Like every export
/// they deliver such receives before they return. No argument is wider than a register, and none is looked
/// at.
macro_rules! synchronising {
    ($(($($argument:ident)*): $names:tt;)*) => {
        $(synchronising!(@each ($($argument: usize),*) ($($argument),*) $names);)*
    };
    (@each $parameters:tt $arguments:tt [$($name:ident)*]) => {
        $(export!($name $parameters |_, next| next $arguments);)*
    };
}

synchronising! {
    (a): [MPI_Barrier];
    (a b): [MPI_Win_fence];
    (a b c d): [MPI_Probe];
    (a b c d e): [MPI_Bcast MPI_Iprobe MPI_Mprobe];
    (a b c d e f): [MPI_Allreduce MPI_Scan MPI_Exscan MPI_Reduce_scatter MPI_Reduce_scatter_block MPI_Improbe];
    (a b c d e f g): [MPI_Reduce MPI_Allgather];
    (a b c d e f g h): [MPI_Gather MPI_Scatter MPI_Allgatherv];
    (a b c d e f g h i): [MPI_Gatherv MPI_Scatterv MPI_Alltoallv MPI_Sendrecv_replace];
}
