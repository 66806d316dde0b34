//! The functions inside Open MPI through which the layer becomes its engine.

use std::ffi::c_int;

use packjit_mpi_host::Handle;

use crate::engine;
use crate::layer::Buffer;
use crate::open_mpi::Convertor;

macro_rules! prepare {
    ($($name:ident)*) => {$(
        export!($name(convertor datatype count base) |layer, next| {
            let code = next(&[convertor, datatype, count, base]);
            engine::prepared(layer, &mut *(convertor as *mut Convertor));
            code
        });
    )*};
}

prepare!(opal_convertor_prepare_for_send opal_convertor_prepare_for_recv);

export!(opal_convertor_set_position_nocheck(convertor position) |_, next| {
    match engine::seek(&mut *(convertor as *mut Convertor), *(position as *const usize)) {
        Some(()) => 0,
        None => next(&[convertor, position]),
    }
});

export!(opal_convertor_raw(convertor blocks len bytes) |layer, next| {
    let seek = |position: *mut usize| opal_convertor_set_position_nocheck(convertor, position as usize);
    engine::before_listing(layer, convertor as *mut Convertor, seek);
    next(&[convertor, blocks, len, bytes])
});

fn buffer(base: usize, count: usize, datatype: usize) -> Buffer {
    Buffer { base: base as _, count: (count as c_int).into(), datatype: Handle(datatype) }
}

export!(opal_datatype_copy_content_same_ddt(datatype count to from) |layer, next| {
    engine::copy(layer, buffer(from, count, datatype), to as _, || next(&[datatype, count, to, from]))
});

export!(ompi_datatype_sndrcv(from from_count from_type to to_count to_type) |layer, next| {
    match engine::copy_between(layer, buffer(from, from_count, from_type), buffer(to, to_count, to_type)) {
        Some(()) => 0,
        None => next(&[from, from_count, from_type, to, to_count, to_type]),
    }
});
