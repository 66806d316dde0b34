//! Random messages: small types nested in every way, and the long shapes that fast strategies take.

mod dice;
mod long;
mod nested;

use std::ops::Range;

use packjit::{Datatype, Predefined, Result};

pub use dice::Dice;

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
];

/// A message of at most `bytes.end` packed bytes, and at least `bytes.start`.
pub fn case(dice: &mut Dice, bytes: Range<usize>) -> Case {
    let widest = (8 * bytes.end).max(1 << 18) as i64;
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
        let mut builder = Builder { dice, only, bytes: target };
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

/// Runs `test` on random messages of `bytes`, `usual` times.
///
/// `PACKJIT_TEST_SCALE` multiplies that number, and `PACKJIT_TEST_SEED` is the first seed.
pub fn for_cases(usual: usize, bytes: Range<usize>, mut test: impl FnMut(&Case, &mut Dice)) {
    let first: u64 = variable("PACKJIT_TEST_SEED").unwrap_or(0);
    for seed in (first..).take(scaled(usual)) {
        let mut dice = Dice::seeded(seed ^ (bytes.end as u64) << 32);
        let case = case(&mut dice, bytes.clone());
        let blamed = case.clone();
        blaming(
            move || format!("{blamed}\n  to repeat it: PACKJIT_TEST_SEED={seed} PACKJIT_TEST_SCALE=0"),
            || {
                test(&case, &mut dice);
            },
        );
    }
}

/// `usual` times `PACKJIT_TEST_SCALE`, and at least 1.
pub fn scaled(usual: usize) -> usize {
    ((usual as f64 * variable("PACKJIT_TEST_SCALE").unwrap_or(1.0)) as usize).max(1)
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
    /// The packed size to aim at.
    bytes: i64,
}

impl Builder<'_, '_> {
    fn basic(&mut self) -> Datatype {
        self.only.unwrap_or_else(|| predefined(self.dice)).into()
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
