//! Every constructor, reduced to one of four shapes.

use super::{Call, Contents, Datatype, Predefined};

/// Where a type's data lies. A block is `length` children, each one extent of the child after the last.
///
/// For every block whose length is not zero, the displacement in bytes of each of its children fits in
/// an `i64`, as does that of every byte of data.
#[derive(Clone, Copy)]
pub(crate) enum Shape<'a> {
    /// A basic type, a pair, or a marker, which has no data.
    Predefined(Predefined),
    /// `count` blocks, `byte_stride` apart.
    Strided { count: i64, length: i64, byte_stride: i64, child: &'a Datatype },
    /// One block at each displacement, which counts in `unit`s of bytes.
    Blocks {
        lengths: PerBlock<'a, i64>,
        displacements: &'a [i64],
        unit: i64,
        children: PerBlock<'a, Datatype>,
    },
    /// The data of another type, perhaps with other bounds.
    Same(&'a Datatype),
}

/// A property of the blocks of a [`Shape::Blocks`].
pub(crate) enum PerBlock<'a, T> {
    All(&'a T),
    Each(&'a [T]),
}

impl<T> Clone for PerBlock<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for PerBlock<'_, T> {}

impl<'a, T> PerBlock<'a, T> {
    #[inline]
    pub fn get(self, block: usize) -> &'a T {
        match self {
            PerBlock::All(value) => value,
            PerBlock::Each(values) => &values[block],
        }
    }
}

impl Datatype {
    pub(crate) fn shape(&self) -> Shape<'_> {
        self.derived()
            .map_or_else(Shape::Predefined, |derived| derived.call.shape(derived.expansion.as_ref()))
    }
}

impl Call {
    #[inline]
    pub(super) fn shape<'a>(&'a self, expansion: Option<&'a Datatype>) -> Shape<'a> {
        use PerBlock::{All, Each};
        if let Some(expansion) = expansion {
            return Shape::Same(expansion);
        }
        let blocks =
            |lengths, displacements, unit, children| Shape::Blocks { lengths, displacements, unit, children };
        match self.contents() {
            Contents::Contiguous { count, child } => {
                Shape::Strided { count: 1, length: count, byte_stride: 0, child }
            }
            Contents::Vector { count, length, stride, child } => {
                // Construction refuses a vector for which this wraps.
                Shape::Strided { count, length, byte_stride: stride.wrapping_mul(child.extent()), child }
            }
            Contents::Hvector { count, length, byte_stride, child } => {
                Shape::Strided { count, length, byte_stride, child }
            }
            Contents::Indexed { lengths, displacements, child } => {
                blocks(Each(lengths), displacements, child.extent(), All(child))
            }
            Contents::Hindexed { lengths, byte_displacements, child } => {
                blocks(Each(lengths), byte_displacements, 1, All(child))
            }
            Contents::IndexedBlock { displacements, child, .. } => {
                blocks(All(&self.integers[0]), displacements, child.extent(), All(child))
            }
            Contents::HindexedBlock { byte_displacements, child, .. } => {
                blocks(All(&self.integers[0]), byte_displacements, 1, All(child))
            }
            Contents::Struct { lengths, byte_displacements, children } => {
                blocks(Each(lengths), byte_displacements, 1, Each(children))
            }
            _ => Shape::Same(&self.types[0]),
        }
    }
}
