//! The layer's start and end, and the ends of the program's types and requests.

use std::ffi::c_int;

use crate::layer::Stop;
use crate::{report, staging, types};

#[used]
#[unsafe(link_section = ".init_array")]
static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        report::note_start();
    }
    at_load
};

#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        report::write(false);
    }
    at_exit
};

/// While the layer is off, new transfers are left to the MPI. Those under way end as they began.
#[unsafe(no_mangle)]
extern "C" fn packjit_mpi_set_enabled(on: c_int) {
    Stop::Program.set(on == 0);
}

export!(
    MPI_Type_free(datatype) | layer,
    next | {
        types::before_free(layer, datatype as _);
        next(&[datatype])
    }
);

/// Fortran's bindings and profilers call these two by their `PMPI_` names.
macro_rules! by_both_names {
    ($($abort:ident $free:ident;)*) => {$(
        export!($abort(comm code) |_, next| {
            report::write(true);
            next(&[comm, code])
        });

        export!($free(request) |layer, next| {
            staging::before_free(layer, request as _);
            next(&[request])
        });
    )*};
}

by_both_names! {
    MPI_Abort MPI_Request_free;
    PMPI_Abort PMPI_Request_free;
}
