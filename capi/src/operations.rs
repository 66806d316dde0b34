//! Packing, unpacking and copying.

use std::ffi::{c_int, c_void};
use std::mem::MaybeUninit;

use packjit::{Destination, Source};

use crate::boundary::{answer, input, output};
use crate::packer::{Packer, committed};
use crate::reduce::reduction;
use crate::status::{Failure, Outcome, guard};

/// Refuses a null packer, and a null base unless the items are empty or their displacements can be addresses.
#[inline(always)]
pub(crate) fn placed(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
) -> Outcome<&packjit::Packer> {
    #[cold]
    fn check_absolute(packer: &packjit::Packer, count: usize) -> Outcome<()> {
        // No system maps its first page.
        let span = packer.datatype().span(count)?;
        if span.is_empty() || span.start >= 4096 { Ok(()) } else { Err(Failure::null("base")) }
    }
    let packer = committed(packer)?;
    if base.is_null() {
        check_absolute(packer, count)?;
    }
    Ok(packer)
}

/// The arguments of a call that packs.
///
/// # Safety
/// The header's contract.
#[inline(always)]
pub(crate) unsafe fn outwards<'a>(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
    packed: *mut c_void,
    len: usize,
) -> Outcome<(&packjit::Packer, Source<'a>, &'a mut [MaybeUninit<u8>])> {
    // SAFETY: passed on to the caller.
    unsafe {
        Ok((placed(packer, base, count)?, Source::from_raw(base), output(packed.cast(), len, "packed")?))
    }
}

/// The arguments of a call that unpacks.
///
/// # Safety
/// The header's contract.
#[inline(always)]
pub(crate) unsafe fn inwards<'a>(
    packer: Option<&'a Packer>,
    packed: *const c_void,
    len: usize,
    base: *mut c_void,
    count: usize,
) -> Outcome<(&'a packjit::Packer, &'a [u8], Destination<'a>)> {
    // SAFETY: passed on to the caller.
    unsafe {
        Ok((placed(packer, base, count)?, input(packed.cast(), len, "packed")?, Destination::from_raw(base)))
    }
}

/// Goes straight to generated code where nothing is amiss, so that a small call needs no stack frame.
///
/// # Safety
/// The header's contract.
#[inline(always)]
unsafe fn whole(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
    packed: *const c_void,
    len: usize,
    unpack: bool,
) -> c_int {
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn in_general(
        packer: Option<&Packer>,
        base: *const c_void,
        count: usize,
        packed: *const c_void,
        len: usize,
        unpack: bool,
    ) -> c_int {
        guard(|| {
            if unpack {
                // SAFETY: the header's contract.
                let (packer, packed, destination) =
                    unsafe { inwards(packer, packed, len, base.cast_mut(), count) }?;
                return Ok(packer.unpack(packed, destination, count).map(drop)?);
            }
            // SAFETY: the header's contract.
            let (packer, source, packed) = unsafe { outwards(packer, base, count, packed.cast_mut(), len) }?;
            Ok(packer.pack(source, count, packed).map(drop)?)
        })
    }
    let plain = packer.filter(|_| !base.is_null() && !packed.is_null());
    // SAFETY: `direct` checks the count and the length; the caller vouches for the memory.
    unsafe {
        match plain.and_then(|packer| packer.0.direct(unpack, count, len)) {
            Some(direct) => direct.run(base.expose_provenance(), packed.expose_provenance()),
            None => in_general(packer, base, count, packed, len, unpack),
        }
    }
}

/// Packs `count` items into the start of `packed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_pack(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
    packed: *mut c_void,
    packed_len: usize,
) -> c_int {
    // SAFETY: the header's contract.
    unsafe { whole(packer, base, count, packed, packed_len, false) }
}

/// Unpacks `count` items from the start of `packed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_unpack(
    packer: Option<&Packer>,
    packed: *const c_void,
    packed_len: usize,
    base: *mut c_void,
    count: usize,
) -> c_int {
    // SAFETY: the header's contract.
    unsafe { whole(packer, base, count, packed, packed_len, true) }
}

/// Packs bytes `offset..offset + len` of the packed stream, cut anywhere. A range past its end is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_pack_range(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
    offset: usize,
    packed: *mut c_void,
    len: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (packer, source, packed) = unsafe { outwards(packer, base, count, packed, len) }?;
        Ok(packer.pack_range(source, count, offset, packed)?)
    })
}

/// Unpacks `packed` as bytes `offset..offset + len` of the packed stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_unpack_range(
    packer: Option<&Packer>,
    packed: *const c_void,
    len: usize,
    offset: usize,
    base: *mut c_void,
    count: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (packer, packed, destination) = unsafe { inwards(packer, packed, len, base, count) }?;
        Ok(packer.unpack_range(packed, offset, destination, count)?)
    })
}

/// Combines `count` packed items with those in memory, by a `packjit_reduce`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_accumulate(
    packer: Option<&Packer>,
    packed: *const c_void,
    packed_len: usize,
    base: *mut c_void,
    count: usize,
    reduce: c_int,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (packer, packed, destination) = unsafe { inwards(packer, packed, packed_len, base, count) }?;
        Ok(packer.accumulate(packed, destination, count, reduction(reduce)?).map(drop)?)
    })
}

/// `packjit_accumulate` of `packed` as bytes `offset..offset + len` of the packed stream. An element must start at
/// `offset`, and one that the end cuts is left out of the bytes `used`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_accumulate_range(
    packer: Option<&Packer>,
    packed: *const c_void,
    len: usize,
    offset: usize,
    base: *mut c_void,
    count: usize,
    reduce: c_int,
    used: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(used, || {
        // SAFETY: the header's contract.
        let (packer, packed, destination) = unsafe { inwards(packer, packed, len, base, count) }?;
        Ok(packer.accumulate_range(packed, offset, destination, count, reduction(reduce)?)?)
    })
}

/// The bytes that `count` items take in external32, MPI's portable format.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_external_size(
    packer: Option<&Packer>,
    count: usize,
    size: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(size, || Ok(committed(packer)?.external_size(count)?))
}

/// `packjit_pack` in external32. A value that does not fit is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_pack_external(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
    packed: *mut c_void,
    packed_len: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (packer, source, packed) = unsafe { outwards(packer, base, count, packed, packed_len) }?;
        Ok(packer.pack_external(source, count, packed).map(drop)?)
    })
}

/// `packjit_unpack` from external32.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_unpack_external(
    packer: Option<&Packer>,
    packed: *const c_void,
    packed_len: usize,
    base: *mut c_void,
    count: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (packer, packed, destination) = unsafe { inwards(packer, packed, packed_len, base, count) }?;
        Ok(packer.unpack_external(packed, destination, count).map(drop)?)
    })
}

/// `packjit_pack_range` in external32. An element must start at `offset`, and one that the end would cut is
/// left out of the bytes `filled`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_pack_external_range(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
    offset: usize,
    packed: *mut c_void,
    len: usize,
    filled: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(filled, || {
        // SAFETY: the header's contract.
        let (packer, source, packed) = unsafe { outwards(packer, base, count, packed, len) }?;
        Ok(packer.pack_external_range(source, count, offset, packed)?)
    })
}

/// `packjit_unpack_range` from external32. An element must start at `offset`, and one that the end cuts is
/// left out of the bytes `used`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_unpack_external_range(
    packer: Option<&Packer>,
    packed: *const c_void,
    len: usize,
    offset: usize,
    base: *mut c_void,
    count: usize,
    used: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(used, || {
        // SAFETY: the header's contract.
        let (packer, packed, destination) = unsafe { inwards(packer, packed, len, base, count) }?;
        Ok(packer.unpack_external_range(packed, offset, destination, count)?)
    })
}

/// Copies `count` items to the same displacements from another base. No byte may be selected on both sides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_copy(
    packer: Option<&Packer>,
    source: *const c_void,
    destination: *mut c_void,
    count: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (from, to) = unsafe { (Source::from_raw(source), Destination::from_raw(destination)) };
        placed(packer, source, count)?;
        Ok(placed(packer, destination, count)?.copy(from, to, count)?)
    })
}

/// `packjit_copy` where the two sides may overlap. The result is that of packing and then unpacking.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_copy_overlapping(
    packer: Option<&Packer>,
    source: *const c_void,
    destination: *mut c_void,
    count: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let memory = unsafe { Destination::from_raw(std::ptr::null_mut::<u8>()) };
        let [from, to] = [source, destination].map(|base| base.expose_provenance() as isize);
        placed(packer, source, count)?;
        Ok(placed(packer, destination, count)?.copy_within(memory, from, to, count)?)
    })
}

/// Copies `count` items to `other_count` items of another type, which must hold the same sequence of basic types.
/// No byte may be selected on both sides.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_copy_between(
    packer: Option<&Packer>,
    source: *const c_void,
    count: usize,
    other: Option<&Packer>,
    destination: *mut c_void,
    other_count: usize,
) -> c_int {
    guard(|| {
        // SAFETY: the header's contract.
        let (from, to) = unsafe { (Source::from_raw(source), Destination::from_raw(destination)) };
        let other = placed(other, destination, other_count)?;
        Ok(placed(packer, source, count)?.copy_to(from, count, other, to, other_count)?)
    })
}
