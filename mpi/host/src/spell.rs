//! Tells whether two live types were made in the same way, at a fraction of the cost of reading them.

use packjit_jit::guest::memory::MakeRoom;

use crate::abi::Combiner;
use crate::contents::{Child, Lists};
use crate::{Error, Handle, Host, Result};

/// The first words of a predefined type and of a child that the caller knows. No combiner is so large.
const NAMED: u64 = u64::MAX;
const KNOWN: u64 = u64::MAX - 1;

impl Host {
    /// Appends the type's *spelling* to `words`: its constructors and their arguments, as the host has them.
    /// Two types with the same spelling are equal. Where `known` gives a number for a child, that number
    /// stands for the child.
    ///
    /// # Errors
    /// [`Error::TooLong`] if `words` would grow past `limit`, and [`Error::NoContents`].
    ///
    /// # Safety
    /// `handle` is a valid type, and this thread may call MPI.
    pub unsafe fn spell(
        &self,
        handle: Handle,
        words: &mut Vec<u64>,
        limit: usize,
        known: impl Fn(Handle) -> Option<u64>,
    ) -> Result<()> {
        let mut waiting = Vec::new();
        let spell = || {
            self.spell_one(handle, words, limit, &mut waiting)?;
            while let Some(child) = waiting.pop() {
                words.make_room(2);
                match known(child.handle) {
                    Some(number) => words.extend([KNOWN, number]),
                    None => self.spell_one(child.handle, words, limit, &mut waiting)?,
                }
            }
            Ok(())
        };
        packjit_jit::guest::memory::catching(spell)?
    }

    fn spell_one<'h>(
        &'h self,
        handle: Handle,
        words: &mut Vec<u64>,
        limit: usize,
        waiting: &mut Vec<Child<'h>>,
    ) -> Result<()> {
        let e = if self.abi.is_plainly_predefined(handle) { None } else { Some(self.envelope(handle)?) };
        let Some(e) = e.filter(|e| self.abi.combiner(e.combiner) != Some(Combiner::Named)) else {
            words.make_room(2);
            words.extend([NAMED, handle.0 as u64]);
            return Ok(());
        };
        let heading = [e.combiner as usize, e.ints, e.addresses, e.counts, e.types].map(|word| word as u64);
        let (int_words, start) = (e.ints.div_ceil(2), words.len() + heading.len());
        let end = start + int_words + e.addresses + e.counts;
        if end + e.types > limit {
            return Err(Error::TooLong);
        }
        words.make_room(end + e.types - words.len());
        waiting.make_room(e.types);
        words.extend(heading);
        words.resize(end + e.types, 0);
        // SAFETY: the four lists lie one after the other in the words that were just added.
        unsafe {
            let (ints, types) = (words.as_mut_ptr().add(start), words.as_mut_ptr().add(end).cast());
            let addresses = ints.add(int_words).cast::<i64>();
            let lists = Lists { ints: ints.cast(), addresses, counts: addresses.add(e.addresses), types };
            waiting.extend(self.contents(handle, &e, lists)?);
        }
        // The children's handles differ from one build of a type to the next.
        words.truncate(end);
        Ok(())
    }
}
