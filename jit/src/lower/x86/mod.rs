//! Encodes a leaf for x86-64 with AVX2 or AVX-512, as a function in the System V convention.

mod blocks;
mod encode;
mod opcodes;
mod registers;

use encode::{Encoder, Register, Rm};
use registers::Constants;

use super::{Arithmetic, Bases, Condition, Label, Machine, Operand, Variable, steps};
use crate::cpu::Cpu;
use crate::operation::Operation;
use crate::plan::{Block, Callee, Function, Sides};

/// Holds data, and operands that are too large for an instruction.
const RAX: Register = 0;
const RSP: Register = 4;
/// Hold the entries of a list, for the destination and for the source.
const INDICES: Sides<Register> = [10, 11];
const ARGUMENTS: [Register; 4] = [7, 6, 2, 1];
/// What variables may have, best first: the last six have to be saved for the caller.
const GENERAL: [Register; 10] = [8, 9, 1, 2, 3, 5, 12, 13, 14, 15];
const CALLER_KEEPS: &[Register] = GENERAL.split_at(4).1;

/// Position-independent machine code.
pub(crate) struct Leaf {
    pub bytes: Vec<u8>,
    /// Where in `bytes` a call enters, and where the instructions end and their constants begin.
    pub entry: usize,
    pub instructions: usize,
}

pub(crate) fn encode(function: &Function, cpu: Cpu) -> Leaf {
    let mut machine = X86 {
        code: Encoder::default(),
        cpu,
        operation: function.operation,
        taken: ARGUMENTS.iter().fold(0, |bits, register| bits | 1 << register),
        ever_taken: 0,
        labels: Vec::new(),
        jumps: Vec::new(),
        constants: Constants::new(cpu),
        frame_bytes: 0,
        is_in_loop: false,
        has_streamed: false,
    };
    steps::lower(&mut machine, &function.step);
    machine.finish()
}

struct X86 {
    code: Encoder,
    cpu: Cpu,
    operation: Operation,
    /// A bit for each general register that holds a variable, and for each that ever has.
    taken: u16,
    ever_taken: u16,
    labels: Vec<Option<usize>>,
    /// Where each jump forwards has its four bytes.
    jumps: Vec<(usize, Label)>,
    constants: Constants,
    /// The stack that spilled vectors take.
    frame_bytes: i64,
    is_in_loop: bool,
    has_streamed: bool,
}

impl X86 {
    /// Adds the return, and then the entry: only now is it known what that has to save and load.
    fn finish(mut self) -> Leaf {
        let saved: Vec<_> =
            CALLER_KEEPS.iter().copied().filter(|register| self.ever_taken >> register & 1 == 1).collect();
        let frame = Operand::Constant(self.frame_bytes);
        if self.has_streamed {
            self.code.bytes.extend(opcodes::SFENCE);
        }
        // Without this, the caller's SSE instructions would be slow.
        if self.code.has_wide_vectors || self.constants.are_any_held() {
            self.code.bytes.extend(opcodes::VZEROUPPER);
        }
        self.compute(RSP.into(), Arithmetic::Add, frame);
        saved.iter().rev().for_each(|&register| self.code.short(false, opcodes::POP, register));
        self.code.bytes.extend(opcodes::RETURN_ZERO);

        let mut entry = self.code.bytes.len();
        saved.iter().for_each(|&register| self.code.short(false, opcodes::PUSH, register));
        self.compute(RSP.into(), Arithmetic::Subtract, frame);
        self.constants.load_held(&mut self.code);
        if self.code.bytes.len() == entry {
            entry = 0;
        } else {
            self.labels.push(Some(0));
            self.jump(self.labels.len() - 1);
        }
        for (at, label) in self.jumps {
            self.code.point(at, self.labels[label].expect("every label is placed"));
        }
        Leaf { entry, instructions: self.code.bytes.len(), bytes: self.code.finish(self.constants.bytes()) }
    }

    /// A register that holds `operand`.
    fn in_register(&mut self, operand: Operand) -> Register {
        if let Operand::Variable(variable) = operand {
            return variable as Register;
        }
        self.set(RAX.into(), operand);
        RAX
    }

    /// One of the instructions that share their encodings with `add`, by its number among them.
    fn combine(&mut self, number: u8, variable: Variable, operand: Operand) {
        let target = Rm::Register(variable as Register);
        match operand {
            Operand::Constant(small) if let Ok(small) = i8::try_from(small) => {
                self.code.integer(true, &[0x83], number, target);
                self.code.bytes.push(small as u8);
            }
            Operand::Constant(medium) if let Ok(medium) = i32::try_from(medium) => {
                self.code.integer(true, &[0x81], number, target);
                self.code.bytes.extend(medium.to_le_bytes());
            }
            _ => {
                let source = self.in_register(operand);
                self.code.integer(true, &[number << 3 | 1], source, target);
            }
        }
    }

    /// Sets `product` to `factor * scale`.
    fn multiply(&mut self, product: Register, factor: Register, scale: i64) {
        if let 2 | 3 | 5 | 9 = scale {
            // More of the processor's ports can add than multiply.
            let sum = Rm::Memory { base: factor, index: Some((factor, scale as u8 - 1)), offset: 0 };
            self.code.integer(true, opcodes::LOAD_ADDRESS, product, sum);
        } else if let Ok(scale) = i32::try_from(scale) {
            self.code.integer(true, opcodes::MULTIPLY_BY_IMMEDIATE, product, Rm::Register(factor));
            self.code.bytes.extend(scale.to_le_bytes());
        } else {
            self.set(RAX.into(), Operand::Constant(scale));
            self.code.integer(true, opcodes::MULTIPLY, RAX, Rm::Register(factor));
            self.set(product.into(), Operand::Variable(RAX.into()));
        }
    }

    /// Loads 1, 2, 4 or 8 bytes, and clears the rest of the register.
    fn load_integer(&mut self, register: Register, from: Rm, width: u64) {
        self.code.integer(width == 8, opcodes::LOAD_INTEGER[width.ilog2() as usize], register, from);
    }

    /// A jump, with the opcodes of its short and its long form.
    fn go_to(&mut self, label: Label, short: u8, long: &[u8]) {
        let behind = self.labels[label].map(|target| target as i64 - (self.code.bytes.len() + 2) as i64);
        if let Some(Ok(distance)) = behind.map(i8::try_from) {
            return self.code.bytes.extend([short, distance as u8]);
        }
        self.code.bytes.extend(long);
        self.jumps.push((self.code.bytes.len(), label));
        self.code.bytes.extend([0; 4]);
    }
}

impl Machine for X86 {
    fn arguments(&self) -> [Variable; 4] {
        ARGUMENTS.map(Variable::from)
    }

    fn variable(&mut self, value: Operand) -> Variable {
        let is_free = |register: &Register| self.taken >> register & 1 == 0;
        let register = GENERAL.into_iter().find(is_free).expect("the planner limits a leaf's axes");
        self.taken |= 1 << register;
        self.ever_taken |= self.taken;
        self.set(register.into(), value);
        register.into()
    }

    fn release(&mut self, variable: Variable) {
        self.taken &= !(1 << variable);
    }

    fn scratch(&mut self) -> Variable {
        INDICES[0].into()
    }

    fn set(&mut self, variable: Variable, value: Operand) {
        let register = variable as Register;
        let constant = match value {
            Operand::Variable(source) => {
                return self.load_integer(register, Rm::Register(source as Register), 8);
            }
            Operand::Constant(constant) => constant as u64,
            Operand::Address(symbol) => symbol.address as u64,
        };
        let is_wide = constant > u32::MAX.into();
        self.code.short(is_wide, opcodes::LOAD_IMMEDIATE, register);
        self.code.bytes.extend(&constant.to_le_bytes()[..if is_wide { 8 } else { 4 }]);
    }

    fn compute(&mut self, variable: Variable, arithmetic: Arithmetic, operand: Operand) {
        let register = variable as Register;
        match (arithmetic, operand) {
            (Arithmetic::Add | Arithmetic::Subtract | Arithmetic::ShiftRight, Operand::Constant(0)) => {}
            (Arithmetic::Multiply, Operand::Constant(1)) => {}
            (Arithmetic::Add, _) => self.combine(0, variable, operand),
            (Arithmetic::And, _) => self.combine(4, variable, operand),
            (Arithmetic::Subtract, _) => self.combine(5, variable, operand),
            (Arithmetic::Multiply, Operand::Constant(scale)) => self.multiply(register, register, scale),
            (Arithmetic::ShiftRight, Operand::Constant(bits)) => {
                self.code.integer(true, &[0xc1], 5, Rm::Register(register));
                self.code.bytes.push(bits as u8);
            }
            _ => unreachable!("loops multiply and shift only by constants"),
        }
    }

    fn add_product(&mut self, variable: Variable, factor: Variable, scale: i64) {
        self.multiply(RAX, factor as Register, scale);
        self.combine(0, variable, Operand::Variable(RAX.into()));
    }

    fn read(&mut self, variable: Variable, address: Variable, offset: i32, width: u8) {
        self.load_integer(variable as Register, Rm::at(address as Register, offset), width.into());
    }

    fn label(&mut self) -> Label {
        self.labels.push(None);
        self.labels.len() - 1
    }

    fn place(&mut self, label: Label, is_hot: bool) {
        if is_hot {
            self.code.align(32);
            self.is_in_loop = true;
        }
        self.labels[label] = Some(self.code.bytes.len());
    }

    fn jump(&mut self, label: Label) {
        self.go_to(label, 0xeb, &[0xe9]);
    }

    fn branch(&mut self, variable: Variable, condition: Condition, operand: Operand, label: Label) {
        match (condition, operand) {
            (Condition::SharesNoBit | Condition::SharesABit, Operand::Constant(bits)) => {
                self.code.integer(false, &[0xf7], 0, Rm::Register(variable as Register));
                self.code.bytes.extend((bits as u32).to_le_bytes());
            }
            _ => self.combine(7, variable, operand),
        }
        let code = match condition {
            Condition::Below => 2,
            Condition::AtLeast => 3,
            Condition::Equal | Condition::SharesNoBit => 4,
            Condition::NotEqual | Condition::SharesABit => 5,
        };
        self.go_to(label, 0x70 | code, &[0x0f, 0x80 | code]);
    }

    fn block(&mut self, block: &Block, bases: Bases, prefetched: &Sides<Vec<i64>>, streams: bool) {
        self.has_streamed |= streams;
        blocks::encode(self, block, bases, prefetched, streams);
    }

    fn call(&mut self, _: Callee, _: [Operand; 4]) {
        unreachable!("a leaf is one nest around blocks");
    }
}
