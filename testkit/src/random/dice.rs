//! Where choices come from.

use std::ops::RangeInclusive;

use packjit::{Float, Scalar};

/// Choices from a fuzzer's bytes while they last, and from a seeded generator after that.
pub struct Dice<'a> {
    script: &'a [u8],
    generator: fastrand::Rng,
}

impl<'a> Dice<'a> {
    /// The same choices for the same seed.
    pub fn seeded(seed: u64) -> Self {
        Self { script: &[], generator: fastrand::Rng::with_seed(seed) }
    }

    /// Each choice takes a byte or two of `script`, so a small change to it is a small change to the type.
    pub fn scripted(script: &'a [u8]) -> Self {
        Self { script, ..Self::seeded(0) }
    }

    /// Dice for a long list, which would use up a script.
    pub fn fork(&mut self) -> Dice<'static> {
        Dice::seeded(self.within(0..=255) as u64 ^ self.generator.u64(..))
    }

    /// A number in `range`, or its start if it is empty.
    pub fn within(&mut self, range: RangeInclusive<i64>) -> i64 {
        let last = (range.end() - range.start()).max(0) as u64;
        let choice = match self.script.split_off(..(u64::BITS - last.leading_zeros()).div_ceil(8) as usize) {
            Some(bytes) => crate::oracle::read(bytes) as u64 % (last + 1),
            None => self.generator.u64(..=last),
        };
        range.start() + choice as i64
    }

    /// A number from 1 to `most`, of any order of magnitude, and often next to a power of two.
    pub fn size(&mut self, most: i64) -> i64 {
        let power = 1 << self.within(0..=most.max(1).ilog2().into());
        let size = if self.one_in(3) { power + self.within(-1..=1) } else { self.within(power..=2 * power) };
        size.min(most).max(1)
    }

    /// True one time in `n`.
    pub fn one_in(&mut self, n: i64) -> bool {
        self.within(1..=n) == n
    }

    /// One of `choices`.
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.within(0..=choices.len() as i64 - 1) as usize].clone()
    }

    /// Puts `items` in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        self.generator.shuffle(items);
    }

    /// Noise.
    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        self.generator.fill(&mut bytes);
        bytes
    }

    /// The bits of a real or an integer, often one at which arithmetic goes wrong or equal to another.
    pub(crate) fn number(&mut self, scalar: Scalar) -> u128 {
        const FLOATS: [f64; 8] = [0.0, -0.0, 1.0, -1.0, f64::NAN, f64::INFINITY, -f64::INFINITY, 1e-40];
        let (kind, noise) = (self.generator.usize(..24), self.generator.u128(..));
        let float = FLOATS.get(kind).copied().unwrap_or(noise as i32 as f64 / 7e6);
        let top_bit = 1 << (8 * scalar.size() - 1);
        match scalar {
            _ if kind >= 16 => noise,
            Scalar::Real(Float::Binary32) => (float as f32).to_bits().into(),
            Scalar::Real(Float::Binary64) => float.to_bits().into(),
            _ => [0, 0, 1, 2, u128::MAX, top_bit, top_bit - 1, top_bit >> 4][kind % 8],
        }
    }
}
