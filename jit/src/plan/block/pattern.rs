//! What one shuffle does, and the cheapest instruction that does it.

use super::LANE;

/// For each unit of the result, the unit that it takes: from the first source if that is below the number of
/// units in a vector, and otherwise from the second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Pattern {
    pub(super) indices: [u8; 64],
    /// The bytes in a unit, and the units in a vector.
    size: u8,
    units: u8,
}

/// The kinds of 16-byte shuffle that take one instruction on every processor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Form {
    /// Interleaves the elements of the low or the high halves of the sources.
    Zip { size: u8, is_high: bool },
    /// Any two words of the first source, and then any two of the second.
    Words([u8; 4]),
}

impl Form {
    fn source_of(self, byte: u8) -> u8 {
        match self {
            Self::Zip { size, is_high } => {
                let element = byte >> size.ilog2();
                element % 2 * 16 + u8::from(is_high) * 8 + element / 2 * size + (byte & (size - 1))
            }
            Self::Words(words) => byte / 8 * 16 + words[usize::from(byte / 4)] * 4 + byte % 4,
        }
    }
}

/// Marks a unit of the result that nothing needs.
const ANY: u8 = 0xff;

impl Pattern {
    /// A pattern of which nothing is needed yet.
    pub(super) fn new(size: u64, width: u64) -> Self {
        Self { indices: [ANY; 64], size: size as u8, units: (width / size) as u8 }
    }

    fn needed(&self) -> impl Iterator<Item = (u8, u8)> {
        (0..).zip(self.indices[..self.units.into()].iter().copied()).filter(|&(_, index)| index != ANY)
    }

    pub(super) fn is_identity(&self) -> bool {
        self.needed().all(|(unit, index)| unit == index)
    }

    pub fn has_two_sources(&self) -> bool {
        self.needed().any(|(_, index)| index >= self.units)
    }

    /// The byte of the sources that a byte of the result takes, if it is needed.
    pub fn source_of(&self, byte: u8) -> Option<u8> {
        let index = self.indices[usize::from(byte >> self.size.ilog2())];
        (index != ANY).then(|| index * self.size + (byte & (self.size - 1)))
    }

    /// The indices in elements of `size` bytes, each in the low byte of its own element, if the pattern keeps
    /// such elements whole.
    pub fn in_elements_of(&self, size: u8) -> Option<[u8; 64]> {
        let (mut indices, mut seen) = ([0; 64], 0_u64);
        for byte in (0..self.units * self.size).step_by(size.min(self.size).into()) {
            let Some(source) = self.source_of(byte) else { continue };
            let (first, element) = (byte & !(size - 1), source >> size.ilog2());
            let agrees = seen >> first & 1 == 0 || indices[usize::from(first)] == element;
            if (byte ^ source) & (size - 1) != 0 || !agrees {
                return None;
            }
            (indices[usize::from(first)], seen) = (element, seen | 1 << first);
        }
        Some(indices)
    }

    /// The one instruction that does this 16-byte pattern of two sources, if there is one.
    pub fn form(&self) -> Option<Form> {
        let sizes = [8, 4, 2, 1].into_iter().filter(|&size| size >= self.size);
        let zips = sizes.flat_map(|size| [false, true].map(|is_high| Form::Zip { size, is_high }));
        let word = |word: u8| {
            (4 * word..4 * word + 4).find_map(|byte| self.source_of(byte)).map_or(0, |source| source / 4 % 4)
        };
        let mut forms = zips.chain(std::iter::once_with(|| Form::Words([0, 1, 2, 3].map(word))));
        let step = usize::from(self.size.min(4));
        forms.find(|form| {
            (0..16)
                .step_by(step)
                .all(|byte| self.source_of(byte).is_none_or(|source| source == form.source_of(byte)))
        })
    }

    /// All 16 indices, with those that nothing needs chosen so that Cranelift sees the form.
    pub fn completed(&self) -> [u8; 16] {
        let form = self.form();
        std::array::from_fn(|byte| {
            form.map_or(self.source_of(byte as u8).unwrap_or(0), |form| form.source_of(byte as u8))
        })
    }

    pub(super) fn instructions(&self) -> u64 {
        match self.has_two_sources() {
            true if u64::from(self.units * self.size) == LANE => self.form().map_or(3, |_| 1),
            true if self.size < 4 && self.in_elements_of(4).is_none() => 2,
            _ => 1,
        }
    }
}
