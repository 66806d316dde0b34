//! Looking inside a type.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use packjit::{Contents, Datatype, Distribution};
use packjit_jit::guest::memory;

use crate::boundary::{answer, first, output};
use crate::constructors::{Distribute, PACKJIT_DISTRIBUTE_DFLT_DARG};
use crate::status::guard;
use crate::types::{Type, datatype};

/// What made a type: nothing, or the function of the same name.
#[repr(C)]
#[allow(missing_docs, reason = "each is documented at the function of the same name")]
pub enum Combiner {
    Named = 0,
    Dup = 1,
    Contiguous = 2,
    Vector = 3,
    Hvector = 4,
    Indexed = 5,
    Hindexed = 6,
    IndexedBlock = 7,
    HindexedBlock = 8,
    Struct = 9,
    Subarray = 10,
    Darray = 11,
    Resized = 12,
}

/// What made a type, and how much `packjit_type_contents` will write.
#[repr(C)]
pub struct Envelope {
    /// A `packjit_combiner`.
    pub combiner: c_int,
    /// The number of integer arguments.
    pub integers: usize,
    /// The number of types.
    pub types: usize,
}

/// Hands `take` the integer arguments of the C constructor, in parts, so that no long list is copied.
fn with_integers<T>(datatype: &Datatype, take: impl FnOnce(&[&[i64]]) -> T) -> T {
    let len = |list: &[i64]| list.len() as i64;
    match datatype.contents() {
        Contents::Predefined(_) | Contents::Dup { .. } => take(&[]),
        Contents::Contiguous { count, .. } => take(&[&[count]]),
        Contents::Vector { count, length, stride, .. }
        | Contents::Hvector { count, length, byte_stride: stride, .. } => take(&[&[count, length, stride]]),
        Contents::Indexed { lengths, displacements: places, .. }
        | Contents::Hindexed { lengths, byte_displacements: places, .. }
        | Contents::Struct { lengths, byte_displacements: places, .. } => {
            take(&[&[len(places)], lengths, places])
        }
        Contents::IndexedBlock { length, displacements: places, .. }
        | Contents::HindexedBlock { length, byte_displacements: places, .. } => {
            take(&[&[len(places), length], places])
        }
        Contents::Subarray { sizes, subsizes, starts, order, .. } => {
            take(&[&[len(sizes)], sizes, subsizes, starts, &[order as i64]])
        }
        Contents::Darray { size, rank, sizes, distributions, processes, order, .. } => {
            let split = |distribution| match distribution {
                Distribution::Block(block) => (Distribute::Block, block),
                Distribution::Cyclic(block) => (Distribute::Cyclic, block),
                Distribution::None => (Distribute::None, None),
            };
            let numbers = |(kind, block): (_, Option<i64>)| {
                (kind as i64, block.unwrap_or(PACKJIT_DISTRIBUTE_DFLT_DARG))
            };
            let (kinds, blocks): (Vec<_>, Vec<_>) = distributions.into_iter().map(split).map(numbers).unzip();
            take(&[&[size, rank, len(sizes)], sizes, &kinds, &blocks, processes, &[order as i64]])
        }
        Contents::Resized { lb, extent, .. } => take(&[&[lb, extent]]),
    }
}

fn integer_count(datatype: &Datatype) -> usize {
    with_integers(datatype, |parts| parts.iter().map(|part| part.len()).sum())
}

/// Which constructor made a type, and from how many arguments.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_type_envelope(
    r#type: Option<&Type>,
    envelope: Option<&mut MaybeUninit<Envelope>>,
) -> c_int {
    answer(envelope, || {
        let datatype = datatype(r#type)?;
        let combiner =
            datatype.constructor().map_or(Combiner::Named as c_int, |constructor| constructor as c_int);
        Ok(Envelope { combiner, integers: integer_count(datatype), types: datatype.children().len() })
    })
}

/// The arguments that made a type. `integers` gets every argument that is not a type, in the constructor's
/// order, with lists written out. `types` gets handles without names or attributes, for the caller to free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_type_contents(
    r#type: Option<&Type>,
    max_integers: usize,
    max_types: usize,
    integers: *mut i64,
    types: *mut *mut Type,
) -> c_int {
    guard(|| {
        let datatype = datatype(r#type)?;
        // SAFETY: the caller passes as much room as it states.
        let (integers, types) =
            unsafe { (output(integers, max_integers, "integers")?, output(types, max_types, "types")?) };
        let types = first(datatype.children().len(), types, "types")?;
        let integers = first(integer_count(datatype), integers, "integers")?;
        // Each derived child gets a handle. Twice its size allows for the allocator's rounding.
        let handles = datatype.children().iter().filter(|child| child.constructor().is_some()).count();
        memory::catching(|| memory::will_allocate(2 * size_of::<Type>() * handles))?;
        with_integers(datatype, |parts| {
            for (slot, &integer) in integers.iter_mut().zip(parts.iter().copied().flatten()) {
                slot.write(integer);
            }
        });
        for (slot, child) in types.iter_mut().zip(datatype.children()) {
            slot.write(Type::handle(child.clone()));
        }
        Ok(())
    })
}
