//! The IR for each op of a block.

use cranelift_codegen::ir::types::{F32, F64, I8, I8X16, I16, I32};
use cranelift_codegen::ir::{ConstantData, Endianness, InstBuilder, MemFlagsData, Type, Value};

use super::{Clif, MEMORY, reduce};
use crate::description::Element;
use crate::lower::Bases;
use crate::operation::Operation;
use crate::plan::{Block, FROM, LANE, Op, TO, split_place};

/// A register, and an offset that a load or store adds to it.
#[derive(Clone, Copy)]
pub(super) struct Address(Value, i32);

impl Address {
    pub fn plus(self, bytes: u64) -> Self {
        Self(self.0, self.1 + bytes as i32)
    }
}

pub(super) fn emit(clif: &mut Clif, block: &Block, bases: Bases) {
    let mut values = vec![None; block.values];
    let mut listed = [None; 2];
    let mut address = |clif: &mut Clif, side: usize, place: i64| {
        let ((row, offset), base) = (split_place(place), clif.get(bases.sides[side]));
        let Some((row, (list, current_row))) = row.zip(bases.list) else { return Address(base, offset) };
        if listed[side].is_none_or(|(known, _)| known != row) {
            let column = list.columns[side].expect("only a side that is listed has such places");
            let entry = row as i32 * i32::from(list.row_bytes) + i32::from(column.index * list.table.width);
            let entry = clif.load_entry(current_row, entry, list.table.width);
            let distance = clif.scaled(entry, column.scale);
            listed[side] = Some((row, clif.builder.ins().iadd(base, distance)));
        }
        Address(listed[side].map_or(base, |(_, start)| start), offset)
    };
    for op in &block.ops {
        let get = |value: usize| values[value].expect("a value is loaded before it is used");
        match *op {
            Op::Move { to, from, element } => {
                let sides = [address(clif, TO, to.place), address(clif, FROM, from.place)];
                clif.make_move(sides, to.width, element);
            }
            Op::Load { value, from } => {
                let address = address(clif, FROM, from.place);
                values[value] = Some(clif.load_vector(address, from.width));
            }
            Op::Insert { value, index, from } => {
                let address = address(clif, FROM, from.place);
                let (element, vector) =
                    (clif.load(lane_type(from.width), address), clif.in_lanes(get(value), from.width));
                let vector = clif.builder.ins().insertlane(vector, element, index);
                values[value] = Some(clif.in_lanes(vector, 1));
            }
            Op::Shuffle { value, sources, ref pattern } => {
                values[value] = Some(clif.shuffle(sources.map(get), pattern.completed()))
            }
            Op::Store { to, value, element } => {
                let address = address(clif, TO, to.place);
                clif.put(get(value), address, to.width, element);
            }
        }
    }
}

fn integer_type(bytes: u64) -> Type {
    Type::int_with_byte_size(bytes as u16).expect("a power of two")
}

/// Floats where there are any of that size, because x86 loads those straight into a lane.
fn lane_type(bytes: u64) -> Type {
    [I8, I16, F32, F64][bytes.ilog2() as usize]
}

impl Clif<'_> {
    pub(super) fn load(&mut self, kind: Type, Address(base, offset): Address) -> Value {
        self.builder.ins().load(kind, MEMORY, base, offset)
    }

    pub(super) fn store(&mut self, value: Value, Address(base, offset): Address) {
        self.builder.ins().store(MEMORY, value, base, offset);
    }

    pub(super) fn reinterpret(&mut self, kind: Type, value: Value) -> Value {
        match self.builder.func.dfg.value_type(value) == kind {
            true => value,
            false => self.builder.ins().bitcast(
                kind,
                MemFlagsData::new().with_endianness(Endianness::Little),
                value,
            ),
        }
    }

    fn in_lanes(&mut self, vector: Value, bytes: u64) -> Value {
        self.reinterpret(lane_type(bytes).by((LANE / bytes) as u32).expect("a vector type"), vector)
    }

    fn make_move(&mut self, [to, from]: [Address; 2], width: u64, element: Element) {
        let is_scalar = width <= 8 && (element == Element::Byte || width == element.size());
        let value = match (element, self.operation) {
            (_, Operation::Accumulate(reduction)) if reduce::takes_one(element, reduction, width) => {
                return reduce::one(self, [to, from], reduction, element);
            }
            (Element::Narrowed { signed, .. }, _) => {
                let narrow = self.load(integer_type(width / 2), from);
                let (narrow, wide) = (self.builder.ins().bswap(narrow), integer_type(width));
                if signed {
                    self.builder.ins().sextend(wide, narrow)
                } else {
                    self.builder.ins().uextend(wide, narrow)
                }
            }
            (Element::Byte, _) if is_scalar => self.load(integer_type(width), from),
            (Element::Swapped(_), _) if is_scalar => {
                let value = self.load(integer_type(width), from);
                self.builder.ins().bswap(value)
            }
            _ => {
                let vector = self.load_vector(from, width);
                return self.put(vector, to, width, element);
            }
        };
        self.store(value, to);
    }

    /// Loads the first `width` bytes of a vector. The others are zero.
    fn load_vector(&mut self, from: Address, width: u64) -> Value {
        if width == LANE {
            return self.load(I8X16, from);
        }
        let mut first = self.load(lane_type(width), from);
        if width < 4 {
            first = self.builder.ins().uextend(I32, first);
        }
        let kind = self.builder.func.dfg.value_type(first);
        let vector = self
            .builder
            .ins()
            .scalar_to_vector(kind.by(LANE as u32 / kind.bytes()).expect("a vector type"), first);
        self.in_lanes(vector, 1)
    }

    /// Converts or reduces a vector, and stores its first `width` bytes.
    fn put(&mut self, mut vector: Value, to: Address, width: u64, element: Element) {
        match (element, self.operation) {
            (Element::Swapped(size), _) => {
                vector = self.shuffle([vector; 2], std::array::from_fn(|byte| byte as u8 ^ (size - 1)))
            }
            (Element::Number(number), Operation::Accumulate(reduction)) => {
                let old = self.load_vector(to, width);
                vector = reduce::vectors(self, reduction, number, old, vector);
            }
            _ => {}
        }
        if width < LANE {
            let lanes = self.in_lanes(vector, width);
            vector = self.builder.ins().extractlane(lanes, 0);
        }
        self.store(vector, to);
    }

    fn shuffle(&mut self, [first, second]: [Value; 2], indices: [u8; 16]) -> Value {
        let indices = self.builder.func.dfg.immediates.push(ConstantData::from(&indices[..]));
        self.builder.ins().shuffle(first, second, indices)
    }
}
