//! MPI's portable format.

use packjit_jit::{Operation, Program};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::shell::{Conversion, packed_size};
use super::{Destination, Packed, Packer, Source, on_first_use};
use crate::translate::View;
use crate::{Error, Result};

pub(super) struct External32 {
    program: Program,
    pack_can_misfit: bool,
    unpack_can_misfit: bool,
}

impl Packer {
    /// The bytes that `count` items take in external32.
    ///
    /// # Errors
    /// [`Overflow`](Error::Overflow) for a huge `count`, and [`NoExternal32`](Error::NoExternal32).
    pub fn external_size(&self, count: usize) -> Result<usize> {
        packed_size(self.external32(Operation::Pack)?.program, count)
    }

    /// [`pack`](Self::pack) in external32: big-endian, with the MPI standard's sizes. `long` takes 4
    /// bytes and `wchar` 2, `long_double` is binary128, and a pair is its members without padding.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let long = Datatype::LONG.commit()?;
    /// let mut packed = [0u8; 4];
    /// long.pack_external(&[-2i64], 1, &mut packed)?;
    /// assert_eq!(packed, [0xff, 0xff, 0xff, 0xfe]);
    ///
    /// let mut value = [0i64];
    /// long.unpack_external(&packed, &mut value, 1)?;
    /// assert_eq!(value, [-2]);
    /// assert!(long.pack_external(&[1i64 << 40], 1, &mut packed).is_err());
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`pack`](Self::pack), and [`ValueDoesNotFit`](Error::ValueDoesNotFit).
    #[inline]
    pub fn pack_external<'a>(
        &self,
        source: impl Into<Source<'a>>,
        count: usize,
        packed: &mut [impl FromBytes],
    ) -> Result<usize> {
        self.whole(
            self.external32(Operation::Pack)?,
            Operation::Pack,
            source.into().0,
            count,
            Packed::output(packed),
        )
    }

    /// [`unpack`](Self::unpack) from external32. An x87 `long_double` is rounded to nearest.
    ///
    /// # Errors
    /// As for [`pack_external`](Self::pack_external).
    #[inline]
    pub fn unpack_external<'a>(
        &self,
        packed: &[impl IntoBytes + Immutable],
        destination: impl Into<Destination<'a>>,
        count: usize,
    ) -> Result<usize> {
        self.whole(
            self.external32(Operation::Unpack)?,
            Operation::Unpack,
            destination.into().0,
            count,
            Packed::input(packed),
        )
    }

    /// [`pack_range`](Self::pack_range) in external32. Only whole elements can be converted, so this
    /// stops before one that the end of `packed` would cut, and returns the bytes that it has filled.
    /// No element takes more than 16.
    ///
    /// # Errors
    /// As for [`pack_range`](Self::pack_range), [`ValueDoesNotFit`](Error::ValueDoesNotFit), and
    /// [`InsideElement`](Error::InsideElement) unless an element starts at `offset`.
    pub fn pack_external_range<'a>(
        &self,
        source: impl Into<Source<'a>>,
        count: usize,
        offset: usize,
        packed: &mut [impl FromBytes],
    ) -> Result<usize> {
        self.range(
            self.external32(Operation::Pack)?,
            Operation::Pack,
            source.into().0,
            count,
            offset,
            Packed::output(packed),
        )
    }

    /// [`unpack_range`](Self::unpack_range) from external32. It returns the bytes that it has used,
    /// which leaves out an element that the end of `packed` cuts.
    ///
    /// # Errors
    /// As for [`pack_external_range`](Self::pack_external_range).
    pub fn unpack_external_range<'a>(
        &self,
        packed: &[impl IntoBytes + Immutable],
        offset: usize,
        destination: impl Into<Destination<'a>>,
        count: usize,
    ) -> Result<usize> {
        self.range(
            self.external32(Operation::Unpack)?,
            Operation::Unpack,
            destination.into().0,
            count,
            offset,
            Packed::input(packed),
        )
    }

    #[inline]
    pub(super) fn external32(&self, operation: Operation) -> Result<Conversion<'_>> {
        let external = on_first_use(&self.0.external32, || External32::new(self.program(View::External32)))?;
        let external = external.as_ref().map_err(Error::clone)?;
        let can_misfit =
            if operation == Operation::Pack { external.pack_can_misfit } else { external.unpack_can_misfit };
        Ok(Conversion {
            program: &external.program,
            item_size: external.program.layout().size() as usize,
            can_misfit,
        })
    }
}

impl External32 {
    fn new(program: Program) -> Result<Self> {
        if !program.layout().elements().all(|element| Program::supports(Operation::Pack, element)) {
            return Err(Error::NoExternal32);
        }
        let [pack_can_misfit, unpack_can_misfit] =
            [Operation::Pack, Operation::Unpack].map(|way| program.can_misfit(way));
        Ok(Self { program, pack_can_misfit, unpack_can_misfit })
    }
}
