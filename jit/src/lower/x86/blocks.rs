//! The instructions for each op of a block.

use super::encode::{Instruction, Opcode, Register, Rm};
use super::opcodes::*;
use super::registers::Values;
use super::{INDICES, RAX, X86};
use crate::description::Element;
use crate::lower::{Arithmetic, Bases, Machine, Operand};
use crate::operation::Operation;
use crate::plan::{Block, FROM, Form, LANE, Lanes, Op, Pattern, Sides, TO, Window, split_place};

pub(super) fn encode(
    machine: &mut X86,
    block: &Block,
    bases: Bases,
    prefetched: &Sides<Vec<i64>>,
    streams: bool,
) {
    // Our own lists have room after their last row.
    let last_row = || {
        [TO, FROM]
            .into_iter()
            .flat_map(|side| block.windows(side))
            .filter_map(|window| split_place(window.place).0)
            .max()
    };
    let may_read_pairs = bases
        .list
        .is_some_and(|(list, _)| list.table.entries.is_some() || last_row().is_some_and(|row| row % 2 == 1));
    let mut encoder = BlockEncoder {
        machine,
        bases,
        lanes: block.lanes,
        values: Values::new(block),
        entries: [None; 2],
        may_read_pairs,
        streams,
    };
    for (side, opcode) in [(FROM, PREFETCH), (TO, PREFETCH_TO_WRITE)] {
        for &place in &prefetched[side] {
            let address = encoder.address(side, place);
            encoder.machine.code.integer(false, opcode, 1, address);
        }
    }
    for (number, op) in block.ops.iter().enumerate() {
        encoder.op(number, op, block.width);
        encoder.values.end_op();
    }
    encoder.machine.frame_bytes = encoder.machine.frame_bytes.max(encoder.values.frame_bytes.into());
}

struct BlockEncoder<'a> {
    machine: &'a mut X86,
    bases: Bases,
    lanes: Lanes,
    values: Values,
    /// Which entry of the list each of [`INDICES`] holds, by its offset from the current row.
    entries: Sides<Option<i32>>,
    may_read_pairs: bool,
    streams: bool,
}

impl BlockEncoder<'_> {
    fn op(&mut self, number: usize, op: &Op, width: u64) {
        match *op {
            Op::Move { to, from, element: Element::Byte } if to.width <= 8 => {
                // Looking an address up may use the data's register, so that comes first.
                let [address, from] = [self.address(TO, to.place), self.address(FROM, from.place)];
                self.machine.load_integer(RAX, from, to.width);
                self.machine.code.bytes.extend((to.width == 2).then_some(0x66));
                self.machine.code.integer(
                    to.width == 8,
                    &[if to.width == 1 { 0x88 } else { 0x89 }],
                    RAX,
                    address,
                );
            }
            Op::Move { to, from, element } => {
                let register = self.load(FROM, from);
                self.put(register, to, element, true);
            }
            Op::Load { value, from } => {
                let register = self.load(FROM, from);
                self.values.assign(value, register);
            }
            Op::Insert { value, index, from } => {
                let (register, address) = (self.read(value), self.address(FROM, from.place));
                let insert = Instruction::new(INSERT[from.width.ilog2() as usize], LANE, register, address);
                self.emit(insert.source(register).touching(from.width).immediate(index));
            }
            Op::Shuffle { value, sources, ref pattern } => {
                let registers = sources.map(|source| self.read(source));
                let [is_last_use, _] = sources.map(|source| self.values.retire(source, number));
                let result = match width {
                    LANE => self.shuffle_lanes(registers, pattern),
                    _ => self.permute(registers, is_last_use, pattern, width),
                };
                self.values.assign(value, result);
            }
            Op::Store { to, value, element } => {
                let register = self.read(value);
                self.values.retire(value, number);
                self.put(register, to, element, false);
            }
        }
    }

    fn emit(&mut self, instruction: Instruction) {
        self.machine.code.vector(instruction);
    }

    fn temporary(&mut self) -> Register {
        self.values.temporary(&mut self.machine.code, &mut self.machine.constants)
    }

    fn read(&mut self, value: usize) -> Register {
        self.values.read(&mut self.machine.code, &mut self.machine.constants, value)
    }

    fn mask(&mut self, mask: u64) -> Register {
        self.machine.constants.mask(&mut self.machine.code, mask, self.machine.is_in_loop)
    }

    /// `opcode` of two sources, into a new register.
    fn combine(&mut self, opcode: Opcode, width: u64, first: Register, second: Rm) -> Register {
        let result = self.temporary();
        self.emit(Instruction::new(opcode, width, result, second).source(first));
        result
    }

    fn address(&mut self, side: usize, place: i64) -> Rm {
        let ((row, offset), base) = (split_place(place), self.bases.sides[side] as Register);
        let Some(row) = row else { return Rm::at(base, offset) };
        let (list, current_row) = self.bases.list.expect("only a nest with a list has such places");
        let column = list.columns[side].expect("and only on a side that is listed");
        let entry = row as i32 * i32::from(list.row_bytes) + i32::from(column.index * list.table.width);
        // An address can scale its index by up to 8.
        let shift = column.scale.trailing_zeros().min(3);
        if !self.entries.contains(&Some(entry)) {
            let width = i32::from(list.table.width);
            // A gather is bound by its loads, so it takes two entries at once where the list has a second.
            let loaded = if width < 8 && self.may_read_pairs {
                let first = entry - entry % (2 * width);
                self.machine.load_integer(
                    INDICES[1],
                    Rm::at(current_row as Register, first),
                    2 * width as u64,
                );
                self.machine.load_integer(INDICES[0], Rm::Register(INDICES[1]), width as u64);
                self.machine.compute(
                    INDICES[1].into(),
                    Arithmetic::ShiftRight,
                    Operand::Constant(8 * i64::from(width)),
                );
                self.entries = [Some(first), Some(first + width)];
                &INDICES[..]
            } else {
                self.machine.load_integer(
                    INDICES[side],
                    Rm::at(current_row as Register, entry),
                    width as u64,
                );
                self.entries[side] = Some(entry);
                &INDICES[side..=side]
            };
            for &index in loaded.iter().filter(|_| column.scale >> shift != 1) {
                self.machine.multiply(index, index, column.scale >> shift);
            }
        }
        let holder = usize::from(self.entries[0] != Some(entry));
        Rm::Memory { base, index: Some((INDICES[holder], 1 << shift)), offset }
    }

    /// The one access that takes a window in all lanes, or else that for the first lane, and how many are left.
    fn first_access(&self, side: usize, window: Window) -> (u64, std::ops::Range<u64>) {
        let joined = if self.lanes.are_adjacent(side, window) { self.lanes.count } else { 1 };
        (window.width * joined, joined..self.lanes.count)
    }

    /// Loads a window of every lane into a new register, whose other bytes are zero.
    fn load(&mut self, side: usize, window: Window) -> Register {
        let (register, address) = (self.temporary(), self.address(side, window.place));
        let (width, later_lanes) = self.first_access(side, window);
        let narrow = |opcode, rm| Instruction::new(opcode, LANE, register, rm).touching(width);
        let load = match (window.mask, width) {
            (Some(mask), _) => {
                Instruction::new(LOAD_BYTES, width, register, address).masked(self.mask(mask), true)
            }
            (None, 1 | 2) => {
                self.machine.load_integer(RAX, address, width);
                narrow(LOAD_4, Rm::Register(RAX))
            }
            (None, 4) => narrow(LOAD_4, address),
            (None, 8) => narrow(LOAD_8, address),
            _ => Instruction::new(LOAD, width, register, address),
        };
        self.emit(load);
        for lane in later_lanes {
            let address = self.address(side, window.place + lane as i64 * self.lanes.distance[side]);
            let insert = Instruction::new(INSERT_LANE, LANE * self.lanes.count, register, address);
            self.emit(insert.source(register).touching(LANE).immediate(lane as u8));
        }
        register
    }

    /// Converts or reduces a vector, and stores it. `is_clean` says that what `to` leaves out of it is zero.
    fn put(&mut self, mut register: Register, to: Window, element: Element, is_clean: bool) {
        let width = to.width.max(LANE) * self.lanes.count;
        match (element, self.machine.operation) {
            (Element::Swapped(size), _) => {
                register = self.pick_bytes(register, width, |byte| byte ^ (size - 1))
            }
            (Element::Number(number), Operation::Accumulate(reduction)) => {
                // Arithmetic on the bytes of a gap could raise a floating-point exception.
                if let Some(mask) = to.mask.filter(|_| !is_clean) {
                    let (clean, mask) = (self.temporary(), self.mask(mask));
                    self.emit(
                        Instruction::new(LOAD_BYTES, width, clean, Rm::Register(register)).masked(mask, true),
                    );
                    register = clean;
                }
                let old = self.load(TO, to);
                register = self.combine(reducing(reduction, number), width, register, Rm::Register(old));
            }
            _ => {}
        }
        let ((width, later_lanes), address) = (self.first_access(TO, to), self.address(TO, to.place));
        let narrow =
            || Instruction::new(STORE_FIRST[width.ilog2() as usize], LANE, register, address).touching(width);
        let store = match (to.mask, width) {
            (Some(mask), _) => {
                Instruction::new(STORE_BYTES, width, register, address).masked(self.mask(mask), false)
            }
            (None, 1 | 2) => narrow().immediate(0),
            (None, 4 | 8) => narrow(),
            _ => Instruction::new(if self.streams { STREAM } else { STORE }, width, register, address),
        };
        self.emit(store);
        for lane in later_lanes {
            let address = self.address(TO, to.place + lane as i64 * self.lanes.distance[TO]);
            let extract = Instruction::new(EXTRACT_LANE, LANE * self.lanes.count, register, address);
            self.emit(extract.touching(LANE).immediate(lane as u8));
        }
    }

    /// In each lane, takes byte `index(i)` for byte `i`. An index with its top bit set gives zero.
    fn pick_bytes(&mut self, source: Register, width: u64, index: impl Fn(u8) -> u8) -> Register {
        let indices = std::array::from_fn(|byte| index(byte as u8 % 16));
        let indices = self.machine.constants.vector(indices, width, self.machine.is_in_loop);
        self.combine(SHUFFLE_BYTES, width, source, indices)
    }

    fn shuffle_lanes(&mut self, [first, second]: [Register; 2], pattern: &Pattern) -> Register {
        let width = LANE * self.lanes.count;
        let from = |source: u8| {
            move |byte: u8| {
                pattern.source_of(byte).filter(|index| index / 16 == source).map_or(0x80, |index| index % 16)
            }
        };
        if !pattern.has_two_sources() {
            return self.pick_bytes(first, width, from(0));
        }
        match pattern.form() {
            Some(Form::Zip { size, is_high }) => {
                let opcode = if is_high { ZIP_HIGH } else { ZIP_LOW }[size.ilog2() as usize];
                self.combine(opcode, width, first, Rm::Register(second))
            }
            Some(Form::Words(words)) => {
                let (result, words) =
                    (self.temporary(), words.iter().rev().fold(0, |bits, word| bits << 2 | word));
                self.emit(
                    Instruction::new(SHUFFLE_WORDS, width, result, Rm::Register(second))
                        .source(first)
                        .immediate(words),
                );
                result
            }
            None => {
                let (first, second) =
                    (self.pick_bytes(first, width, from(0)), self.pick_bytes(second, width, from(1)));
                self.combine(OR, width, first, Rm::Register(second))
            }
        }
    }

    /// A shuffle across lanes. It may overwrite the first source if this `is_last_use` of it.
    fn permute(
        &mut self,
        [first, second]: [Register; 2],
        is_last_use: bool,
        pattern: &Pattern,
        width: u64,
    ) -> Register {
        // Where there are byte permutes, they are no slower than those of pairs of bytes.
        let sizes = [4, if self.machine.cpu.has_byte_permutes { 1 } else { 2 }];
        let (size, indices) = sizes
            .into_iter()
            .find_map(|size| Some((size, pattern.in_elements_of(size)?)))
            .expect("checked by `permute::write`");
        let (size, indices) =
            (size.ilog2() as usize, self.machine.constants.vector(indices, width, self.machine.is_in_loop));
        let has_two_sources = pattern.has_two_sources();
        match indices {
            Rm::Register(indices) if !has_two_sources => {
                self.combine(PERMUTE[size], width, indices, Rm::Register(first))
            }
            Rm::Register(indices) if is_last_use => {
                self.emit(
                    Instruction::new(PERMUTE_OVER_SOURCE[size], width, first, Rm::Register(second))
                        .source(indices),
                );
                first
            }
            _ => {
                let result = self.temporary();
                self.emit(Instruction::new(LOAD, width, result, indices));
                self.emit(match has_two_sources {
                    true => Instruction::new(PERMUTE_OVER_INDICES[size], width, result, Rm::Register(second))
                        .source(first),
                    false => {
                        Instruction::new(PERMUTE[size], width, result, Rm::Register(first)).source(result)
                    }
                });
                result
            }
        }
    }
}
