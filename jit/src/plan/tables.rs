//! The tables that generated code reads, and what keeps them alive.

use std::any::Any;

use foldhash::HashMap;

use super::hints::LOOKAHEAD_ROWS;
use super::step::{Column, List, Table};
use super::{Axis, Sides, Symbol, Trips, share};
use crate::description::{Kind, Node};
use crate::guest::memory::{self, MakeRoom};
use crate::operation::Operation;

/// Whatever the code of one plan points at.
#[derive(Default)]
pub(crate) struct Tables {
    kept: Vec<Box<dyn Any + Send + Sync>>,
    pub bytes: usize,
}

impl Tables {
    /// `owned_bytes` is the memory that `table` points at in its turn.
    pub(super) fn keep(
        &mut self,
        name: &'static str,
        table: impl Any + Send + Sync,
        owned_bytes: usize,
    ) -> Symbol {
        let table = Box::new(table);
        let address = (&raw const *table).expose_provenance();
        self.bytes += size_of_val(&*table) + owned_bytes;
        memory::push(&mut self.kept, table);
        Symbol { name, address }
    }

    /// Keeps numbers, each in as few bytes as the largest takes.
    pub(super) fn numbers(
        &mut self,
        name: &'static str,
        numbers: impl Iterator<Item = u64> + Clone,
    ) -> Table {
        let (count, bits) = numbers.clone().fold((0, 0), |(count, bits), number| (count + 1, bits | number));
        macro_rules! of {
            ($type:ty) => {{
                let mut entries: Vec<$type> = memory::with_capacity(count + 2 * LOOKAHEAD_ROWS as usize);
                numbers.for_each(|number| entries.push(number as $type));
                entries.resize(entries.capacity(), 0);
                let (address, bytes) = (entries.as_ptr().expose_provenance(), size_of_val(&entries[..]));
                self.keep(name, entries, bytes);
                Table { entries: Some(Symbol { name, address }), width: size_of::<$type>() as u8 }
            }};
        }
        match bits {
            ..=0xffff => of!(u16),
            0x1_0000..=0xffff_ffff => of!(u32),
            _ => of!(u64),
        }
    }
}

/// The offsets of a node's trips in user memory, counted from the lowest.
#[derive(Clone, Copy)]
struct Offsets {
    table: Table,
    user: Column,
    /// Where each trip is packed, if they are listed in another order.
    packed: Option<Column>,
    lowest: i64,
}

/// What has been worked out about each list, so that packing and unpacking share it. Each node is kept, or its
/// id could be reused.
#[derive(Default)]
pub(super) struct Lists(HashMap<(usize, &'static str), Made>);

type Made = (Node, Box<dyn Any>);

impl Lists {
    /// Makes the thing that is called `name` for a node, unless it has been made before.
    pub fn once<T: Any + Clone>(&mut self, node: &Node, name: &'static str, make: impl FnOnce() -> T) -> T {
        self.0.make_room(1);
        let (_, made) = self.0.entry((node.id(), name)).or_insert_with(|| (node.clone(), Box::new(make())));
        made.downcast_ref::<T>().expect("a name goes with one type").clone()
    }

    /// The axis of a table or a ragged table, and its origin. With `sorted_shares` the trips of a table are cut
    /// into so many shares, and those of each are taken in the order in which they lie in user memory.
    pub fn axis(
        &mut self,
        tables: &mut Tables,
        node: &Node,
        trips: Trips,
        sorted_shares: Option<u32>,
        operation: Operation,
    ) -> (Axis, Sides<i64>) {
        let name = ["offsets", "sorted offsets", "offsets in sorted shares"]
            [sorted_shares.unwrap_or(0).min(2) as usize];
        let Offsets { table, user, packed, lowest } =
            self.once(node, name, || Offsets::new(tables, node, sorted_shares));
        let stride = if packed.is_some() || matches!(node.kind(), Kind::Ragged { .. }) {
            0
        } else {
            node.trip_size() as i64
        };
        let list = List {
            table,
            row_bytes: table.width << u8::from(packed.is_some()),
            columns: operation.sides(Some(user), packed),
        };
        (Axis { trips, strides: operation.sides(0, stride), list: Some(list) }, operation.sides(lowest, 0))
    }
}

impl Offsets {
    fn new(tables: &mut Tables, node: &Node, sorted_shares: Option<u32>) -> Self {
        let offsets = node.offsets().iter().copied();
        let (lowest, bits) =
            offsets.clone().fold((0, 1 << 20), |(lowest, bits), offset| (offset.min(lowest), bits | offset));
        // An address can scale its index by up to 8.
        let (shift, summary) = (bits.trailing_zeros().min(3), node.summary());
        let entries = offsets.map(|offset| offset.abs_diff(lowest) >> shift);
        let is_sorted = sorted_shares.is_some() || node.offsets().is_sorted();
        let spacing =
            summary.span().saturating_sub(node.child(0).node.summary().span()).div_ceil(node.trips());
        let user =
            Column { index: 0, scale: 1 << shift, spacing, alignment: 1 << bits.trailing_zeros(), is_sorted };
        let Some(parts) = sorted_shares else {
            return Self { table: tables.numbers("offsets", entries), user, packed: None, lowest };
        };
        let size = node.trip_size();
        let mut rows = memory::collect(entries.map(|entry| [entry, 0]));
        for trips in (0..parts).map(|part| share(node.trips(), part, parts)) {
            let rows = &mut rows[trips.start as usize..trips.end as usize];
            (0..).zip(&mut *rows).for_each(|(trip, row)| row[1] = trip * size);
            rows.sort_unstable_by_key(|row| row[0]);
        }
        let packed = Column { index: 1, scale: 1, spacing: size, alignment: 1, is_sorted: false };
        Self {
            table: tables.numbers("offsets", rows.as_flattened().iter().copied()),
            user,
            packed: Some(packed),
            lowest,
        }
    }
}
