//! Emits Cranelift IR. There is one emitter: the operation and its direction are parameters.

mod calls;
mod control;
mod moves;
mod reduce;

use cranelift_codegen::ir::{Endianness, InstBuilder, MemFlagsData, Type, Value, types};
use cranelift_frontend::FunctionBuilder;

pub(crate) use calls::{PATCH_NAMESPACE, Patch, Symbol, entry_signature};
pub(crate) use control::Unroll;
pub(crate) use moves::Moves;

use crate::operation::Operation;

/// User memory may be unaligned, so it is never `trusted`.
const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// A register plus a constant that has not been added yet, because a load or store adds it for free.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    base: Value,
    offset: i64,
}

impl Address {
    pub fn new(base: Value) -> Self {
        Self { base, offset: 0 }
    }

    pub fn plus(self, bytes: i64) -> Self {
        Self { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// Where a node lies in user memory, and where its first trip is packed.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub user: Address,
    pub packed: Address,
}

#[derive(Clone, Copy)]
pub(crate) enum Count {
    Fixed(u64),
    Runtime(Value),
}

/// The trips of a node that are to be made: at least one.
#[derive(Clone, Copy)]
pub(crate) struct Trips {
    /// Only nodes that list their trips start anywhere but at 0.
    pub first: Count,
    pub count: Count,
}

impl Trips {
    pub fn from_start(count: Count) -> Self {
        Self { first: Count::Fixed(0), count }
    }
}

pub(crate) struct Emitter<'a> {
    pub builder: FunctionBuilder<'a>,
    pub operation: Operation,
    /// The items of the whole message, and about how much cache each takes: a hint for kernels.
    pub message: (Count, u64),
    /// Whether the function has to end by ordering its streaming stores.
    pub needs_fence: bool,
    pub patches: Vec<Patch>,
}

impl Emitter<'_> {
    /// Emits a whole function around `body`, which gets the place and the trips that it was called with.
    pub fn function(&mut self, body: impl FnOnce(&mut Self, Place, Trips)) {
        let entry = self.builder.create_block();
        self.builder.append_block_params_for_function_params(entry);
        self.builder.switch_to_block(entry);
        let &[user, packed, count, first] = self.builder.block_params(entry) else { unreachable!() };
        let place = Place { user: Address::new(user), packed: Address::new(packed) };
        body(self, place, Trips { first: Count::Runtime(first), count: Count::Runtime(count) });
        if self.needs_fence {
            self.builder.ins().fence();
        }
        let success = self.builder.ins().iconst(types::I32, 0);
        self.builder.ins().return_(&[success]);
        self.builder.seal_all_blocks();
    }

    pub fn constant(&mut self, value: i64) -> Value {
        self.builder.ins().iconst(types::I64, value)
    }

    pub fn number(&mut self, count: Count) -> Value {
        match count {
            Count::Fixed(count) => self.constant(count as i64),
            Count::Runtime(value) => value,
        }
    }

    pub fn scaled(&mut self, count: Count, factor: i64) -> Count {
        match count {
            Count::Fixed(count) => Count::Fixed(count.wrapping_mul(factor as u64)),
            Count::Runtime(_) if factor == 1 => count,
            Count::Runtime(value) if (factor as u64).is_power_of_two() => {
                Count::Runtime(self.builder.ins().ishl_imm_u(value, i64::from(factor.trailing_zeros())))
            }
            Count::Runtime(value) => Count::Runtime(self.builder.ins().imul_imm_s(value, factor)),
        }
    }

    pub fn pointer(&mut self, address: Address) -> Value {
        match address.offset {
            0 => address.base,
            offset => self.builder.ins().iadd_imm_s(address.base, offset),
        }
    }

    /// `address + index * scale`.
    pub fn indexed(&mut self, address: Address, index: Count, scale: i64) -> Address {
        match self.scaled(index, scale) {
            Count::Fixed(bytes) => address.plus(bytes as i64),
            Count::Runtime(bytes) => {
                Address { base: self.builder.ins().iadd(address.base, bytes), ..address }
            }
        }
    }

    /// The place that is `user` bytes on in user memory and `packed` bytes on in the packed stream.
    pub fn shifted(&self, at: Place, user: i64, packed: u64) -> Place {
        Place {
            user: at.user.plus(user),
            packed: at.packed.plus(self.operation.packed_side(user, packed as i64)),
        }
    }

    /// The place at `index * scale` in user memory, at the same point of the packed stream.
    pub fn displaced(&mut self, at: Place, index: Value, scale: i64) -> Place {
        let index = Count::Runtime(index);
        let packed =
            if self.operation == Operation::Copy { self.indexed(at.packed, index, scale) } else { at.packed };
        Place { user: self.indexed(at.user, index, scale), packed }
    }

    fn operand(&mut self, address: Address) -> (Value, i32) {
        i32::try_from(address.offset)
            .map_or_else(|_| (self.pointer(address), 0), |offset| (address.base, offset))
    }

    pub fn load(&mut self, kind: Type, address: Address) -> Value {
        let (base, offset) = self.operand(address);
        self.builder.ins().load(kind, MEMORY, base, offset)
    }

    /// Loads an unsigned entry of a table, of 1, 2, 4 or 8 bytes.
    pub fn load_entry(&mut self, bytes: usize, address: Address) -> Value {
        let (base, offset) = self.operand(address);
        let instruction = self.builder.ins();
        match bytes {
            1 => instruction.uload8(types::I64, MEMORY, base, offset),
            2 => instruction.uload16(types::I64, MEMORY, base, offset),
            4 => instruction.uload32(MEMORY, base, offset),
            _ => instruction.load(types::I64, MEMORY, base, offset),
        }
    }

    /// The low and the high half of a number of `2 * bytes` bytes.
    pub fn halves(&mut self, pair: Value, bytes: usize) -> [Value; 2] {
        let half = Type::int_with_byte_size(bytes as u16).expect("a power of two");
        let low = self.builder.ins().ireduce(half, pair);
        [self.builder.ins().uextend(types::I64, low), self.builder.ins().ushr_imm_u(pair, 8 * bytes as i64)]
    }

    fn reinterpret(&mut self, kind: Type, value: Value) -> Value {
        self.builder.ins().bitcast(kind, MemFlagsData::new().with_endianness(Endianness::Little), value)
    }

    pub fn store(&mut self, value: Value, address: Address) {
        let (base, offset) = self.operand(address);
        self.builder.ins().store(MEMORY, value, base, offset);
    }
}
