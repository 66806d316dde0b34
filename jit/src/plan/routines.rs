//! Which functions each kind of routine has.

use super::planner::{Around, Planner};
use super::step::Column;
use super::{Axis, Job, List, Message, Role, Routine, Table, Trips, zip};
use crate::description::{Element, Kind, Node};

/// The interpreter takes the ends of a range where they are shorter than this: it needs some 20 ns.
const SMALLEST_COMPILED_END: u64 = 128;
/// What a range is planned for: transports ask for 4 to 64 KiB at a time.
const TYPICAL_RANGE_BYTES: u64 = 32 << 10;
const TYPICAL_INDICES: u64 = 1024;

impl Planner {
    /// Adds the functions for one operation of `job`.
    pub(super) fn routine(&mut self, job: &Job, message: &Message) {
        let step = match (job.routine, &job.destination) {
            (Routine::Range(_), _) => return self.ranges(&message.root),
            (Routine::Indexed(_, width), _) => return self.indexed(job, width),
            (Routine::Parts(_, parts), None) => return self.parts(message, parts),
            (_, None) => self.step(&message.root, message.trips, Around::default()),
            (routine, Some(destination)) => {
                let parts = if let Routine::Parts(_, parts) = routine { parts } else { 1 };
                self.nest(zip::nest(&message.root, destination, parts).expect("checked by `are_zipped`"))
            }
        };
        self.export(Role::Whole(self.operation), step);
    }

    /// Each loop gets a function that takes its trips at run time. Plain runs are `memcpy` anyway, and the
    /// members of a sequence have functions of their own.
    fn ranges(&mut self, root: &Node) {
        for node in root.reachable() {
            let needs_none =
                matches!(node.kind(), Kind::Run { element: Element::Byte, .. } | Kind::Sequence { .. });
            if !needs_none && node.size() >= SMALLEST_COMPILED_END && self.has_budget() {
                let typical = (TYPICAL_RANGE_BYTES / (node.size() / node.trips())).max(32).min(node.trips());
                let step = self.step(node, Trips::Given(typical), Around::default());
                self.export(Role::Trips(node.id()), step);
            }
        }
    }

    /// Each member gets a function that is given a share of the trips of its divided loop.
    fn parts(&mut self, message: &Message, parts: u32) {
        for (number, division) in message.divisions.iter().enumerate() {
            self.start(self.operation);
            let all = message.trips.exact().map_or(message.trips.expected(), |_| division.divided.trips());
            self.divided = Some((division.divided.id(), parts, Trips::Given(all.div_ceil(parts.into()))));
            let step = self.whole(&division.member);
            self.export(Role::Numbered(number), step);
        }
    }

    /// The caller's list is one more axis around the item. A second function prefetches, if the items are many.
    fn indexed(&mut self, Job { item, extent, count, cpu, .. }: &Job, width: u8) {
        let spacing =
            extent.unsigned_abs().saturating_mul(count.expected() / TYPICAL_INDICES).max(super::LINE);
        let column = Column {
            index: 0,
            scale: *extent,
            spacing,
            alignment: 1 << (extent | 1 << 20).trailing_zeros(),
            is_sorted: false,
        };
        let list = List {
            table: Table { entries: None, width },
            row_bytes: width,
            columns: self.operation.sides(Some(column), None),
        };
        let axis = Axis {
            trips: Trips::Given(TYPICAL_INDICES),
            strides: self.operation.sides(0, item.size() as i64),
            list: Some(list),
        };
        // An index may be repeated, and then the last value has to stay.
        let around =
            Around { axes: vec![axis], origin: [0; 2], is_free: !self.operation.writes_user_memory() };
        let all_items = self.situation.footprint;
        // The processor itself overlaps the loads of small items, as many of them fit its window.
        let is_overlapped = item.size() < 32 && !self.operation.writes_user_memory();
        let nearby = if is_overlapped { 2 * cpu.caches.l2 } else { 2 * cpu.caches.l1 };
        let prefetches = cpu.has_wide_vectors && all_items > nearby;
        for (number, footprint) in [0, all_items].into_iter().take(1 + usize::from(prefetches)).enumerate() {
            self.situation.footprint = footprint;
            let step = self.step(item, Trips::Exactly(item.trips()), around.clone());
            self.export(Role::Numbered(number), step);
        }
    }
}
