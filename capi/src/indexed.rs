//! Moving the items that a list names, which may change with every call.

use std::ffi::{c_int, c_void};

use crate::boundary::input;
use crate::operations::{inwards, outwards};
use crate::packer::Packer;
use crate::reduce::reduction;
use crate::status::{Failure, Status, guard};

/// Evaluates `$call` with `$indices` as a slice of the integers that `$index_size` stands for.
macro_rules! with_list {
    ($indices:ident, $index_size:ident, $count:ident, $call:expr) => {
        match $index_size {
            4 => with_list!(i32, $indices, $count => $call),
            8 => with_list!(i64, $indices, $count => $call),
            size => Err(Failure::new(Status::Argument, format_args!("index_size is {size}, but must be 4 or 8"))),
        }
    };
    ($integer:ty, $indices:ident, $count:ident => $call:expr) => {{
        // SAFETY: the header's contract.
        let $indices = unsafe { input($indices.cast::<$integer>(), $count, "indices") }?;
        Ok($call.map(drop)?)
    }};
}

/// Packs items `indices[0]` to `indices[count - 1]` of the `items` that lie one extent apart from `base`.
/// An index is a signed integer of `index_size` bytes, 4 or 8. One that is negative or not below `items` is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_pack_indexed(
    packer: Option<&Packer>,
    base: *const c_void,
    items: usize,
    indices: *const c_void,
    index_size: usize,
    count: usize,
    packed: *mut c_void,
    packed_len: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (packer, source, packed) = unsafe { outwards(packer, base, items, packed, packed_len) }?;
        with_list!(indices, index_size, count, packer.pack_indexed(source, items, indices, packed))
    })
}

/// The reverse of `packjit_pack_indexed`. An item that is named twice keeps its last value.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_unpack_indexed(
    packer: Option<&Packer>,
    packed: *const c_void,
    packed_len: usize,
    base: *mut c_void,
    items: usize,
    indices: *const c_void,
    index_size: usize,
    count: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (packer, packed, destination) = unsafe { inwards(packer, packed, packed_len, base, items) }?;
        with_list!(indices, index_size, count, packer.unpack_indexed(packed, destination, items, indices))
    })
}

/// `packjit_accumulate` into the items that `indices` name. An item counts each time that it is named.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_accumulate_indexed(
    packer: Option<&Packer>,
    packed: *const c_void,
    packed_len: usize,
    base: *mut c_void,
    items: usize,
    indices: *const c_void,
    index_size: usize,
    count: usize,
    reduce: c_int,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (packer, packed, destination) = unsafe { inwards(packer, packed, packed_len, base, items) }?;
        let reduction = reduction(reduce)?;
        with_list!(
            indices,
            index_size,
            count,
            packer.accumulate_indexed(packed, destination, items, indices, reduction)
        )
    })
}
