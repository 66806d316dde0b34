//! Type signatures: the sequence of a type's basic elements, wherever they lie.

mod grammar;
mod letters;

use packjit_jit::guest::on_own_stack;

pub(crate) use letters::Difference;

use crate::datatype::{PerBlock, Shape};
use crate::{Datatype, Result};

impl Datatype {
    /// The basic elements in the first `bytes` of a packed stream of this type, as `MPI_Get_elements`
    /// counts them. It is `None` where MPI says `MPI_UNDEFINED`: if the bytes end inside an element,
    /// or the type has no data to account for them.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// let record: Datatype = "struct([2, 1], [0, 8], [int, double])".parse()?;
    /// assert_eq!(record.elements_in(16 + 8), Some(3 + 2));
    /// assert_eq!(record.elements_in(12), None);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        let Some(items) = bytes.checked_div(self.size()) else { return (bytes == 0).then_some(0) };
        let (mut elements, mut rest) = (items * self.element_count(), bytes % self.size());
        if rest == 0 {
            return Some(elements);
        }
        for (member, copies) in self.members() {
            if rest <= copies * member.size() {
                return Some(elements + member.elements_in(rest)?);
            }
            rest -= copies * member.size();
            elements += copies * member.element_count();
        }
        None
    }

    /// Where endless streams of two types that have data first differ, if they ever do.
    pub(crate) fn first_difference(&self, other: &Datatype) -> Result<Option<Difference>> {
        Ok(on_own_stack(|| grammar::first_difference(self, other))?)
    }

    /// The simpler types whose data make up this one's, in order, each with its number of copies. Each
    /// holds some data, and a basic type has none. Every walk over a signature takes its steps by this,
    /// and it is public for those of the MPI layer.
    #[doc(hidden)]
    pub fn members(&self) -> Box<dyn Iterator<Item = (Datatype, usize)> + '_> {
        let all = |member: Datatype| {
            let copies = self.size().checked_div(member.size()).filter(|&copies| copies > 0);
            Box::new(copies.map(|copies| (member, copies)).into_iter())
        };
        match (self.shape(), self.element_type()) {
            (Shape::Predefined(predefined), _) => {
                Box::new(predefined.members().into_iter().flatten().map(|(_, member)| (member.into(), 1)))
            }
            (_, Some(predefined)) => all(predefined.into()),
            (Shape::Blocks { lengths, children: PerBlock::Each(children), .. }, _) => Box::new(
                (children.iter().enumerate())
                    .map(move |(block, child)| (child.clone(), *lengths.get(block) as usize))
                    .filter(|(child, copies)| child.size() > 0 && *copies > 0),
            ),
            (
                Shape::Same(child)
                | Shape::Strided { child, .. }
                | Shape::Blocks { children: PerBlock::All(child), .. },
                _,
            ) => all(child.clone()),
        }
    }
}
