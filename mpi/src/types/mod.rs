//! What the layer knows of a type.
//!
//! Programs build, use and free a type at every step, so knowledge belongs to a [`Layout`], which all types
//! that were made in the same way share. Learning costs time, and each step is taken only once use has paid
//! for it:
//!
//! 1. `recognise` notices that types like this one keep coming, and finds their layout.
//! 2. `handles` remembers that layout for as long as the handle lives.
//! 3. `layout` compiles, and compares the code with the host's.
//! 4. `dense` makes the types in which staged data is given to the host.

mod dense;
mod handles;
mod layout;
mod owned;
mod recognise;
mod verify;

use packjit_mpi_host::Handle;

pub use dense::{Dense, Unit};
pub use handles::before_free;
pub use layout::{Layout, Taken};
pub use owned::Owned;

use crate::layer::{Buffer, Layer};

/// The layout of a type, if it has been recognised. Any handle will do, and the host is not asked.
///
/// # Safety
/// If the handle is a type's, that type outlives `'a`.
#[inline]
pub unsafe fn known<'a>(datatype: Handle) -> Option<&'a Layout> {
    // SAFETY: passed on to the caller.
    unsafe { handles::get(datatype) }
}

/// Counts a use of a type, and gives its layout if that is known or now worth knowing.
///
/// # Safety
/// The program has passed the type to the call that is running, and it outlives `'a`.
#[inline]
pub unsafe fn used<'a>(layer: &'static Layer, buffer: Buffer) -> Option<&'a Layout> {
    // SAFETY: passed on to the caller.
    unsafe { known(buffer.datatype).or_else(|| recognise::meet(layer, buffer)) }
}
