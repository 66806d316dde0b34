//! Asks the host how a type was made: `MPI_Type_get_envelope` and `MPI_Type_get_contents`.
//!
//! Open MPI is asked through the function behind those two. The public ones copy every child type, and end
//! the program if they meet a type that Open MPI made for itself.

use std::ffi::c_int;
use std::ptr::null_mut;

use crate::abi::Combiner;
use crate::error::int;
use crate::{Error, Handle, Host, HostType, Result};

/// Open MPI's `ompi_datatype_get_args`. Its second argument is 0 for the envelope and 1 for the contents.
pub(crate) type GetArguments = unsafe extern "C" fn(
    Handle,
    c_int,
    &mut c_int,
    *mut c_int,
    &mut c_int,
    *mut i64,
    &mut c_int,
    *mut Handle,
    &mut c_int,
) -> c_int;

/// What made a type, and the lengths of its lists of arguments.
#[derive(Default)]
pub(crate) struct Envelope {
    pub combiner: c_int,
    pub ints: usize,
    pub addresses: usize,
    pub counts: usize,
    pub types: usize,
}

impl Envelope {
    pub fn arguments(&self) -> usize {
        self.ints + self.addresses + self.counts + self.types
    }
}

/// Where the host is to put the lists. Each has the length in the envelope.
pub(crate) struct Lists {
    pub ints: *mut c_int,
    pub addresses: *mut i64,
    pub counts: *mut i64,
    pub types: *mut Handle,
}

/// One of a constructor's types, which is given back to the host when this is dropped.
pub(crate) struct Child<'h> {
    pub handle: Handle,
    _reference: Option<HostType<'h>>,
}

impl Host {
    /// Whether the program may free this type: it is neither named nor from `MPI_Type_create_f90_*`.
    ///
    /// # Safety
    /// `handle` is a valid type.
    pub unsafe fn is_derived(&self, handle: Handle) -> bool {
        let is_derived = |e: Envelope| matches!(self.abi.combiner(e.combiner), Some(Combiner::Derived(_)));
        self.envelope(handle).is_ok_and(is_derived)
    }

    /// The envelope of a valid type.
    pub(crate) fn envelope(&self, handle: Handle) -> Result<Envelope> {
        let (mpi, mut combiner) = (&self.functions, 0);
        let ([mut i, mut a, mut c, mut t], mut small) = ([0; 4], [0; 3]);
        let [small_i, small_a, small_t] = &mut small;
        // SAFETY: this crate passes only valid handles.
        unsafe {
            if let Some(ask) = self.get_arguments {
                let (no_ints, no_addresses, no_types) = (null_mut(), null_mut(), null_mut());
                if ask(handle, 0, small_i, no_ints, small_a, no_addresses, small_t, no_types, &mut combiner)
                    != 0
                {
                    return Err(Error::NoContents);
                }
            } else {
                // Only the large-count form can describe a large-count type.
                match mpi.Type_get_envelope_c(handle, &mut i, &mut a, &mut c, &mut t, &mut combiner) {
                    Err(Error::Missing(_)) => {
                        mpi.Type_get_envelope(handle, small_i, small_a, small_t, &mut combiner)?;
                    }
                    other => other?,
                }
            }
        }
        let [ints, addresses, types] = [(i, small[0]), (a, small[1]), (t, small[2])]
            .map(|(large, small): (i64, c_int)| large.max(small.into()) as usize);
        Ok(Envelope { combiner, ints, addresses, counts: c as usize, types })
    }

    /// Fills the lists, and gives the children.
    ///
    /// # Safety
    /// `e` is the envelope of `handle`, and the lists have room for it until the result is dropped.
    pub(crate) unsafe fn contents<'h>(
        &'h self,
        handle: Handle,
        e: &Envelope,
        Lists { ints, addresses, counts, types }: Lists,
    ) -> Result<impl ExactSizeIterator<Item = Child<'h>> + use<'h>> {
        let (mpi, [i, a, c, t]) =
            (&self.functions, [e.ints, e.addresses, e.counts, e.types].map(|n| n as i64));
        // SAFETY: the caller vouches for the lists, and the public calls make the derived children ours.
        unsafe {
            if let Some(ask) = self.get_arguments {
                ask(handle, 1, &mut int(i)?, ints, &mut int(a)?, addresses, &mut int(t)?, types, &mut 0);
            } else {
                match mpi.Type_get_contents_c(handle, i, a, c, t, ints, addresses, counts, types) {
                    Err(Error::Missing(_)) => {
                        mpi.Type_get_contents(handle, int(i)?, int(a)?, int(t)?, ints, addresses, types)?;
                    }
                    other => other?,
                }
            }
            Ok((0..e.types).map(move |index| {
                let handle = self.abi.load(types, index);
                let is_ours = self.get_arguments.is_none() && !self.abi.is_plainly_predefined(handle);
                Child { handle, _reference: is_ours.then(|| HostType::adopt(self, handle)) }
            }))
        }
    }
}
