//! Which vector and mask register holds what.

use foldhash::HashMap;

use super::RSP;
use super::encode::{Encoder, Instruction, Register, Rm};
use super::opcodes::{LOAD, LOAD_MASK, STORE};
use crate::cpu::Cpu;
use crate::plan::{Block, Op, Value};

/// The mask register for masks that are not held. Register 0 cannot be used as a mask.
const PASSING_MASK: Register = 7;

/// The index vectors and masks of a leaf. The first few that a loop needs are held in registers throughout.
pub(super) struct Constants {
    bytes: Vec<u8>,
    /// Where each vector is in `bytes`.
    vectors: HashMap<[u8; 64], usize>,
    held_vectors: Vec<(usize, Register, u64)>,
    held_masks: Vec<(u64, usize)>,
    /// Held vectors take the registers from here up, and values those below.
    lowest_held: Register,
    lowest_that_may_be_held: Register,
    /// Where the next mask goes, while there is room beside the last.
    next_mask: usize,
}

impl Constants {
    pub fn new(cpu: Cpu) -> Self {
        let (lowest_held, lowest_that_may_be_held) = if cpu.has_masks { (32, 20) } else { (16, 11) };
        let (bytes, vectors, held_vectors, held_masks) = Default::default();
        Self { bytes, vectors, held_vectors, held_masks, lowest_held, lowest_that_may_be_held, next_mask: 0 }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn are_any_held(&self) -> bool {
        !self.held_vectors.is_empty()
    }

    /// A register or the memory that holds the first `width` bytes of `vector`.
    pub fn vector(&mut self, mut vector: [u8; 64], width: u64, is_in_loop: bool) -> Rm {
        vector[width as usize..].fill(0);
        let offset = *self.vectors.entry(vector).or_insert_with(|| {
            self.bytes.extend(vector);
            self.bytes.len() - vector.len()
        });
        if let Some(&(_, register, _)) =
            self.held_vectors.iter().find(|held| (held.0, held.2) == (offset, width))
        {
            return Rm::Register(register);
        }
        if !is_in_loop || self.lowest_held <= self.lowest_that_may_be_held {
            return Rm::Constant(offset);
        }
        self.lowest_held -= 1;
        self.held_vectors.push((offset, self.lowest_held, width));
        Rm::Register(self.lowest_held)
    }

    /// A mask register that holds `mask`, at least until the next is asked for.
    pub fn mask(&mut self, code: &mut Encoder, mask: u64, is_in_loop: bool) -> Register {
        if let Some(held) = self.held_masks.iter().position(|&(held, _)| held == mask) {
            return held as Register + 1;
        }
        if self.next_mask.is_multiple_of(64) {
            self.next_mask = self.bytes.len();
            self.bytes.extend([0; 64]);
        }
        let offset = self.next_mask;
        self.bytes[offset..offset + 8].copy_from_slice(&mask.to_le_bytes());
        self.next_mask += 8;
        if is_in_loop && self.held_masks.len() + 1 < PASSING_MASK.into() {
            self.held_masks.push((mask, offset));
            return self.held_masks.len() as Register;
        }
        code.vector(Instruction::new(LOAD_MASK, 16, PASSING_MASK, Rm::Constant(offset)));
        PASSING_MASK
    }

    pub fn load_held(&self, code: &mut Encoder) {
        for &(offset, register, width) in &self.held_vectors {
            code.vector(Instruction::new(LOAD, width, register, Rm::Constant(offset)));
        }
        for (register, &(_, offset)) in (1..).zip(&self.held_masks) {
            code.vector(Instruction::new(LOAD_MASK, 16, register, Rm::Constant(offset)));
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Whereabouts {
    register: Option<Register>,
    /// Its offset on the stack, once it has been spilled.
    slot: Option<i32>,
    /// The number of the last op that reads it.
    last_use: usize,
}

/// The values of one block. When the registers run out, the value that lives longest goes on the stack.
pub(super) struct Values {
    values: Vec<Whereabouts>,
    holders: [Option<Value>; 32],
    /// A bit for each register that the current op uses.
    in_use: u32,
    width: u64,
    free_slots: Vec<i32>,
    pub frame_bytes: i32,
}

impl Values {
    pub fn new(block: &Block) -> Self {
        let mut values = vec![Whereabouts::default(); block.values];
        for (number, op) in block.ops.iter().enumerate() {
            match *op {
                Op::Shuffle { sources, .. } => {
                    sources.into_iter().for_each(|source| values[source].last_use = number)
                }
                Op::Store { value, .. } => values[value].last_use = number,
                _ => {}
            }
        }
        let width = block.width * block.lanes.count;
        Self { values, holders: [None; 32], in_use: 0, width, free_slots: Vec::new(), frame_bytes: 0 }
    }

    /// A register for the current op alone.
    pub fn temporary(&mut self, code: &mut Encoder, constants: &mut Constants) -> Register {
        let usable = (0..constants.lowest_held).filter(|register| self.in_use >> register & 1 == 0);
        let is_free = |register: &Register| self.holders[usize::from(*register)].is_none();
        let lifetime = |register: &Register| {
            self.holders[usize::from(*register)].map(|value| self.values[value].last_use)
        };
        let register = usable
            .clone()
            .find(is_free)
            .or_else(|| usable.max_by_key(lifetime))
            .expect("an op uses only a few");
        if let Some(value) = self.holders[usize::from(register)].take() {
            self.values[value].register = None;
            if self.values[value].slot.is_none() {
                let slot = self.free_slots.pop().unwrap_or(self.frame_bytes);
                self.frame_bytes = self.frame_bytes.max(slot + self.width as i32);
                self.values[value].slot = Some(slot);
                code.vector(Instruction::new(STORE, self.width, register, Rm::at(RSP, slot)));
            }
        }
        constants.lowest_that_may_be_held = constants.lowest_that_may_be_held.max(register + 1);
        self.in_use |= 1 << register;
        register
    }

    /// The register of a value that the current op reads.
    pub fn read(&mut self, code: &mut Encoder, constants: &mut Constants, value: Value) -> Register {
        let register = self.values[value].register.unwrap_or_else(|| {
            let (register, slot) =
                (self.temporary(code, constants), self.values[value].slot.expect("it was spilled"));
            code.vector(Instruction::new(LOAD, self.width, register, Rm::at(RSP, slot)));
            self.assign(value, register);
            register
        });
        self.in_use |= 1 << register;
        register
    }

    pub fn assign(&mut self, value: Value, register: Register) {
        (self.values[value].register, self.holders[usize::from(register)]) = (Some(register), Some(value));
    }

    /// Forgets `value` if op number `number` is the last to read it, and then says so.
    pub fn retire(&mut self, value: Value, number: usize) -> bool {
        let whereabouts = &mut self.values[value];
        if whereabouts.last_use == number {
            whereabouts
                .register
                .take()
                .into_iter()
                .for_each(|register| self.holders[usize::from(register)] = None);
            self.free_slots.extend(whereabouts.slot.take());
        }
        whereabouts.last_use == number
    }

    pub fn end_op(&mut self) {
        self.in_use = 0;
    }
}
