//! Blocks: the straight-line code at the bottom of every nest.
//!
//! A block carries out a list of small moves at constant places. There are two ways to write one: [`rows`]
//! moves each piece by itself, and [`permute`] loads whole vectors, rearranges them and stores whole vectors.

mod pattern;
pub(super) mod permute;
pub(super) mod rows;

pub(crate) use pattern::{Form, Pattern};

use super::cost::{Cost, LINE};
use super::{FROM, Sides, TO};
use crate::cpu::Cpu;
use crate::description::{Element, Number};
use crate::operation::{Operation, Reduction};

/// The bytes of the vector that every processor has, and of each lane of a wider one.
pub(crate) const LANE: u64 = 16;
/// The memory contract lets a load cover a gap only if it is narrower than this.
const UNREADABLE_GAP: i64 = 4096;

/// Every offset within a block is smaller than this, so that it fits an instruction.
pub(super) const REACH: u64 = 1 << 29;
const ROW_SHIFT: u32 = 34;

/// The place of the trip that is `row` rows on in the block's list. A place is one number, so that places
/// can be added and sorted: the low bits are an offset, and the high bits say what it counts from.
pub(super) fn listed_place(row: u64) -> i64 {
    (row as i64 + 1) << ROW_SHIFT
}

/// The row of the list that a place counts from, if any, and its offset.
pub(crate) fn split_place(place: i64) -> (Option<i64>, i32) {
    let high = (place + (1 << (ROW_SHIFT - 1))) >> ROW_SHIFT;
    ((high > 0).then(|| high - 1), (place - (high << ROW_SHIFT)) as i32)
}

/// Elements that lie side by side on both sides. One that changes size is a move by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Move {
    pub at: Sides<i64>,
    /// In the destination.
    pub bytes: u64,
    pub element: Element,
}

impl Move {
    pub fn end(&self, side: usize) -> i64 {
        self.at[side] + self.bytes as i64
    }
}

/// The bytes that one load or store touches.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Window {
    pub place: i64,
    /// A power of two.
    pub width: u64,
    /// The bytes that it touches, unless that is all of them.
    pub mask: Option<u64>,
}

impl Window {
    pub(super) fn whole(place: i64, width: u64) -> Self {
        Self { place, width, mask: None }
    }

    pub(super) fn shifted(self, distance: i64) -> Self {
        Self { place: self.place + distance, ..self }
    }

    /// In how many of 64 passes it straddles two cache lines, if its block starts at a multiple of `alignment`.
    pub(super) fn straddling(self, alignment: u64) -> u64 {
        self.width.saturating_sub(1 << (alignment | self.place as u64).trailing_zeros())
    }
}

/// A vector register, by number.
pub(crate) type Value = usize;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Op {
    /// Loads, converts or reduces as `element` says, and stores.
    Move {
        to: Window,
        from: Window,
        element: Element,
    },
    Load {
        value: Value,
        from: Window,
    },
    /// Loads element number `index` of a 16-byte `value`, and keeps the others.
    Insert {
        value: Value,
        index: u8,
        from: Window,
    },
    Shuffle {
        value: Value,
        sources: [Value; 2],
        pattern: Pattern,
    },
    /// Converts or reduces as `element` says, and stores.
    Store {
        to: Window,
        value: Value,
        element: Element,
    },
}

/// A wide vector as 16-byte lanes that do the same work, each `distance` on from the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lanes {
    pub count: u64,
    pub distance: Sides<i64>,
}

impl Lanes {
    pub const ONE: Self = Self { count: 1, distance: [0; 2] };

    /// Whether the lanes of `window` lie side by side, so that one wide access takes them all.
    pub fn are_adjacent(&self, side: usize, window: Window) -> bool {
        self.distance[side] == LANE as i64 && window.width == LANE
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Block {
    pub ops: Vec<Op>,
    /// The bytes that a shuffle works on.
    pub width: u64,
    pub lanes: Lanes,
    /// One more than the highest [`Value`].
    pub values: usize,
    /// Each access to each side, with the lanes written out.
    accesses: Sides<Vec<Window>>,
    /// The instructions that shuffle, and those that load one lane.
    shuffles: u64,
    inserts: u64,
}

impl Block {
    fn new(width: u64, lanes: Lanes) -> Self {
        Self {
            ops: Vec::with_capacity(32),
            width,
            lanes,
            values: 0,
            accesses: Default::default(),
            shuffles: 0,
            inserts: 0,
        }
    }

    fn push(&mut self, op: Op) {
        let mut access = |side: usize, window: Window| {
            let joined = if self.lanes.are_adjacent(side, window) { self.lanes.count } else { 1 };
            let lane = |lane| Window {
                place: window.place + lane * self.lanes.distance[side],
                width: window.width * joined,
                ..window
            };
            self.accesses[side].extend((0..(self.lanes.count / joined) as i64).map(lane));
            self.lanes.count / joined - 1
        };
        match op {
            Op::Move { to, from, .. } => _ = (access(TO, to), access(FROM, from)),
            Op::Load { from, .. } => self.inserts += access(FROM, from),
            Op::Insert { from, .. } => self.shuffles += 1 + access(FROM, from),
            Op::Shuffle { ref pattern, .. } => self.shuffles += pattern.instructions(),
            Op::Store { to, .. } => _ = access(TO, to),
        }
        self.ops.push(op);
    }

    /// This block `times` over, each time `distance` further on.
    pub(super) fn repeated(&self, times: u64, distance: Sides<i64>) -> Self {
        let mut all = Self { values: self.values * times as usize, ..Self::new(self.width, self.lanes) };
        for time in 0..times as usize {
            let at = |side: usize, window: Window| window.shifted(time as i64 * distance[side]);
            let renamed = |value: Value| value + time * self.values;
            all.ops.extend(self.ops.iter().map(|op| match *op {
                Op::Move { to, from, element } => Op::Move { to: at(TO, to), from: at(FROM, from), element },
                Op::Load { value, from } => Op::Load { value: renamed(value), from: at(FROM, from) },
                Op::Insert { value, index, from } => {
                    Op::Insert { value: renamed(value), index, from: at(FROM, from) }
                }
                Op::Shuffle { value, sources, pattern } => {
                    Op::Shuffle { value: renamed(value), sources: sources.map(renamed), pattern }
                }
                Op::Store { to, value, element } => {
                    Op::Store { to: at(TO, to), value: renamed(value), element }
                }
            }));
            [TO, FROM].into_iter().for_each(|side| {
                all.accesses[side].extend(self.windows(side).map(|window| at(side, window)))
            });
        }
        Self { shuffles: self.shuffles * times, inserts: self.inserts * times, ..all }
    }

    pub fn windows(&self, side: usize) -> impl ExactSizeIterator<Item = Window> {
        self.accesses[side].iter().copied()
    }

    /// Whether its wide accesses to one side would each lie in one cache line, if the block started one.
    pub fn gains_from_alignment(&self, side: usize) -> bool {
        self.windows(side).any(|window| window.width > LANE)
            && self.windows(side).all(|window| window.place % window.width as i64 == 0)
    }

    /// How many accesses to one side straddle two cache lines in 64 passes, if the block starts at a multiple
    /// of `alignment`.
    pub fn straddling(&self, side: usize, alignment: u64) -> u64 {
        self.windows(side).map(|window| window.straddling(alignment)).sum()
    }

    /// The time of one pass with all data in the first cache: that of the busiest unit of the processor,
    /// and a little for the others. The block starts at a multiple of `alignments` on each side.
    pub fn cost(&self, alignments: Sides<u64>) -> Cost {
        // Measured on an Ice Lake server, where loads and stores that straddle two lines hold each other up.
        let (mut counts, mut times, mut straddling) = ([0; 2], [0; 2], 0);
        for (side, plain, penalty) in [(TO, 90, 240), (FROM, 50, 140)] {
            let mut last = i64::MIN;
            for window in self.windows(side) {
                let is_halved = side == TO && window.mask.is_some() && window.width == LINE;
                let penalty = if window.width == LINE { penalty * 3 / 2 } else { penalty };
                // Two stores to one line are made at once, unless they are masked.
                let nearness =
                    LINE.saturating_sub(window.place.abs_diff(std::mem::replace(&mut last, window.place)));
                let plain =
                    if side == TO && window.mask.is_none() { plain - 40 * nearness / LINE } else { plain };
                counts[side] += 1;
                times[side] += if is_halved { 2 * plain + 20 } else { plain };
                straddling += (penalty << u8::from(is_halved)) * window.straddling(alignments[side]) / LINE;
            }
        }
        let (shuffles, inserts) = (self.shuffles, self.inserts);
        let each_shuffle = 60 + 20 * u64::from((self.width / LANE).ilog2());
        let shuffling = each_shuffle * shuffles + 30 * inserts;
        let units = [
            times[0] + straddling / 2,
            times[1],
            straddling,
            shuffling,
            25 * (counts[0] + counts[1] + shuffles + inserts),
        ];
        units.iter().max().unwrap_or(&0) + units.iter().sum::<Cost>() / 8
    }
}

/// The instructions that a block may use.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub cpu: Cpu,
    pub operation: Operation,
    /// Whether the block goes to the x86 encoder, and not to Cranelift, which has only 16-byte vectors.
    pub is_wide: bool,
}

impl Target {
    /// The widest target that takes all of `elements`.
    pub fn new(cpu: Cpu, operation: Operation, mut elements: impl Iterator<Item = Element>) -> Self {
        let narrow = Self { cpu, operation, is_wide: false };
        let has_wide_form = |element| match (element, operation) {
            (
                _,
                Operation::Accumulate(Reduction::LogicalAnd | Reduction::LogicalOr | Reduction::LogicalXor),
            ) => false,
            (
                Element::Number(Number::Signed(8) | Number::Unsigned(8)),
                Operation::Accumulate(Reduction::Min | Reduction::Max),
            ) => cpu.has_masks,
            _ => narrow.has_vector_form(element),
        };
        Self { is_wide: cpu.has_wide_vectors && elements.all(has_wide_form), ..narrow }
    }

    pub fn vector_bytes(self) -> u64 {
        if self.has_masks() {
            4 * LANE
        } else if self.is_wide {
            2 * LANE
        } else {
            LANE
        }
    }

    pub fn has_masks(self) -> bool {
        self.is_wide && self.cpu.has_masks
    }

    /// Whether making a move twice does no harm, so that moves and tiles may overlap.
    pub fn may_repeat(self) -> bool {
        !matches!(self.operation, Operation::Accumulate(_))
    }

    /// Whether a block can handle `element` at all. The others are left to a kernel.
    pub fn takes(self, element: Element) -> bool {
        match element {
            Element::Number(Number::Signed(size) | Number::Unsigned(size)) => size <= 8,
            Element::Number(_) | Element::Located { .. } => true,
            _ => element.size() <= 8 || self.has_vector_form(element),
        }
    }

    /// Whether a vector of `element` can be handled at once.
    pub fn has_vector_form(self, element: Element) -> bool {
        let is_product = self.operation == Operation::Accumulate(Reduction::Product);
        match element {
            Element::Byte => true,
            _ if !self.cpu.has_shuffles => false,
            Element::Swapped(_) => true,
            // x86 multiplies no bytes, and 64-bit lanes more slowly than scalars.
            Element::Number(Number::Complex(_) | Number::Signed(1 | 8) | Number::Unsigned(1 | 8)) => {
                !is_product
            }
            Element::Number(number) => number.size() <= 8,
            _ => false,
        }
    }
}

/// The stretches of the source that a load may cover: each starts and ends with a selected byte, and has no
/// gap that is too wide to read.
struct Readable(Vec<(i64, i64)>);

impl Readable {
    /// `selected` are starts and ends, in order of their starts.
    fn new(selected: impl Iterator<Item = (i64, i64)>) -> Self {
        let mut stretches: Vec<(i64, i64)> = Vec::new();
        for (start, end) in selected {
            match stretches.last_mut() {
                Some(last) if start - last.1 < UNREADABLE_GAP - 1 => last.1 = last.1.max(end),
                _ => stretches.push((start, end)),
            }
        }
        Self(stretches)
    }

    /// The start and end of the stretch that holds a selected byte.
    fn around(&self, place: i64) -> (i64, i64) {
        self.0[self.0.partition_point(|&(start, _)| start <= place) - 1]
    }
}

/// A mask of the first `bytes` bytes, which are from 1 to 64.
fn first_bytes(bytes: u64) -> u64 {
    u64::MAX >> (64 - bytes)
}
