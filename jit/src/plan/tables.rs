//! Lists of numbers that generated code reads, each as narrow as its values allow.

use cranelift_codegen::ir::Value;

use super::Planner;
use crate::description::Node;
use crate::lower::{Address, Count, Emitter, Place, Symbol};

/// Unsigned numbers of one width.
#[derive(Clone, Copy)]
pub(super) struct Column {
    symbol: Symbol,
    width: usize,
}

impl Column {
    pub fn new(planner: &mut Planner, name: &'static str, values: impl Iterator<Item = u64> + Clone) -> Self {
        let (symbol, width) = match values.clone().fold(0, |bits, value| bits | value) {
            ..=0xff => (planner.table(name, values.map(|value| value as u8).collect()), 1),
            0x100..=0xffff => (planner.table(name, values.map(|value| value as u16).collect()), 2),
            0x1_0000..=0xffff_ffff => (planner.table(name, values.map(|value| value as u32).collect()), 4),
            _ => (planner.table(name, values.collect()), 8),
        };
        Self { symbol, width }
    }

    /// A cursor that starts at entry number `first`.
    pub fn cursor(self, emitter: &mut Emitter, first: Count) -> (Address, i64) {
        let start = emitter.symbol(self.symbol);
        (emitter.indexed(start, first, self.width as i64), self.width as i64)
    }

    pub fn read(self, emitter: &mut Emitter, cursor: Address) -> Value {
        emitter.load_entry(self.width, cursor)
    }

    /// Reads `count` entries, two to a load where they fit: a gather is bound by its loads.
    pub fn read_many(self, emitter: &mut Emitter, cursor: Address, count: usize) -> Vec<Value> {
        let mut entries = Vec::new();
        while entries.len() < count {
            let at = cursor.plus((entries.len() * self.width) as i64);
            if self.width < 8 && entries.len() + 1 < count {
                let pair = emitter.load_entry(2 * self.width, at);
                entries.extend(emitter.halves(pair, self.width));
            } else {
                entries.push(self.read(emitter, at));
            }
        }
        entries
    }
}

/// Offsets in user memory, counted from the lowest in the largest unit that an address can scale by.
#[derive(Clone, Copy)]
pub(super) struct Offsets {
    pub column: Column,
    lowest: i64,
    unit: i64,
}

impl Offsets {
    pub fn new(planner: &mut Planner, offsets: impl Iterator<Item = i64> + Clone) -> Self {
        let (lowest, bits) =
            offsets.clone().fold((0, 8), |(lowest, bits), offset| (offset.min(lowest), bits | offset));
        let shift = bits.trailing_zeros();
        let column = Column::new(planner, "offsets", offsets.map(|offset| offset.abs_diff(lowest) >> shift));
        Self { column, lowest, unit: 1 << shift }
    }

    /// The offsets of a node's trips.
    pub fn of(planner: &mut Planner, node: &Node) -> Self {
        planner.memo(node, |planner| Self::new(planner, node.children().map(|child| child.offset)))
    }

    /// The place of the trip that `cursor` points at, where `at` is that of the node.
    pub fn locate(self, emitter: &mut Emitter, at: Place, cursor: Address) -> Place {
        let index = self.column.read(emitter, cursor);
        self.place(emitter, at, index)
    }

    /// `address` plus the offset that `cursor` points at.
    pub fn add_to(self, emitter: &mut Emitter, address: Address, cursor: Address) -> Address {
        let index = Count::Runtime(self.column.read(emitter, cursor));
        emitter.indexed(address.plus(self.lowest), index, self.unit)
    }

    /// [`Self::locate`], for an entry that has been read.
    pub fn place(self, emitter: &mut Emitter, at: Place, index: Value) -> Place {
        let lowest = emitter.shifted(at, self.lowest, 0);
        emitter.displaced(lowest, index, self.unit)
    }
}
