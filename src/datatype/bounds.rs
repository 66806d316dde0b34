//! MPI's type-map rules for sizes and bounds. `None` always means overflow.

use std::ops::Range;

use super::{PerBlock, Predefined, Shape};

/// What is worked out once, when a type is made. Both extents fit in an `i64`.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub size: i64,
    pub lb: i64,
    pub ub: i64,
    pub true_lb: i64,
    pub true_ub: i64,
    pub element_count: i64,
    pub elements: Elements,
    pub alignment: u8,
    lb_is_marker: bool,
    ub_is_marker: bool,
}

/// The predefined types that the data has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Elements {
    None,
    All(Predefined),
    Mixed,
}

/// The lowest and highest displacement of some copies of a type, and their number.
#[derive(Clone, Copy)]
struct Copies {
    lowest: i64,
    highest: i64,
    count: i64,
}

impl Copies {
    const NONE: Copies = Copies { lowest: i64::MAX, highest: i64::MIN, count: 0 };

    #[inline]
    fn one_at(displacement: i64) -> Copies {
        Copies { lowest: displacement, highest: displacement, count: 1 }
    }

    /// `times` is at least 1.
    #[inline]
    fn repeated(self, times: i64, stride: i64) -> Option<Copies> {
        let reach = (times - 1).checked_mul(stride)?;
        Some(Copies {
            lowest: self.lowest.checked_add(reach.min(0))?,
            highest: self.highest.checked_add(reach.max(0))?,
            count: self.count.checked_mul(times)?,
        })
    }

    #[inline]
    fn and(self, other: Copies) -> Option<Copies> {
        Some(Copies {
            lowest: self.lowest.min(other.lowest),
            highest: self.highest.max(other.highest),
            count: self.count.checked_add(other.count)?,
        })
    }
}

impl Bounds {
    const EMPTY: Bounds = Bounds {
        size: 0,
        lb: 0,
        ub: 0,
        true_lb: 0,
        true_ub: 0,
        element_count: 0,
        elements: Elements::None,
        alignment: 1,
        lb_is_marker: false,
        ub_is_marker: false,
    };

    /// What members are added to: any of them replaces these bounds.
    const NO_MEMBERS: Bounds =
        Bounds { lb: i64::MAX, ub: i64::MIN, true_lb: i64::MAX, true_ub: i64::MIN, ..Bounds::EMPTY };

    #[inline]
    pub fn of_predefined<'a>(predefined: Predefined) -> &'a Bounds {
        static TABLE: [Bounds; Predefined::ALL.len()] = {
            let mut table = [Bounds::EMPTY; Predefined::ALL.len()];
            let mut code = 0;
            while code < table.len() {
                let (predefined, bounds) = (Predefined::ALL[code], &mut table[code]);
                bounds.lb_is_marker = matches!(predefined, Predefined::Lb);
                bounds.ub_is_marker = matches!(predefined, Predefined::Ub);
                if predefined.size() > 0 {
                    bounds.size = predefined.size() as i64;
                    bounds.ub = predefined.extent() as i64;
                    bounds.true_ub = predefined.data_end() as i64;
                    bounds.element_count = if predefined.members().is_some() { 2 } else { 1 };
                    bounds.elements = Elements::All(predefined);
                    bounds.alignment = predefined.alignment() as u8;
                }
                code += 1;
            }
            table
        };
        &TABLE[usize::from(predefined.code())]
    }

    pub fn of(shape: Shape<'_>) -> Option<Bounds> {
        let mut bounds = Bounds::NO_MEMBERS;
        match shape {
            Shape::Predefined(predefined) => return Some(*Bounds::of_predefined(predefined)),
            Shape::Same(child) => return Some(*child.bounds()),
            Shape::Strided { count: 0, .. }
            | Shape::Strided { length: 0, .. }
            | Shape::Blocks { displacements: [], .. }
            | Shape::Blocks { lengths: PerBlock::All(0), .. } => {}
            Shape::Strided { count, length, byte_stride, child } => {
                let block = Copies::one_at(0).repeated(length, child.extent())?;
                bounds.add(child.bounds(), block.repeated(count, byte_stride)?)?;
            }
            Shape::Blocks {
                lengths: PerBlock::All(&length),
                displacements,
                unit,
                children: PerBlock::All(child),
            } => {
                let (low, high) =
                    displacements.iter().fold((i64::MAX, i64::MIN), |(l, h), &d| (l.min(d), h.max(d)));
                let ends =
                    Copies::one_at(low.checked_mul(unit)?).and(Copies::one_at(high.checked_mul(unit)?))?;
                let starts = Copies { count: displacements.len() as i64, ..ends };
                bounds.add(child.bounds(), starts.repeated(length, child.extent())?)?;
            }
            Shape::Blocks { lengths, displacements, unit, children } => {
                let block = |index: usize, extent| match *lengths.get(index) {
                    0 => Some(Copies::NONE),
                    length => {
                        Copies::one_at(displacements[index].checked_mul(unit)?).repeated(length, extent)
                    }
                };
                match children {
                    PerBlock::All(child) => {
                        let extent = child.extent();
                        let all = (0..displacements.len())
                            .try_fold(Copies::NONE, |all, i| all.and(block(i, extent)?));
                        bounds.add(child.bounds(), all?)?;
                    }
                    PerBlock::Each(children) => {
                        for (index, child) in children.iter().enumerate() {
                            bounds.add(child.bounds(), block(index, child.extent())?)?;
                        }
                    }
                }
            }
        }
        bounds.finish()
    }

    /// The same data between two markers.
    pub fn resized(self, lb: i64, extent: i64) -> Option<Bounds> {
        Some(Bounds { lb, ub: lb.checked_add(extent)?, lb_is_marker: true, ub_is_marker: true, ..self })
    }

    /// The true bounds of `count` elements, where there is at least one byte.
    pub fn span(&self, count: usize) -> Option<Range<i64>> {
        let copies = Copies::one_at(0).repeated(count.try_into().ok()?, self.ub - self.lb)?;
        let span = self.true_lb.checked_add(copies.lowest)?..self.true_ub.checked_add(copies.highest)?;
        span.end.checked_sub(span.start).map(|_| span)
    }

    #[inline]
    fn add(&mut self, member: &Bounds, copies: Copies) -> Option<()> {
        if copies.count == 0 {
            return Some(());
        }
        // A marker beats any bound that is not one.
        let (lb, ub) = (member.lb.checked_add(copies.lowest)?, member.ub.checked_add(copies.highest)?);
        if (!member.lb_is_marker, lb) < (!self.lb_is_marker, self.lb) {
            (self.lb_is_marker, self.lb) = (member.lb_is_marker, lb);
        }
        (self.ub_is_marker, self.ub) = (self.ub_is_marker, self.ub).max((member.ub_is_marker, ub));
        if member.size > 0 {
            self.size = self.size.checked_add(member.size.checked_mul(copies.count)?)?;
            // There are no more elements than bytes.
            self.element_count += member.element_count * copies.count;
            self.true_lb = self.true_lb.min(member.true_lb.checked_add(copies.lowest)?);
            self.true_ub = self.true_ub.max(member.true_ub.checked_add(copies.highest)?);
            self.alignment = self.alignment.max(member.alignment);
            let alike = self.elements == Elements::None || self.elements == member.elements;
            self.elements = if alike { member.elements } else { Elements::Mixed };
        }
        Some(())
    }

    fn finish(mut self) -> Option<Bounds> {
        if self.size == 0 {
            if !self.lb_is_marker && !self.ub_is_marker {
                return Some(Bounds::EMPTY);
            }
            (self.true_lb, self.true_ub) = (0, 0);
        }
        if !self.ub_is_marker {
            let padding = self.ub.checked_sub(self.lb)?.wrapping_neg() & (i64::from(self.alignment) - 1);
            self.ub = self.ub.checked_add(padding)?;
        }
        self.ub.checked_sub(self.lb)?;
        self.true_ub.checked_sub(self.true_lb)?;
        Some(self)
    }
}
