//! The loops and addressing of a plan, for any machine.

use super::Arithmetic::{Add, And, Multiply, ShiftRight, Subtract};
use super::Condition::{AtLeast, Below, Equal, NotEqual, SharesABit, SharesNoBit};
use super::Operand::{self, Constant};
use super::{Bases, Label, Machine, Variable};
use crate::plan::{Alignment, Axis, FROM, LINE, Level, Loop, Sides, Step, TO, Table, Trips};

/// Lowers the whole of a function but its return.
pub(super) fn lower(machine: &mut dyn Machine, step: &Step) {
    let [to, from, count, first] = machine.arguments();
    Lowering { machine, sides: [to, from], given: (count, Operand::Variable(first)), is_last: true }
        .step(step);
}

struct Lowering<'a> {
    machine: &'a mut dyn Machine,
    sides: Sides<Variable>,
    /// The number of trips that are given, and the first of them.
    given: (Variable, Operand),
    /// Whether nothing comes after, so that the addresses need not be put back.
    is_last: bool,
}

/// An axis, as a loop over it finds it.
#[derive(Clone, Copy)]
struct Course<'a> {
    axis: &'a Axis,
    /// The trips that are left to the loop by those around it.
    trips: Operand,
    /// The address of the current row, if it has a list.
    row: Option<Variable>,
}

impl Lowering<'_> {
    fn step(&mut self, step: &Step) {
        match step {
            Step::Nest { axes, origin, body } => self.at(*origin, |this| {
                let mut courses: Vec<_> = axes.iter().map(|axis| this.course(axis)).collect();
                if let Operand::Variable(first) = this.given.1 {
                    this.machine.release(first);
                }
                this.level(body, &mut courses);
            }),
            Step::Sequence(members) => {
                self.followed(|this| members.iter().for_each(|member| this.step(member)))
            }
            Step::Ragged { axis, lengths, trip_strides, body } => {
                self.ragged(axis, *lengths, *trip_strides, body)
            }
            Step::Call { callee, trips } => {
                let [to, from] = self.sides.map(Operand::Variable);
                let (count, first) = self.count_and_first(*trips);
                self.machine.call(*callee, [to, from, count, first]);
            }
        }
    }

    fn count_and_first(&self, trips: Trips) -> (Operand, Operand) {
        match trips {
            Trips::Exactly(trips) => (Constant(trips as i64), Constant(0)),
            Trips::Given(_) => (Operand::Variable(self.given.0), self.given.1),
        }
    }

    /// Lowers `inside` with both sides moved by `offsets`.
    fn at(&mut self, offsets: Sides<i64>, inside: impl FnOnce(&mut Self)) {
        [TO, FROM].into_iter().for_each(|side| self.add(self.sides[side], Constant(1), offsets[side]));
        inside(self);
        if !self.is_last {
            [TO, FROM].into_iter().for_each(|side| self.add(self.sides[side], Constant(-1), offsets[side]));
        }
    }

    /// Lowers something that other code comes after.
    fn followed(&mut self, inside: impl FnOnce(&mut Self)) {
        let was_last = std::mem::replace(&mut self.is_last, false);
        inside(self);
        self.is_last = was_last;
    }

    /// Adds `times * bytes` to an address.
    fn add(&mut self, address: Variable, times: Operand, bytes: i64) {
        match times {
            Constant(0) => {}
            _ if bytes == 0 => {}
            Constant(times) => self.machine.compute(address, Add, Constant(times.wrapping_mul(bytes))),
            Operand::Variable(times) => self.machine.add_product(address, times, bytes),
            Operand::Address(_) => unreachable!("an address counts nothing"),
        }
    }

    /// The address of the row of `table` for the first of `trips`.
    fn first_row(&mut self, table: Table, row_bytes: u8, trips: Trips) -> Variable {
        let (_, first) = self.count_and_first(trips);
        let Some(entries) = table.entries else { return self.machine.variable(first) };
        let row = self.machine.variable(Operand::Address(entries));
        self.add(row, first, row_bytes.into());
        row
    }

    fn course<'a>(&mut self, axis: &'a Axis) -> Course<'a> {
        let row = axis.list.map(|list| self.first_row(list.table, list.row_bytes, axis.trips));
        Course { axis, trips: self.count_and_first(axis.trips).0, row }
    }

    /// Moves on by `trips * direction` trips of an axis.
    fn advance(&mut self, Course { axis, row, .. }: Course, trips: Operand, direction: i64) {
        let list = row.zip(axis.list).map(|(row, list)| (row, list.row_bytes.into()));
        for (address, stride) in self.sides.into_iter().zip(axis.strides).chain(list) {
            self.add(address, trips, stride.wrapping_mul(direction));
        }
    }

    /// Moves the listed sides by the offsets of the current row, times `direction`.
    fn apply_list(&mut self, Course { axis, row, .. }: Course, direction: i64) {
        let Some((row, list)) = row.zip(axis.list) else { return };
        for (side, column) in [TO, FROM].into_iter().filter_map(|side| Some((side, list.columns[side]?))) {
            let entry = self.machine.scratch();
            self.machine.read(entry, row, (column.index * list.table.width).into(), list.table.width);
            self.add(self.sides[side], Operand::Variable(entry), column.scale.wrapping_mul(direction));
        }
    }

    fn level(&mut self, level: &Level, courses: &mut [Course]) {
        match level {
            Level::Loop(one) => {
                self.followed(|this| this.stages(one, courses));
                self.rewind(courses[one.axis]);
            }
            Level::Bands { axis, trips, fewest, alignment, body } => {
                let course = courses[*axis];
                let (left, band) = (self.machine.variable(course.trips), self.machine.variable(Constant(0)));
                let [top, cut] = [(); 2].map(|()| self.machine.label());
                self.machine.place(top, false);
                self.machine.set(band, Constant(*trips as i64));
                if let Some(alignment) = alignment {
                    let lag = self.lag(*alignment);
                    self.machine.compute(band, Subtract, Operand::Variable(lag));
                }
                // The last band takes whatever would be too short to be one.
                let needed = self.machine.scratch();
                self.machine.set(needed, Operand::Variable(band));
                self.machine.compute(needed, Add, Constant(*fewest as i64));
                self.machine.branch(left, AtLeast, Operand::Variable(needed), cut);
                self.machine.set(band, Operand::Variable(left));
                self.machine.place(cut, false);
                courses[*axis].trips = Operand::Variable(band);
                self.followed(|this| this.level(body, courses));
                courses[*axis] = course;
                self.advance(course, Operand::Variable(band), 1);
                self.machine.compute(left, Subtract, Operand::Variable(band));
                self.machine.branch(left, NotEqual, Constant(0), top);
                [left, band].into_iter().for_each(|variable| self.machine.release(variable));
                self.rewind(course);
            }
            Level::Block(block, hints) => {
                let list = courses.iter().find_map(|course| course.axis.list.zip(course.row));
                let bases = Bases { sides: self.sides, list };
                if !hints.streams {
                    return self.machine.block(block, bases, &hints.prefetched, false);
                }
                let [unaligned, done] = [(); 2].map(|()| self.machine.label());
                self.machine.branch(self.sides[TO], SharesABit, Constant(LINE as i64 - 1), unaligned);
                self.machine.block(block, bases, &[Vec::new(), hints.prefetched[FROM].clone()], true);
                self.machine.jump(done);
                self.machine.place(unaligned, false);
                self.machine.block(block, bases, &hints.prefetched, false);
                self.machine.place(done, false);
            }
            Level::Step(step) => self.step(step),
        }
    }

    /// Goes back to the first trip, after a loop has made them all.
    fn rewind(&mut self, course: Course) {
        if !self.is_last {
            self.advance(course, course.trips, -1);
        }
    }

    /// Makes all the trips of a loop, and ends just past the last.
    fn stages(&mut self, one: &Loop, courses: &mut [Course]) {
        let course = courses[one.axis];
        let mut known = if let Constant(trips) = course.trips { Some(trips as u64) } else { None };
        let (left, done) = (self.machine.variable(course.trips), self.machine.label());
        for (number, stage) in one.stages.iter().enumerate() {
            let (tile, overlaps) = (Constant(stage.tile as i64), one.overlaps && number == 0);
            let [top, next] = [(); 2].map(|()| self.machine.label());
            let repeats = overlaps || known.is_none_or(|trips| trips >= 2 * stage.tile);
            if known.is_none() {
                self.machine.branch(left, Below, tile, next);
            }
            self.machine.place(top, repeats && number == 0 && matches!(stage.body, Level::Block(..)));
            if one.applies_list {
                self.apply_list(course, 1);
            }
            self.level(&stage.body, courses);
            if one.applies_list {
                self.apply_list(course, -1);
            }
            self.advance(course, tile, 1);
            self.machine.compute(left, Subtract, tile);
            match one.alignment.filter(|_| overlaps) {
                Some(alignment) => self.repeat_aligned(course, left, tile, alignment, top),
                None if repeats => self.machine.branch(left, AtLeast, tile, top),
                None => {}
            }
            if overlaps {
                self.machine.branch(left, Equal, Constant(0), done);
                self.machine.compute(left, Subtract, tile);
                self.advance(course, Operand::Variable(left), 1);
                self.machine.set(left, tile);
                self.machine.jump(top);
            }
            self.machine.place(next, false);
            known = known.map(|trips| trips % stage.tile);
        }
        self.machine.place(done, false);
        self.machine.release(left);
    }

    /// Goes back to `top` while a whole tile is left. After the first, it backs up to an aligned address.
    fn repeat_aligned(
        &mut self,
        course: Course,
        left: Variable,
        tile: Operand,
        alignment: Alignment,
        top: Label,
    ) {
        let (address, short) = (self.sides[alignment.side], self.machine.label());
        let stray_bits = Constant((alignment.period as i64 - 1) << alignment.shift);
        self.machine.branch(left, Below, tile, short);
        self.machine.branch(address, SharesNoBit, stray_bits, top);
        let lag = self.lag(alignment);
        self.machine.compute(left, Add, Operand::Variable(lag));
        self.advance(course, Operand::Variable(lag), -1);
        self.machine.jump(top);
        self.machine.place(short, false);
    }

    /// The trips by which a side is past an aligned address.
    fn lag(&mut self, Alignment { side, shift, factor, period }: Alignment) -> Variable {
        let lag = self.machine.scratch();
        self.machine.set(lag, Operand::Variable(self.sides[side]));
        self.machine.compute(lag, ShiftRight, Constant(shift.into()));
        self.machine.compute(lag, Multiply, Constant(factor as i64));
        self.machine.compute(lag, And, Constant(period as i64 - 1));
        lag
    }

    fn ragged(&mut self, axis: &Axis, lengths: Table, trip_strides: Sides<i64>, body: &Step) {
        let (outside, course) = ((self.sides, self.given), self.course(axis));
        let length_row = self.first_row(lengths, lengths.width, axis.trips);
        self.sides = self.sides.map(|side| self.machine.variable(Operand::Variable(side)));
        let (left, length) = (self.machine.variable(course.trips), self.machine.variable(Constant(0)));
        let top = self.machine.label();
        self.machine.place(top, false);
        self.machine.read(length, length_row, 0, lengths.width);
        self.given = (length, Constant(0));
        let before = self.sides;
        self.sides = before.map(|side| self.machine.variable(Operand::Variable(side)));
        self.apply_list(course, 1);
        self.step(body);
        self.sides = before;
        [TO, FROM]
            .into_iter()
            .for_each(|side| self.add(before[side], Operand::Variable(length), trip_strides[side]));
        self.advance(course, Constant(1), 1);
        self.add(length_row, Constant(1), lengths.width.into());
        self.machine.compute(left, Subtract, Constant(1));
        self.machine.branch(left, NotEqual, Constant(0), top);
        (self.sides, self.given) = outside;
    }
}
