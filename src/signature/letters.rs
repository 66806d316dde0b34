//! Names for strings of basic elements. Letters that are spelled alike are one letter.

use foldhash::HashMap;
use packjit_jit::guest::memory::{self, MakeRoom};

use crate::Predefined;

/// A basic type's code, or above those a string of earlier letters.
pub(super) type Letter = usize;
/// A letter, so many times over.
pub(super) type Power = (Letter, u64);

const FIRST_COMPOUND: Letter = Predefined::ALL.len();

/// The first place where two signatures differ.
pub(crate) struct Difference {
    /// How many elements come before it.
    pub element: u64,
    pub left: Predefined,
    pub right: Predefined,
}

#[derive(Default)]
pub(super) struct Alphabet {
    /// The spelling of each compound letter, and the elements that it stands for.
    compounds: Vec<([Power; 2], u64)>,
    by_spelling: HashMap<[Power; 2], Letter>,
}

impl Alphabet {
    /// The letter for one power followed by another, which may be empty.
    pub fn letter(&mut self, spelling: [Power; 2]) -> Letter {
        let elements = spelling.iter().map(|&(letter, times)| self.elements(letter) * times).sum();
        self.by_spelling.make_room(1);
        *self.by_spelling.entry(spelling).or_insert_with(|| {
            memory::push(&mut self.compounds, (spelling, elements));
            FIRST_COMPOUND + self.compounds.len() - 1
        })
    }

    fn elements(&self, letter: Letter) -> u64 {
        letter.checked_sub(FIRST_COMPOUND).map_or(1, |compound| self.compounds[compound].1)
    }

    /// Compares two equally long strings, given last letter first. It skips the letters that agree,
    /// and spells out the longer of two that do not.
    pub fn first_difference(&self, mut strings: [Vec<Power>; 2]) -> Option<Difference> {
        let mut element = 0;
        loop {
            let [(left, left_times), (right, right_times)] = [*strings[0].last()?, *strings[1].last()?];
            if left == right {
                let times = left_times.min(right_times);
                element += times * self.elements(left);
                strings.iter_mut().for_each(|string| drop_last(string, times));
                continue;
            }
            let (longer, letter) =
                if self.elements(left) >= self.elements(right) { (0, left) } else { (1, right) };
            let Some(compound) = letter.checked_sub(FIRST_COMPOUND) else {
                return Some(Difference {
                    element,
                    left: Predefined::ALL[left],
                    right: Predefined::ALL[right],
                });
            };
            drop_last(&mut strings[longer], 1);
            memory::extend(
                &mut strings[longer],
                self.compounds[compound].0.into_iter().rev().filter(|(_, times)| *times > 0),
            );
        }
    }
}

fn drop_last(string: &mut Vec<Power>, dropped: u64) {
    let rest = string.pop().map(|(letter, times)| (letter, times - dropped));
    string.extend(rest.filter(|(_, times)| *times > 0));
}
