//! Unpacking with a reduction.

use packjit_jit::{Operation, Program, Reduction};
use zerocopy::{Immutable, IntoBytes};

use super::shell::Conversion;
use super::{Destination, Packed, Packer, on_first_use};
use crate::translate::{View, operand};
use crate::{Error, ReductionClass, Result};

impl Packer {
    /// Combines `count` packed items with those in `destination`, in one pass, and returns how many
    /// packed bytes they took.
    ///
    /// As in `MPI_Accumulate`, the type is built from one predefined type, on which MPI defines the
    /// reduction; only [`Reduction::Replace`] takes any type. Where the layout names an element
    /// twice, its values are combined in type-map order.
    ///
    /// ```
    /// use packjit::{Datatype, Reduction};
    ///
    /// let ends = Datatype::vector(2, 1, 3, &Datatype::INT)?.commit()?;
    /// let mut totals = [1, 2, 3, 4];
    /// ends.accumulate(&[10, 20], &mut totals, 1, Reduction::Sum)?;
    /// assert_eq!(totals, [11, 2, 3, 24]);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`unpack`](Self::unpack), and [`MixedElements`](Error::MixedElements),
    /// [`UndefinedReduction`](Error::UndefinedReduction), or [`NoArithmetic`](Error::NoArithmetic)
    /// for any float that is not 4 or 8 bytes wide.
    #[inline]
    pub fn accumulate<'a>(
        &self,
        packed: &[impl IntoBytes + Immutable],
        destination: impl Into<Destination<'a>>,
        count: usize,
        reduction: Reduction,
    ) -> Result<usize> {
        let (program, operation) = self.reducer(reduction)?;
        self.whole(
            Conversion { program, ..self.native() },
            operation,
            destination.into().0,
            count,
            Packed::input(packed),
        )
    }

    /// [`accumulate`](Self::accumulate) of the bytes from `offset` on of the packed stream, as they arrive. Only whole
    /// elements can be combined, so this leaves out one that the end of `packed` cuts, and returns the bytes that it
    /// has used. No element takes more than 16. [`Reduction::Replace`] uses them all.
    ///
    /// ```
    /// use packjit::{Datatype, Reduction};
    ///
    /// let every_other = Datatype::vector(3, 1, 2, &Datatype::INT)?.commit()?;
    /// let mut totals = [1, 2, 3, 4, 5];
    /// assert_eq!(every_other.accumulate_range(&[10, 20], 4, &mut totals, 1, Reduction::Sum)?, 8);
    /// assert_eq!(totals, [1, 2, 13, 4, 25]);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`accumulate`](Self::accumulate) and [`unpack_range`](Self::unpack_range), and
    /// [`InsideElement`](Error::InsideElement) unless an element starts at `offset`.
    pub fn accumulate_range<'a>(
        &self,
        packed: &[impl IntoBytes + Immutable],
        offset: usize,
        destination: impl Into<Destination<'a>>,
        count: usize,
        reduction: Reduction,
    ) -> Result<usize> {
        let (program, operation) = self.reducer(reduction)?;
        self.range(
            Conversion { program, ..self.native() },
            operation,
            destination.into().0,
            count,
            offset,
            Packed::input(packed),
        )
    }

    #[inline]
    pub(super) fn reducer(&self, reduction: Reduction) -> Result<(&Program, Operation)> {
        if reduction == Reduction::Replace || self.0.size == 0 {
            return Ok((&self.0.bytes, Operation::Unpack));
        }
        let Some(predefined) = self.0.datatype.element_type() else {
            return Err(Error::MixedElements { reduction });
        };
        if !is_defined(reduction, predefined.reduction_class()) {
            return Err(Error::UndefinedReduction { reduction, predefined });
        }
        let program =
            on_first_use(&self.0.numbers, || operand(predefined).map(|_| self.program(View::Numbers)))?;
        let Some(program) = program else { return Err(Error::NoArithmetic { predefined }) };
        Ok((program, Operation::Accumulate(reduction)))
    }
}

/// The table of the MPI standard's section "Predefined Reduction Operations".
#[inline]
fn is_defined(reduction: Reduction, class: ReductionClass) -> bool {
    use ReductionClass::{Byte, CInteger, Complex, Floating, FortranInteger, Logical, MultiLanguage, Pair};
    let is_integer = matches!(class, CInteger | FortranInteger | MultiLanguage);
    match reduction {
        Reduction::Min | Reduction::Max => is_integer || class == Floating,
        Reduction::Sum | Reduction::Product => is_integer || matches!(class, Floating | Complex),
        Reduction::LogicalAnd | Reduction::LogicalOr | Reduction::LogicalXor => {
            matches!(class, CInteger | Logical)
        }
        Reduction::BitwiseAnd | Reduction::BitwiseOr | Reduction::BitwiseXor => is_integer || class == Byte,
        Reduction::MinLoc | Reduction::MaxLoc => class == Pair,
        Reduction::Replace => true,
    }
}
