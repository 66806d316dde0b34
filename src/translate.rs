//! From a datatype to a loop description. This recurses and allocates, so it runs on packjit's own stack.

use foldhash::HashMap;
use packjit_jit::guest::memory::MakeRoom;
use packjit_jit::{Element, Layout, Number};

use crate::datatype::{Identity, PerBlock, Shape};
use crate::{Datatype, Float, Predefined, Scalar};

/// What an operation needs to know of the elements. The less that is, the further runs merge.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum View {
    /// Nothing.
    Bytes,
    /// How each is converted to external32.
    External32,
    /// The arithmetic of each. A pair is one element.
    Numbers,
    /// Which basic type each is: the tag is its [`Predefined::code`].
    Tagged,
}

impl Datatype {
    /// The loop description of one item, exactly as the type was written.
    pub(crate) fn translate(&self, view: View) -> Layout {
        Translator { view, shared: HashMap::default() }.translate(self)
    }

    /// The normalised description of one item's bytes.
    pub(crate) fn layout(&self) -> Layout {
        let make = || self.translate(View::Bytes).normalised();
        self.layout_cache().map_or_else(make, |cache| cache.get_or_init(make).clone())
    }
}

struct Translator {
    view: View,
    shared: HashMap<Identity, Layout>,
}

impl Translator {
    fn translate(&mut self, datatype: &Datatype) -> Layout {
        if datatype.size() == 0 {
            return Layout::default();
        }
        if !datatype.is_shared() {
            return self.translate_shape(datatype.shape());
        }
        if let Some(layout) = self.shared.get(&datatype.identity()) {
            return layout.clone();
        }
        let layout = self.translate_shape(datatype.shape());
        self.shared.make_room(1);
        self.shared.insert(datatype.identity(), layout.clone());
        layout
    }

    fn translate_shape(&mut self, shape: Shape) -> Layout {
        match shape {
            Shape::Predefined(predefined) => self.view.describe(predefined),
            Shape::Same(child) => self.translate(child),
            Shape::Strided { count, length, byte_stride, child } => {
                self.block(length, child).repeated(count as u64, byte_stride)
            }
            Shape::Blocks { lengths, displacements, unit, children } => {
                // Only the displacement of an empty block can wrap, and that is dropped.
                let offsets = displacements.iter().map(|displacement| displacement.wrapping_mul(unit));
                match (lengths, children) {
                    (PerBlock::All(&length), PerBlock::All(child)) => {
                        self.block(length, child).at_each(offsets)
                    }
                    (PerBlock::Each(lengths), PerBlock::All(child)) => {
                        let blocks = offsets.zip(lengths.iter().map(|&length| length as u64));
                        self.translate(child).in_blocks(child.extent(), blocks)
                    }
                    (_, PerBlock::Each(children)) => Layout::sequence(
                        offsets
                            .enumerate()
                            .map(|(i, offset)| self.block(*lengths.get(i), &children[i]).shifted(offset)),
                    ),
                }
            }
        }
    }

    fn block(&mut self, length: i64, child: &Datatype) -> Layout {
        if length == 0 {
            Layout::default()
        } else {
            self.translate(child).repeated(length as u64, child.extent())
        }
    }
}

impl View {
    fn describe(self, predefined: Predefined) -> Layout {
        let bytes = Layout::run(Element::Byte, predefined.size() as u64);
        match (self, predefined.members(), predefined.scalar()) {
            (View::Numbers, ..) => operand(predefined).map_or(bytes, |element| Layout::run(element, 1)),
            (_, Some(members), _) => {
                Layout::sequence(members.map(|(offset, member)| self.describe(member).shifted(offset as i64)))
            }
            (View::Tagged, ..) => Layout::run(
                Element::Tagged { tag: predefined.code().into(), size: predefined.size() as u8 },
                1,
            ),
            (View::External32, _, Some(scalar)) => external32(scalar, predefined.external32_size()),
            _ => bytes,
        }
    }
}

/// What a reduction sees in `predefined`, or `None` for a float that has no arithmetic here.
pub(crate) fn operand(predefined: Predefined) -> Option<Element> {
    let size = |float| matches!(float, Float::Binary32 | Float::Binary64).then_some(float.size() as u8);
    let number = |basic: Predefined| match basic.scalar()? {
        Scalar::Signed(size) => Some(Number::Signed(size)),
        Scalar::Real(float) => size(float).map(Number::Float),
        Scalar::Complex(float) => size(float).map(Number::Complex),
        other => Some(Number::Unsigned(other.size() as u8)),
    };
    match predefined.members() {
        Some([(_, value), (_, index)]) => {
            Some(Element::Located { value: number(value)?, index: number(index)? })
        }
        None => number(predefined).map(Element::Number),
    }
}

/// A scalar that has no conversion on this platform is tagged, which no operation supports.
fn external32(scalar: Scalar, external_size: usize) -> Layout {
    let parts = if let Scalar::Complex(_) = scalar { 2 } else { 1 };
    let size = (scalar.size() / parts) as u8;
    let element = match scalar {
        Scalar::Real(Float::X87) | Scalar::Complex(Float::X87) => Element::Extended,
        _ if external_size < scalar.size() => {
            Element::Narrowed { signed: matches!(scalar, Scalar::Signed(_)), size }
        }
        _ if external_size > scalar.size() => Element::Tagged { tag: 0, size },
        _ if size == 1 => Element::Byte,
        _ => Element::Swapped(size),
    };
    Layout::run(element, parts as u64)
}
