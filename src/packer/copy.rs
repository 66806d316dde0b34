//! Copies between two places of the same type.

use super::side::Side;
use super::{Destination, Packer, Source};
use crate::Result;

impl Packer {
    /// Copies `count` items to the same displacements in another buffer, without staging them.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let every_other = Datatype::vector(2, 1, 2, &Datatype::INT)?.commit()?;
    /// let mut copy = [0; 3];
    /// every_other.copy(&[1, 2, 3], &mut copy, 1)?;
    /// assert_eq!(copy, [1, 0, 3]);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// [`OutsideBuffer`](crate::Error::OutsideBuffer) if the items reach outside either buffer.
    #[inline]
    pub fn copy<'a, 'b>(
        &self,
        source: impl Into<Source<'a>>,
        destination: impl Into<Destination<'b>>,
        count: usize,
    ) -> Result<()> {
        self.copy_apart(source.into().0, destination.into().0, count)
    }

    /// Copies `count` items within one buffer, from the base `from` bytes into it to the base `to`
    /// bytes into it. They may overlap: the result is that of packing and then unpacking.
    ///
    /// Items that do overlap are staged: through a small buffer if the layout only ever goes up in
    /// memory, and otherwise all at once.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let every_other = Datatype::vector(2, 1, 2, &Datatype::INT)?.commit()?;
    /// let mut values = [1, 2, 3, 4, 5];
    /// every_other.copy_within(&mut values, 0, 8, 1)?;
    /// assert_eq!(values, [1, 2, 1, 4, 3]);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`copy`](Self::copy), and [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn copy_within<'a>(
        &self,
        buffer: impl Into<Destination<'a>>,
        from: isize,
        to: isize,
        count: usize,
    ) -> Result<()> {
        let buffer = buffer.into().0;
        let (source, destination) = (buffer.rebased(from), buffer.rebased(to));
        let span = self.0.datatype.span(count)?;
        if from.abs_diff(to) as u64 >= span.end.abs_diff(span.start) {
            return self.copy_apart(source, destination, count);
        }
        let (source, destination) = (Side::new(self, source, count)?, Side::new(self, destination, count)?);
        let ascends = self.0.bytes.layout().clone().repeated(count as u64, self.0.extent).is_ascending();
        // As in `memmove`, start at the end that the items move towards: it overwrites only what is done.
        source.relay(
            &destination,
            if ascends { source.staged_bytes(&destination)? } else { usize::MAX },
            to > from,
        )
    }
}
