//! All that decides the code of a copy between two arrays, wherever they lie.

use std::cmp::Reverse;

use numpy::prelude::*;
use packjit::{Datatype, Options};
use smallvec::SmallVec;

use crate::dtype::{datatype_of_copy, is_plain_data};
use crate::view::{self, Array};

const SHORTEST_FILL: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Pairing {
    element: Datatype,
    /// Ordered as they lie in the destination, so that one without gaps is a single block.
    axes: SmallVec<[PairedAxis; 5]>,
    pub options: Options,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct PairedAxis {
    len: usize,
    source_stride: isize,
    destination_stride: isize,
}

impl Pairing {
    /// `None` unless NumPy would copy the bytes of each element as they are, without an error or a warning.
    pub fn of(destination: &Array<'_>, source: &Array<'_>, options: Options) -> Option<Self> {
        let dtype = destination.dtype();
        let is_copy_of_bytes = is_plain_data(&dtype) && dtype.is_equiv_to(&source.dtype());
        let element = is_copy_of_bytes.then(|| datatype_of_copy(&dtype).ok())??;
        let axes = broadcast(destination, source)?;
        view::is_writable(destination).then_some(Self { element, axes, options })
    }

    /// The bytes that are written.
    pub fn size(&self) -> usize {
        self.axes.iter().fold(self.element.size(), |size, axis| size.saturating_mul(axis.len))
    }

    /// Whether it repeats one element over long rows. NumPy has loops for just that, which are faster.
    pub fn is_fill(&self) -> bool {
        let repeating = self.axes.iter().rev().take_while(|axis| axis.source_stride == 0);
        repeating.map(|axis| axis.len).product::<usize>() >= SHORTEST_FILL
    }

    pub fn source(&self) -> packjit::Result<Datatype> {
        view::nest(&self.element, self.axes.iter().map(|axis| (axis.len, axis.source_stride)))
    }

    pub fn destination(&self) -> packjit::Result<Datatype> {
        view::nest(&self.element, self.axes.iter().map(|axis| (axis.len, axis.destination_stride)))
    }
}

/// NumPy's rule: axes are matched from the last, and the source repeats along those where it has a length of 1.
fn broadcast(destination: &Array<'_>, source: &Array<'_>) -> Option<SmallVec<[PairedAxis; 5]>> {
    let (mut source_axes, mut axes) = (view::axes(source).rev(), SmallVec::<[PairedAxis; 5]>::new());
    for (len, destination_stride) in view::axes(destination).rev() {
        let source_stride = match source_axes.next() {
            None | Some((1, _)) => 0,
            Some((source_len, stride)) => (source_len == len).then_some(stride)?,
        };
        if len != 1 {
            axes.push(PairedAxis { len, source_stride, destination_stride });
        }
    }
    axes.sort_by_key(|axis| Reverse(axis.destination_stride.unsigned_abs()));
    source_axes.all(|(len, _)| len == 1).then_some(axes)
}
