//! A plan as plain data: what the planner decides, and all that lowering needs to know.
//!
//! Every step works on two addresses, the destination and the source, and leaves both as it found them.

use std::rc::Rc;

use super::block::Block;
use super::cost::LINE;

/// Something about each side of a move, in `memcpy`'s order.
pub(crate) type Sides<T> = [T; 2];
pub(crate) const TO: usize = 0;
pub(crate) const FROM: usize = 1;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    /// Loops over `axes`, starting at `origin`.
    Nest {
        axes: Vec<Axis>,
        origin: Sides<i64>,
        body: Box<Level>,
    },
    Sequence(Vec<Step>),
    /// Blocks of different lengths. `axis` lists where each is; `body` is given its trips, which `lengths`
    /// lists; and each of those trips moves a side that is not listed on by `trip_strides`.
    Ragged {
        axis: Axis,
        lengths: Table,
        trip_strides: Sides<i64>,
        body: Box<Step>,
    },
    Call {
        callee: Callee,
        trips: Trips,
    },
}

/// What is called with the destination, the source, a number of trips and the first of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Callee {
    /// Another function of the same plan, by its number.
    Function(usize),
    /// Precompiled code, and the table that it takes as a fifth argument.
    Kernel(Symbol, Option<Symbol>),
}

/// How many trips a loop makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Trips {
    Exactly(u64),
    /// The caller says how many at run time. The plan is made for about this many.
    Given(u64),
}

impl Trips {
    pub fn expected(self) -> u64 {
        let (Self::Exactly(trips) | Self::Given(trips)) = self;
        trips
    }

    pub fn exact(self) -> Option<u64> {
        if let Self::Exactly(trips) = self { Some(trips) } else { None }
    }
}

/// One dimension of a nest: its trips, and how each side moves from one to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Axis {
    pub trips: Trips,
    /// 0 on a side that is listed.
    pub strides: Sides<i64>,
    pub list: Option<List>,
}

impl Axis {
    pub fn strided(trips: Trips, strides: Sides<i64>) -> Self {
        Self { trips, strides, list: None }
    }

    pub fn column(&self, side: usize) -> Option<Column> {
        self.list?.columns[side]
    }

    /// How far apart neighbouring trips lie on one side; on average, if it is listed.
    pub fn spacing(&self, side: usize) -> u64 {
        self.column(side).map_or(self.strides[side].unsigned_abs(), |column| column.spacing)
    }

    pub fn least_spacing(&self) -> u64 {
        self.spacing(TO).min(self.spacing(FROM))
    }
}

/// The offsets of an axis that has no constant stride: a row of a table for each trip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct List {
    pub table: Table,
    pub row_bytes: u8,
    pub columns: Sides<Option<Column>>,
}

/// Unsigned numbers of `width` bytes each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Table {
    /// `None` if the caller passes their address in place of the first trip.
    pub entries: Option<Symbol>,
    pub width: u8,
}

/// Where a list has the offsets of one side.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Column {
    pub index: u8,
    /// What an entry is multiplied by.
    pub scale: i64,
    /// The span of the offsets over their number.
    pub spacing: u64,
    /// The largest power of two that divides them all.
    pub alignment: u64,
    /// Whether each is above the one before.
    pub is_sorted: bool,
}

/// The address of a kernel or a table, and what to call it in a dump.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Symbol {
    pub name: &'static str,
    pub address: usize,
}

/// One level of a nest. It covers the trips of each axis that the levels around it have left to it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Level {
    Loop(Loop),
    /// Cuts a long axis into bands that fit a cache. `body` has a loop over the trips of one band.
    Bands {
        axis: usize,
        trips: u64,
        fewest: u64,
        alignment: Option<Alignment>,
        body: Box<Level>,
    },
    Block(Rc<Block>, Hints),
    /// Anything that is not a block.
    Step(Step),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Loop {
    pub axis: usize,
    /// Each takes as many whole tiles as fit what those before it have left. The last leaves nothing.
    pub stages: Vec<Stage>,
    /// Whether the first stage finishes by itself, with a last tile that overlaps the one before.
    pub overlaps: bool,
    /// Whether it looks up each trip in the axis's list. Otherwise that is left to the block.
    pub applies_list: bool,
    pub alignment: Option<Alignment>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stage {
    /// The trips that `body` makes.
    pub tile: u64,
    pub body: Level,
}

/// How a loop backs up after its first tile, so that one side goes on from the start of a cache line.
/// It backs up by `(address >> shift) * factor % period` trips.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Alignment {
    pub side: usize,
    pub shift: u32,
    pub factor: u64,
    pub period: u64,
}

impl Alignment {
    /// For a loop that moves `side` by `stride`, which is no multiple of a cache line.
    pub fn new(side: usize, stride: u64) -> Self {
        let (shift, period) = (stride.trailing_zeros(), LINE >> stride.trailing_zeros());
        let undoes_the_stride = |factor: &u64| factor * ((stride >> shift) % period) % period == 1;
        Self {
            side,
            shift,
            factor: (1..period).find(undoes_the_stride).expect("an odd number has an inverse"),
            period,
        }
    }
}

/// What a block does about the caches.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hints {
    /// The places, as a block names them, that later passes will touch.
    pub prefetched: Sides<Vec<i64>>,
    /// Whether its stores bypass the caches, where they turn out to be aligned.
    pub streams: bool,
}
