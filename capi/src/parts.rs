//! One message in parts, for a caller's own team of threads.

use std::ffi::{c_int, c_void};

use packjit::{Destination, Part, Source};

use crate::boundary::checked;
use crate::operations::{inwards, placed};
use crate::packer::Packer;
use crate::status::{Failure, Outcome, Status, guard};

fn run(mut all: packjit::Parts, part: usize) -> Outcome<()> {
    let parts = all.len();
    let missing =
        || Failure::new(Status::Argument, format_args!("part is {part}, but must be below {parts}"));
    Ok(all.nth(part).ok_or_else(missing).map(Part::run)??)
}

/// Does part number `part`, from 0, of a `packjit_pack` that is cut into `parts`. Every part is called once with the
/// same other arguments, in any order and on any thread. Part 0 does it all if the message is small.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_pack_part(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
    packed: *mut c_void,
    packed_len: usize,
    part: usize,
    parts: usize,
) -> c_int {
    guard(|| {
        let packer = placed(packer, base, count)?;
        // Other threads write to `packed` meanwhile, so it cannot be a slice.
        let packed = checked(packed.cast::<u8>(), packed_len, "packed")?;
        // SAFETY: the header's contract.
        run(unsafe { packer.pack_parts_raw(Source::from_raw(base), count, packed, parts) }?, part)
    })
}

/// A part of `packjit_unpack`, as for `packjit_pack_part`. Part 0 also does it all if the layout is not disjoint.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_unpack_part(
    packer: Option<&Packer>,
    packed: *const c_void,
    packed_len: usize,
    base: *mut c_void,
    count: usize,
    part: usize,
    parts: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (packer, packed, destination) = unsafe { inwards(packer, packed, packed_len, base, count) }?;
        run(packer.unpack_parts(packed, destination, count, parts)?, part)
    })
}

/// A part of `packjit_copy`, as for `packjit_unpack_part`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_copy_part(
    packer: Option<&Packer>,
    source: *const c_void,
    destination: *mut c_void,
    count: usize,
    part: usize,
    parts: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (from, to) = unsafe { (Source::from_raw(source), Destination::from_raw(destination)) };
        placed(packer, source, count)?;
        run(placed(packer, destination, count)?.copy_parts(from, to, count, parts)?, part)
    })
}
