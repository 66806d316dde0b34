//! MPI's type constructors, with MPI's order of arguments.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use packjit::Datatype;
use packjit_jit::guest::memory;

use crate::boundary::{answer, choice, input, required};
use crate::status::{Outcome, guard};
use crate::types::{Type, datatype, packjit_type_free};

/// Which end of an array's list of dimensions varies fastest in memory.
#[repr(C)]
pub enum Order {
    /// Row-major: the last dimension is contiguous.
    C = 0,
    /// Column-major: the first dimension is contiguous.
    Fortran = 1,
}

/// How one dimension of a darray is dealt out to processes.
#[repr(C)]
pub enum Distribute {
    /// One block each.
    Block = 0,
    /// Blocks dealt round and round.
    Cyclic = 1,
    /// Not distributed.
    None = 2,
}

/// The block size of a darray's dimension that asks for the default.
pub const PACKJIT_DISTRIBUTE_DFLT_DARG: i64 = -1;

const ORDERS: &[packjit::Order] = &[packjit::Order::C, packjit::Order::Fortran];

/// The body of a constructor.
fn construct(
    newtype: Option<&mut MaybeUninit<*mut Type>>,
    body: impl FnOnce() -> Outcome<Datatype>,
) -> c_int {
    answer(newtype, || body().map(Type::handle))
}

/// # Safety
/// As for [`input`].
unsafe fn list<'a, T>(start: *const T, count: i64, name: &'static str) -> Outcome<&'a [T]> {
    let negative = |_| packjit::Error::TooSmall { argument: "the length of a list", value: count, least: 0 };
    // SAFETY: passed on to the caller.
    unsafe { input(start, count.try_into().map_err(negative)?, name) }
}

/// `count` of `oldtype` in a row.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_contiguous(
    count: i64,
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    construct(newtype, || Ok(Datatype::contiguous(count, datatype(oldtype)?)?))
}

/// `count` blocks that start `stride` extents of `oldtype` apart.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_vector(
    count: i64,
    length: i64,
    stride: i64,
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    construct(newtype, || Ok(Datatype::vector(count, length, stride, datatype(oldtype)?)?))
}

/// `count` blocks that start `byte_stride` bytes apart.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_hvector(
    count: i64,
    length: i64,
    byte_stride: i64,
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    construct(newtype, || Ok(Datatype::hvector(count, length, byte_stride, datatype(oldtype)?)?))
}

/// `count` blocks, each with its own length and displacement in extents of `oldtype`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_indexed(
    count: i64,
    lengths: *const i64,
    displacements: *const i64,
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    construct(newtype, || {
        // SAFETY: the caller passes `count` entries in each list.
        let (lengths, displacements) =
            unsafe { (list(lengths, count, "lengths")?, list(displacements, count, "displacements")?) };
        Ok(Datatype::indexed(lengths, displacements, datatype(oldtype)?)?)
    })
}

/// `count` blocks, each with its own length and displacement in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_hindexed(
    count: i64,
    lengths: *const i64,
    byte_displacements: *const i64,
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    construct(newtype, || {
        // SAFETY: the caller passes `count` entries in each list.
        let (lengths, byte_displacements) = unsafe {
            (list(lengths, count, "lengths")?, list(byte_displacements, count, "byte_displacements")?)
        };
        Ok(Datatype::hindexed(lengths, byte_displacements, datatype(oldtype)?)?)
    })
}

/// `count` blocks of one length, at displacements in extents of `oldtype`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_indexed_block(
    count: i64,
    length: i64,
    displacements: *const i64,
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    construct(newtype, || {
        // SAFETY: the caller passes `count` entries in each list.
        let displacements = unsafe { list(displacements, count, "displacements")? };
        Ok(Datatype::indexed_block(length, displacements, datatype(oldtype)?)?)
    })
}

/// `count` blocks of one length, at displacements in bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_hindexed_block(
    count: i64,
    length: i64,
    byte_displacements: *const i64,
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    construct(newtype, || {
        // SAFETY: the caller passes `count` entries in each list.
        let byte_displacements = unsafe { list(byte_displacements, count, "byte_displacements")? };
        Ok(Datatype::hindexed_block(length, byte_displacements, datatype(oldtype)?)?)
    })
}

/// `count` blocks, each with its own length, displacement in bytes and type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_struct(
    count: i64,
    lengths: *const i64,
    byte_displacements: *const i64,
    types: *const *const Type,
    newtype: *mut *mut Type,
) -> c_int {
    guard(|| {
        // SAFETY: the caller passes `count` entries in each list, and each type is null or a live handle.
        let made = unsafe {
            let child = |handle: &*const Type| {
                required(handle.as_ref(), "an entry of types").map(|t| t.datatype.clone())
            };
            let handles = list(types, count, "types")?;
            let children = memory::catching(|| memory::try_collect(handles.iter().map(child)))??;
            Datatype::structure(
                list(lengths, count, "lengths")?,
                list(byte_displacements, count, "byte_displacements")?,
                &children,
            )?
        };
        // SAFETY: the caller passes room for a handle. It may lie within `types`, which is no longer borrowed.
        required(unsafe { newtype.cast::<MaybeUninit<_>>().as_mut() }, "newtype")?.write(Type::handle(made));
        Ok(())
    })
}

/// The box of `subsizes` at `starts`, which count from 0, in an array of `sizes`. `order` is a `packjit_order`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_subarray(
    ndims: i64,
    sizes: *const i64,
    subsizes: *const i64,
    starts: *const i64,
    order: c_int,
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    construct(newtype, || {
        // SAFETY: the caller passes `ndims` entries in each list.
        let (sizes, subsizes, starts) = unsafe {
            (list(sizes, ndims, "sizes")?, list(subsizes, ndims, "subsizes")?, list(starts, ndims, "starts")?)
        };
        Ok(Datatype::subarray(sizes, subsizes, starts, choice(ORDERS, order, "order")?, datatype(oldtype)?)?)
    })
}

/// The share of an array of `sizes` that process `rank` of `size` owns, on a row-major grid of `processes`.
/// `distributions` are `packjit_distribute`s, and `order` is a `packjit_order`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_darray(
    size: i64,
    rank: i64,
    ndims: i64,
    sizes: *const i64,
    distributions: *const c_int,
    block_sizes: *const i64,
    processes: *const i64,
    order: c_int,
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    use packjit::Distribution::{Block, Cyclic, None};
    let distribution = |(&kind, &block): (&c_int, &i64)| {
        let block = (block != PACKJIT_DISTRIBUTE_DFLT_DARG).then_some(block);
        choice(&[Block(block), Cyclic(block), None], kind, "distribution")
    };
    construct(newtype, || {
        // SAFETY: the caller passes `ndims` entries in each list.
        let (sizes, kinds, blocks, processes) = unsafe {
            (
                list(sizes, ndims, "sizes")?,
                list(distributions, ndims, "distributions")?,
                list(block_sizes, ndims, "block_sizes")?,
                list(processes, ndims, "processes")?,
            )
        };
        let distributions =
            memory::catching(|| memory::try_collect(kinds.iter().zip(blocks).map(distribution)))??;
        let order = choice(ORDERS, order, "order")?;
        Ok(Datatype::darray(size, rank, sizes, &distributions, processes, order, datatype(oldtype)?)?)
    })
}

/// The data of `oldtype`, with other bounds.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_resized(
    oldtype: Option<&Type>,
    lb: i64,
    extent: i64,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    construct(newtype, || Ok(Datatype::resized(lb, extent, datatype(oldtype)?)?))
}

/// A type like `oldtype`, without its name and with the attributes that their keys copy.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_dup(
    oldtype: Option<&Type>,
    newtype: Option<&mut MaybeUninit<*mut Type>>,
) -> c_int {
    answer(newtype, || {
        let old = required(oldtype, "type")?;
        let new = Type::handle(Datatype::dup(&old.datatype)?);
        // SAFETY: the handle was just made, and is not used after it is freed.
        unsafe { old.copy_attributes(&*new).inspect_err(|_| packjit_type_free(new)) }?;
        Ok(new)
    })
}
