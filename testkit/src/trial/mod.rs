//! Runs operations on guarded memory, and compares every byte with the oracle's.

mod bytes;
mod indexed;
mod numbers;

use std::fmt::Debug;
use std::ops::Range;

use packjit::{Destination, Packer, Result, Routine, Source};

use crate::oracle::TypeMap;
use crate::random::Dice;
use crate::{Case, Guarded, Placement, blaming};

/// Each gap that is made inaccessible costs a system call on every run.
const MOST_HIDDEN_GAPS: usize = 16;

/// A group of operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Check {
    /// Packing and unpacking.
    Whole,
    /// The same, of a few ranges.
    Ranges,
    /// Listing the blocks of a range.
    Pieces,
    /// Copying between buffers, and within one.
    Copy,
    /// Copying to another type, and from it.
    CopyBetween,
    /// Both directions of external32, whole and in part.
    External32,
    /// One of the reductions that the type has, whole and in part.
    Accumulate,
    /// Packing, unpacking and a reduction of the items that a list names.
    Indexed,
    /// Packing, unpacking and copying in parts.
    Parts,
}

/// One message, and the packers that are to move it.
pub struct Trial<'a> {
    case: &'a Case,
    packers: &'a [Packer],
    dice: Dice<'static>,
    /// The oracle.
    pub map: TypeMap,
    /// Gaps that may hold a whole page, which a program need not have mapped.
    wide_gaps: Vec<Range<usize>>,
    len: usize,
    base: isize,
}

/// What both sides of a call hold.
#[derive(Clone, Copy)]
struct Sides<'a> {
    user: &'a [u8],
    packed: &'a [u8],
}

/// The user's side of a call, which serves as either a source or a destination.
enum User<'a> {
    Slice(&'a mut [u8], isize),
    Raw(*mut u8),
}

impl<'a> From<User<'a>> for Source<'a> {
    fn from(user: User<'a>) -> Self {
        match user {
            User::Slice(bytes, base) => Source::at(&*bytes, base),
            // SAFETY: `Trial::run` hides only gaps.
            User::Raw(base) => unsafe { Source::from_raw(base) },
        }
    }
}

impl<'a> From<User<'a>> for Destination<'a> {
    fn from(user: User<'a>) -> Self {
        match user {
            User::Slice(bytes, base) => Destination::at(bytes, base),
            // SAFETY: `Trial::run` hides only gaps.
            User::Raw(base) => unsafe { Destination::from_raw(base) },
        }
    }
}

impl<'a> Trial<'a> {
    /// `packers` are of the message's type.
    pub fn new(case: &'a Case, packers: &'a [Packer], dice: &mut Dice) -> Self {
        let (map, (len, base), mut dice) = (TypeMap::new(case), case.buffer(), dice.fork());
        let mut wide_gaps: Vec<_> = map.gaps().into_iter().filter(|gap| gap.len() >= 4096).collect();
        dice.shuffle(&mut wide_gaps);
        wide_gaps.truncate(MOST_HIDDEN_GAPS);
        Self { case, packers, dice, map, wide_gaps, len, base }
    }

    /// Panics unless every packer gets the operations right.
    pub fn check(&mut self, check: Check) {
        match check {
            Check::Whole => self.whole(),
            Check::Ranges => {
                let size = self.case.size();
                let ranges = [0..size, self.any_range(size), self.any_range(size), self.any_range(size)];
                self.ranges(ranges);
            }
            Check::Pieces => self.pieces(),
            Check::Copy => self.copies(),
            Check::CopyBetween => self.copies_between(),
            Check::External32 => self.external32(),
            Check::Accumulate => self.any_reduction().into_iter().for_each(|reduction| {
                self.accumulate(reduction);
                self.accumulate_range(reduction);
            }),
            Check::Indexed => self.indexed(),
            Check::Parts => self.parts(),
        }
    }

    /// [`check`](Self::check), of everything.
    pub fn check_all(&mut self) {
        <Check as strum::VariantArray>::VARIANTS.iter().for_each(|&check| self.check(check));
    }

    /// Runs `checks` with an oracle for only some of the elements.
    fn with_map(&mut self, map: TypeMap, checks: impl FnOnce(&mut Self)) {
        let whole = std::mem::replace(&mut self.map, map);
        checks(self);
        self.map = whole;
    }

    fn any_range(&mut self, size: usize) -> Range<usize> {
        let start = self.dice.within(0..=size as i64);
        let rest = size as i64 - start;
        let len =
            if self.dice.one_in(2) { self.dice.size(rest).min(rest) } else { self.dice.within(0..=rest) };
        start as usize..(start + len) as usize
    }

    /// Makes a call that should turn `before` into `after` and return `outcome`.
    fn expect<T: Debug + PartialEq>(
        &mut self,
        routine: Routine,
        [before, after]: [Sides; 2],
        outcome: Result<T>,
        call: impl Fn(&Packer, User, &mut [u8]) -> Result<T>,
    ) {
        self.run(routine, before, call, |_, found, user, packed| {
            assert_eq!(found, outcome);
            packed.assert_holds(after.packed, "the packed buffer");
            user.assert_holds(after.user, "the user's buffer");
        });
    }

    /// Makes a call with each packer: with both buffers against either guard, and oddly aligned.
    fn run<T>(
        &mut self,
        routine: Routine,
        before: Sides,
        call: impl Fn(&Packer, User, &mut [u8]) -> T,
        judge: impl Fn(&TypeMap, T, &mut Guarded, &mut Guarded),
    ) {
        let (mut user, mut packed) = (Guarded::new(before.user.len()), Guarded::new(before.packed.len()));
        let odd = [(); 2].map(|()| Placement::AfterGuard(self.dice.pick(&[1, 2, 4, 8, 16, 31, 32, 60, 63])));
        for packer in self.packers {
            let engine = packer.engine();
            for places in [[Placement::BeforeGuard; 2], [Placement::AfterGuard(0); 2], odd] {
                user.load(places[0], before.user);
                packed.load(places[1], before.packed);
                let (engine, len) = (engine.clone(), packed.len());
                blaming(
                    move || format!("{routine:?} with {len} packed bytes, {engine}, {places:?}"),
                    || {
                        let outcome = if self.wide_gaps.is_empty() || user.len() != self.len {
                            call(packer, User::Slice(&mut user, self.base), &mut packed)
                        } else {
                            let raw = |start: *mut u8| User::Raw(start.wrapping_offset(self.base));
                            user.hiding(&self.wide_gaps, |start| call(packer, raw(start), &mut packed))
                        };
                        judge(&self.map, outcome, &mut user, &mut packed);
                    },
                );
            }
            if engine.is_compiled() {
                assert_eq!(packer.prepare(routine), Ok(engine), "{routine:?} fell back");
            }
        }
    }
}

/// A call reads `user`, and fills a buffer of other bytes with `packed`.
fn packing<'a>(user: &'a [u8], noise: &'a [u8], packed: &'a [u8]) -> [Sides<'a>; 2] {
    [Sides { user, packed: noise }, Sides { user, packed }]
}

/// A call reads `packed`, and turns the user's buffer from `before` into `after`.
fn unpacking<'a>(packed: &'a [u8], before: &'a [u8], after: &'a [u8]) -> [Sides<'a>; 2] {
    [Sides { user: before, packed }, Sides { user: after, packed }]
}
