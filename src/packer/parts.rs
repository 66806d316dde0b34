//! One message in parts, for a caller's own team of threads.

use std::ops::Range;

use packjit_jit::Operation;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::options::team_size;
use super::shell::Checked;
use super::side::Side;
use super::{Destination, Packed, Packer, Source};
use crate::Result;

/// The parts of one call. Once each has been [run](Part::run), in any order and on any threads, the call is done.
///
/// The plan does the cutting, so that parts take equally long and write different cache lines. If the message is
/// small, or writes to a layout that is not [disjoint](Packer::is_disjoint), the first part does it all.
///
/// ```
/// # use packjit::Datatype;
/// let every_other = Datatype::vector(50_000, 1, 2, &Datatype::INT)?.commit()?;
/// let (numbers, mut packed) = (Vec::from_iter(0..100_000), vec![0; 50_000]);
/// std::thread::scope(|team| {
///     let threads: Vec<_> = every_other.pack_parts(&numbers, 1, &mut packed, 4)?.map(|part| team.spawn(|| part.run())).collect();
///     threads.into_iter().try_for_each(|thread| thread.join().unwrap())
/// })?;
/// assert!(packed.into_iter().eq((0..100_000).step_by(2)));
/// # Ok::<(), packjit::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is moved until the parts are run"]
pub struct Parts<'a> {
    call: Checked<'a>,
    left: Range<u32>,
}

/// One of [`Parts`].
#[derive(Debug)]
#[must_use = "nothing is moved until it is run"]
pub struct Part<'a> {
    call: Checked<'a>,
    number: u32,
    parts: u32,
}

impl Part<'_> {
    /// Moves this part's bytes.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::Error::OutOfMemory) on the first use of a routine.
    pub fn run(self) -> Result<()> {
        self.call.run_part(self.number, self.parts)
    }
}

impl<'a> Iterator for Parts<'a> {
    type Item = Part<'a>;

    fn next(&mut self) -> Option<Part<'a>> {
        self.nth(0)
    }

    fn nth(&mut self, skipped: usize) -> Option<Part<'a>> {
        let parts = self.left.end;
        self.left.nth(skipped).map(|number| Part { call: self.call, number, parts })
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.left.size_hint()
    }
}

impl ExactSizeIterator for Parts<'_> {}

impl Packer {
    /// [`pack`](Self::pack), as so many [`Parts`].
    ///
    /// # Errors
    /// As for [`pack`](Self::pack), and [`BadTeamSize`](crate::Error::BadTeamSize).
    pub fn pack_parts<'a>(
        &'a self,
        source: impl Into<Source<'a>>,
        count: usize,
        packed: &'a mut [impl FromBytes],
        parts: usize,
    ) -> Result<Parts<'a>> {
        self.parts_into(source.into(), count, Packed::output(packed), parts)
    }

    /// [`pack_parts`](Self::pack_parts) for the C library, where each thread names the whole of `packed`.
    ///
    /// # Safety
    /// `packed` may be written, is apart from the source, and is used by nothing but this call's parts, once each.
    #[doc(hidden)]
    pub unsafe fn pack_parts_raw<'a>(
        &'a self,
        source: Source<'a>,
        count: usize,
        packed: *mut [u8],
        parts: usize,
    ) -> Result<Parts<'a>> {
        self.parts_into(
            source,
            count,
            Packed { address: packed.expose_provenance(), len: packed.len() },
            parts,
        )
    }

    fn parts_into<'a>(
        &'a self,
        source: Source<'a>,
        count: usize,
        packed: Packed,
        parts: usize,
    ) -> Result<Parts<'a>> {
        let call = Checked::with_packed(Side::new(self, source.0, count)?, Operation::Pack, packed)?;
        Ok(Parts { call, left: 0..team_size(parts)? })
    }

    /// [`unpack`](Self::unpack), as so many [`Parts`].
    ///
    /// # Errors
    /// As for [`pack_parts`](Self::pack_parts).
    pub fn unpack_parts<'a>(
        &'a self,
        packed: &'a [impl IntoBytes + Immutable],
        destination: impl Into<Destination<'a>>,
        count: usize,
        parts: usize,
    ) -> Result<Parts<'a>> {
        let call = Checked::with_packed(
            Side::new(self, destination.into().0, count)?,
            Operation::Unpack,
            Packed::input(packed),
        )?;
        Ok(Parts { call, left: 0..team_size(parts)? })
    }

    /// [`copy`](Self::copy), as so many [`Parts`].
    ///
    /// # Errors
    /// As for [`copy`](Self::copy), and [`BadTeamSize`](crate::Error::BadTeamSize).
    pub fn copy_parts<'a>(
        &'a self,
        source: impl Into<Source<'a>>,
        destination: impl Into<Destination<'a>>,
        count: usize,
        parts: usize,
    ) -> Result<Parts<'a>> {
        let call = Checked::copy(source.into().0, Side::new(self, destination.into().0, count)?)?;
        Ok(Parts { call, left: 0..team_size(parts)? })
    }
}
