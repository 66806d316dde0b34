//! Looking inside a type.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use packjit::{Contents, Datatype, Distribution};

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

/// The integer arguments of the C constructor, end to end.
fn integer_arguments(datatype: &Datatype) -> Vec<i64> {
    let len = |list: &[i64]| list.len() as i64;
    match datatype.contents() {
        Contents::Predefined(_) | Contents::Dup { .. } => vec![],
        Contents::Contiguous { count, .. } => vec![count],
        Contents::Vector { count, length, stride, .. }
        | Contents::Hvector { count, length, byte_stride: stride, .. } => {
            vec![count, length, stride]
        }
        Contents::Indexed { lengths, displacements: places, .. }
        | Contents::Hindexed { lengths, byte_displacements: places, .. }
        | Contents::Struct { lengths, byte_displacements: places, .. } => {
            [&[len(places)], lengths, places].concat()
        }
        Contents::IndexedBlock { length, displacements: places, .. }
        | Contents::HindexedBlock { length, byte_displacements: places, .. } => {
            [&[len(places), length], places].concat()
        }
        Contents::Subarray { sizes, subsizes, starts, order, .. } => {
            [&[len(sizes)], sizes, subsizes, starts, &[order as i64]].concat()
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
            [&[size, rank, len(sizes)], sizes, &kinds, &blocks, processes, &[order as i64]].concat()
        }
        Contents::Resized { lb, extent, .. } => vec![lb, extent],
    }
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
        Ok(Envelope {
            combiner,
            integers: integer_arguments(datatype).len(),
            types: datatype.children().len(),
        })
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
        let arguments = integer_arguments(datatype);
        // SAFETY: the caller passes as much room as it states.
        let (integers, types) =
            unsafe { (output(integers, max_integers, "integers")?, output(types, max_types, "types")?) };
        let types = first(datatype.children().len(), types, "types")?;
        first(arguments.len(), integers, "integers")?.write_copy_of_slice(&arguments);
        for (slot, child) in types.iter_mut().zip(datatype.children()) {
            slot.write(Type::handle(child.clone()));
        }
        Ok(())
    })
}
