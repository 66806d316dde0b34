//! Random messages: small types nested in every way, and the long shapes that fast strategies take.

mod dice;
mod everyday;
mod long;
mod nested;

use std::ops::Range;

use packjit::{Datatype, Predefined, Result};

pub use dice::Dice;
pub use everyday::everyday;

use crate::{Case, blaming};

/// Makes a type and a count of about the builder's size.
type Family = fn(&mut Builder) -> Result<(Datatype, i64)>;

const FAMILIES: &[Family] = &[
    nested::message,
    nested::message,
    nested::message,
    nested::shared,
    long::transpose,
    long::transpose,
    long::planes,
    long::records,
    long::records,
    long::narrow_stride,
    long::narrow_stride,
    long::rows,
    long::array,
    long::gather,
    long::gather,
    long::ragged,
    long::ragged,
    long::mixed,
    ordinary,
    ordinary,
    ordinary,
    ordinary,
];

/// What messages to make.
#[derive(Clone, Debug)]
pub struct Sizes {
    /// Their packed size.
    pub bytes: Range<usize>,
    /// Whether they may span up to a terabyte, with strides and offsets that no narrow integer holds.
    pub is_sparse: bool,
}

impl From<Range<usize>> for Sizes {
    fn from(bytes: Range<usize>) -> Self {
        Self { bytes, is_sparse: false }
    }
}

/// A message.
pub fn case(dice: &mut Dice, sizes: impl Into<Sizes>) -> Case {
    let Sizes { bytes, is_sparse } = sizes.into();
    let widest = if is_sparse { 1 << 40 } else { (8 * bytes.end).max(1 << 18) as i64 };
    let family = dice.pick(FAMILIES);
    for attempt in 0.. {
        let family = if attempt < 20 { family } else { dice.pick(FAMILIES) };
        // With one type throughout, reductions are defined.
        let only = (!dice.one_in(3)).then(|| predefined(dice));
        let target = dice.size(bytes.end as i64).max(dice.size(bytes.end as i64));
        let target = if target < bytes.start as i64 {
            dice.within(bytes.start as i64..=bytes.end as i64)
        } else {
            target
        };
        let mut builder = Builder { dice, only, is_sparse, bytes: target };
        let Ok((datatype, count)) = family(&mut builder).and_then(|made| builder.wrapped(made)) else {
            continue;
        };
        let fits = datatype.packed_size(count as usize).is_ok_and(|size| bytes.contains(&size))
            && datatype.span(count as usize).is_ok_and(|span| span.end - span.start <= widest);
        if fits {
            return Case { datatype, count: count as usize };
        }
    }
    unreachable!()
}

/// The message that [`for_cases`] makes from `seed`, and the dice that go with it.
pub fn numbered(seed: u64, sizes: impl Into<Sizes>) -> (Case, Dice<'static>) {
    let sizes = sizes.into();
    let mut dice = Dice::seeded(seed ^ (sizes.bytes.end as u64) << 32);
    (case(&mut dice, sizes), dice)
}

/// Runs `test` on `usual` random messages.
///
/// `PACKJIT_TEST_SCALE` multiplies that number, and `PACKJIT_TEST_SEED` is the first seed.
pub fn for_cases(usual: usize, sizes: impl Into<Sizes>, mut test: impl FnMut(&Case, &mut Dice)) {
    let (first, sizes) = (variable("PACKJIT_TEST_SEED").unwrap_or(0), sizes.into());
    let cases = usual as f64 * variable("PACKJIT_TEST_SCALE").unwrap_or(1.0);
    for seed in (first..).take((cases as usize).max(1)) {
        let (case, mut dice) = numbered(seed, sizes.clone());
        let blamed = case.clone();
        let describe =
            move || format!("{blamed}\n  to repeat it: PACKJIT_TEST_SEED={seed} PACKJIT_TEST_SCALE=0");
        blaming(describe, || test(&case, &mut dice));
    }
}

fn ordinary(builder: &mut Builder) -> Result<(Datatype, i64)> {
    let (_, Case { datatype, count }) = everyday(builder.dice, builder.bytes);
    Ok((datatype, count as i64))
}

fn variable<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} is {text:?}, which is not a number")))
}

fn predefined(dice: &mut Dice) -> Predefined {
    use Predefined::{Byte, CDoubleComplex, Double, Float, Int, Short, Uint8};
    let with_data = &Predefined::ALL[..Predefined::Lb.code().into()];
    let usual = [Byte, Uint8, Short, Int, Float, Float, Double, Double, CDoubleComplex];
    if dice.one_in(3) { dice.pick(with_data) } else { dice.pick(&usual) }
}

struct Builder<'d, 's> {
    dice: &'d mut Dice<'s>,
    only: Option<Predefined>,
    is_sparse: bool,
    /// The packed size to aim at.
    bytes: i64,
}

impl Builder<'_, '_> {
    fn basic(&mut self) -> Datatype {
        self.only.unwrap_or_else(|| predefined(self.dice)).into()
    }

    /// What to add to a stride or an offset: nothing, unless the message is to be sparse.
    fn distance(&mut self) -> i64 {
        if self.is_sparse && self.dice.one_in(2) {
            self.dice.size(1 << 18) << self.dice.pick(&[0, 15])
        } else {
            0
        }
    }

    /// How many of `child` make up the size that is aimed at.
    fn count_of(&self, child: &Datatype) -> i64 {
        (self.bytes / child.size().max(1) as i64).max(1)
    }

    /// Sometimes puts a message inside a further loop, table or struct.
    fn wrapped(&mut self, (datatype, count): (Datatype, i64)) -> Result<(Datatype, i64)> {
        match self.dice.within(0..=7) {
            0..=4 => Ok((datatype, count)),
            5 => Ok((Datatype::contiguous(count, &datatype)?, self.dice.within(1..=3))),
            _ => Ok((self.around(&Datatype::contiguous(count, &datatype)?, 1)?, 1)),
        }
    }
}
