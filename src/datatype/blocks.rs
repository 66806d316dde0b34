//! Counts a type's contiguous blocks. It allocates nothing, so these queries cannot fail.

use super::{Datatype, Predefined, Shape};

/// Data in type-map order, as far as it matters for joining it to what comes next.
#[derive(Clone, Copy, Default)]
pub(super) struct Blocks {
    count: usize,
    /// The displacements of the byte that is packed first, and just past the one that is packed last.
    first: i64,
    end: i64,
}

impl Datatype {
    /// How many contiguous blocks one element's data is in. Blocks count as one where, in type-map
    /// order, each starts at the end of the one before.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// assert_eq!("indexed([2, 1, 3], [0, 2, 9], int)".parse::<Datatype>()?.block_count(), 2);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    pub fn block_count(&self) -> usize {
        self.blocks().count
    }

    /// Whether any number of elements are one block of memory, so that packing them is a single copy.
    ///
    /// ```
    /// # use packjit::Datatype;
    /// assert!("vector(4, 2, 2, int)".parse::<Datatype>()?.is_contiguous());
    /// assert!(!"indexed([1, 1], [1, 0], int)".parse::<Datatype>()?.is_contiguous());
    /// # Ok::<(), packjit::Error>(())
    /// ```
    pub fn is_contiguous(&self) -> bool {
        self.size() == 0 || (self.extent() == self.size() as i64 && self.block_count() == 1)
    }

    fn blocks(&self) -> Blocks {
        match self.derived() {
            _ if self.size() == 0 => Blocks::default(),
            Ok(derived) => *derived.blocks.get_or_init(|| Blocks::of(self.shape())),
            Err(predefined) => Blocks::of_predefined(predefined),
        }
    }
}

impl Blocks {
    fn of(shape: Shape) -> Self {
        let block = |length, child: &Datatype| child.blocks().repeated(length, child.extent());
        match shape {
            Shape::Predefined(predefined) => Self::of_predefined(predefined),
            Shape::Same(child) => child.blocks(),
            Shape::Strided { count, length, byte_stride, child } => {
                block(length, child).repeated(count, byte_stride)
            }
            Shape::Blocks { lengths, displacements, unit, children } => {
                let place = |(i, displacement): (usize, &i64)| {
                    block(*lengths.get(i), children.get(i)).shifted(displacement.wrapping_mul(unit))
                };
                displacements.iter().enumerate().map(place).fold(Self::default(), Self::followed_by)
            }
        }
    }

    fn of_predefined(predefined: Predefined) -> Self {
        let place = |(offset, member): (usize, Predefined)| {
            Self { count: 1, first: 0, end: member.size() as i64 }.shifted(offset as i64)
        };
        match predefined.members() {
            Some([value, index]) => place(value).followed_by(place(index)),
            None => place((0, predefined)),
        }
    }

    /// Sums wrap on the way, but the displacement of every byte of data fits.
    fn shifted(self, distance: i64) -> Self {
        Self { first: self.first.wrapping_add(distance), end: self.end.wrapping_add(distance), ..self }
    }

    fn repeated(self, copies: i64, stride: i64) -> Self {
        if self.count == 0 || copies == 0 {
            return Self::default();
        }
        let joins = if self.first.wrapping_add(stride) == self.end { copies as usize - 1 } else { 0 };
        let last = self.shifted((copies - 1).wrapping_mul(stride));
        Self { count: self.count * copies as usize - joins, first: self.first, end: last.end }
    }

    fn followed_by(self, next: Self) -> Self {
        match (self.count, next.count) {
            (0, _) => next,
            (_, 0) => self,
            (ours, theirs) => Self {
                count: ours + theirs - usize::from(self.end == next.first),
                first: self.first,
                end: next.end,
            },
        }
    }
}
