//! Emits Cranelift IR.

mod blocks;
mod reduce;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{
    self, AbiParam, ExternalName, GlobalValueData, InstBuilder, MemFlagsData, Signature, UserExternalName,
    Value,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::{Arithmetic, Bases, Condition, Label, Machine, Operand, Variable, steps};
use crate::operation::Operation;
use crate::plan::{Block, Callee, Function, Sides, Symbol};

/// User memory may be unaligned, so it is never `trusted`.
const MEMORY: MemFlagsData = MemFlagsData::new().with_notrap();

/// A constant that is filled in after compiling, so that the IR does not depend on it. Patch number `i` is the
/// external name `u1:i`.
#[derive(Clone, Copy)]
pub(crate) enum Patch {
    /// The address of a function of the same plan.
    Function(usize),
    Symbol(Symbol),
    Number(i64),
}

/// Fills the empty `ir` with `function`, and returns its patches. The blocks of a leaf, which IR cannot express,
/// become calls, so that a dump can still show its loops.
pub(crate) fn emit(
    function: &Function,
    ir: &mut ir::Function,
    context: &mut FunctionBuilderContext,
    isa: &dyn TargetIsa,
) -> Vec<Patch> {
    ir.signature = Signature { returns: vec![AbiParam::new(I32)], ..signature(isa.default_call_conv(), 4) };
    let mut builder = FunctionBuilder::new(ir, context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    for argument in builder.block_params(entry).to_vec() {
        let variable = builder.declare_var(I64);
        builder.def_var(variable, argument);
    }
    let mut machine =
        Clif { builder, operation: function.operation, is_leaf: function.is_leaf, patches: Vec::new() };
    steps::lower(&mut machine, &function.step);
    let success = machine.builder.ins().iconst(I32, 0);
    machine.builder.ins().return_(&[success]);
    machine.builder.seal_all_blocks();
    machine.builder.finalize(isa.frontend_config());
    machine.patches
}

fn signature(call_conv: CallConv, arguments: usize) -> Signature {
    Signature { params: vec![AbiParam::new(I64); arguments], returns: Vec::new(), call_conv }
}

struct Clif<'a> {
    builder: FunctionBuilder<'a>,
    operation: Operation,
    is_leaf: bool,
    patches: Vec<Patch>,
}

impl Clif<'_> {
    fn get(&mut self, variable: Variable) -> Value {
        self.builder.use_var(cranelift_frontend::Variable::from_u32(variable as u32))
    }

    fn define(&mut self, variable: Variable, value: Value) {
        self.builder.def_var(cranelift_frontend::Variable::from_u32(variable as u32), value);
    }

    fn value(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Constant(constant) => self.builder.ins().iconst(I64, constant),
            Operand::Variable(variable) => self.get(variable),
            Operand::Address(symbol) => self.patched(Patch::Symbol(symbol)),
        }
    }

    fn patched(&mut self, patch: Patch) -> Value {
        let name = self
            .builder
            .func
            .declare_imported_user_function(UserExternalName::new(1, self.patches.len() as u32));
        self.patches.push(patch);
        let symbol = GlobalValueData::Symbol {
            name: ExternalName::user(name),
            offset: 0.into(),
            colocated: false,
            tls: false,
        };
        let symbol = self.builder.create_global_value(symbol);
        self.builder.ins().symbol_value(I64, symbol)
    }

    fn scaled(&mut self, value: Value, scale: i64) -> Value {
        match scale {
            1 => value,
            _ if (scale as u64).is_power_of_two() => {
                self.builder.ins().ishl_imm_u(value, i64::from(scale.trailing_zeros()))
            }
            _ => self.builder.ins().imul_imm_s(value, scale),
        }
    }

    fn load_entry(&mut self, address: Variable, offset: i32, width: u8) -> Value {
        let address = self.get(address);
        match width {
            2 => self.builder.ins().uload16(I64, MEMORY, address, offset),
            4 => self.builder.ins().uload32(MEMORY, address, offset),
            _ => self.builder.ins().load(I64, MEMORY, address, offset),
        }
    }

    fn call_patched(&mut self, callee: Patch, arguments: &[Value]) {
        let signature =
            self.builder.import_signature(signature(self.builder.func.signature.call_conv, arguments.len()));
        let callee = self.patched(callee);
        self.builder.ins().call_indirect(signature, callee, arguments);
    }
}

impl Machine for Clif<'_> {
    fn arguments(&self) -> [Variable; 4] {
        [0, 1, 2, 3]
    }

    fn variable(&mut self, value: Operand) -> Variable {
        let variable = self.scratch();
        self.set(variable, value);
        variable
    }

    fn release(&mut self, _: Variable) {}

    fn scratch(&mut self) -> Variable {
        self.builder.declare_var(I64).as_u32() as Variable
    }

    fn set(&mut self, variable: Variable, value: Operand) {
        let value = self.value(value);
        self.define(variable, value);
    }

    fn compute(&mut self, variable: Variable, arithmetic: Arithmetic, operand: Operand) {
        let (left, right) = (self.get(variable), self.value(operand));
        let result = match arithmetic {
            Arithmetic::Add => self.builder.ins().iadd(left, right),
            Arithmetic::Subtract => self.builder.ins().isub(left, right),
            Arithmetic::Multiply => self.builder.ins().imul(left, right),
            Arithmetic::And => self.builder.ins().band(left, right),
            Arithmetic::ShiftRight => self.builder.ins().ushr(left, right),
        };
        self.define(variable, result);
    }

    fn add_product(&mut self, variable: Variable, factor: Variable, scale: i64) {
        let (sum, factor) = (self.get(variable), self.get(factor));
        let product = self.scaled(factor, scale);
        let sum = self.builder.ins().iadd(sum, product);
        self.define(variable, sum);
    }

    fn read(&mut self, variable: Variable, address: Variable, offset: i32, width: u8) {
        let entry = self.load_entry(address, offset, width);
        self.define(variable, entry);
    }

    fn label(&mut self) -> Label {
        self.builder.create_block().as_u32() as Label
    }

    fn place(&mut self, label: Label, _: bool) {
        let block = ir::Block::from_u32(label as u32);
        self.builder.ins().jump(block, &[]);
        self.builder.switch_to_block(block);
    }

    fn jump(&mut self, label: Label) {
        self.builder.ins().jump(ir::Block::from_u32(label as u32), &[]);
        let unreachable = self.builder.create_block();
        self.builder.switch_to_block(unreachable);
    }

    fn branch(&mut self, variable: Variable, condition: Condition, operand: Operand, label: Label) {
        let (mut left, mut right) = (self.get(variable), self.value(operand));
        if let Condition::SharesNoBit | Condition::SharesABit = condition {
            (left, right) = (self.builder.ins().band(left, right), self.value(Operand::Constant(0)));
        }
        let code = match condition {
            Condition::Below => IntCC::UnsignedLessThan,
            Condition::AtLeast => IntCC::UnsignedGreaterThanOrEqual,
            Condition::Equal | Condition::SharesNoBit => IntCC::Equal,
            Condition::NotEqual | Condition::SharesABit => IntCC::NotEqual,
        };
        let (holds, next) = (self.builder.ins().icmp(code, left, right), self.builder.create_block());
        self.builder.ins().brif(holds, ir::Block::from_u32(label as u32), &[], next, &[]);
        self.builder.switch_to_block(next);
    }

    fn block(&mut self, block: &Block, bases: Bases, _: &Sides<Vec<i64>>, _: bool) {
        if !self.is_leaf {
            return blocks::emit(self, block, bases);
        }
        let sides = bases.sides.map(|side| self.get(side));
        self.call_patched(
            Patch::Symbol(Symbol { name: "a block that the leaf has inline", address: 0 }),
            &sides,
        );
    }

    fn call(&mut self, callee: Callee, arguments: [Operand; 4]) {
        let argument = |operand| match operand {
            Operand::Constant(number @ 1..) => self.patched(Patch::Number(number)),
            _ => self.value(operand),
        };
        let mut arguments = arguments.map(argument).to_vec();
        match callee {
            Callee::Function(number) => self.call_patched(Patch::Function(number), &arguments),
            Callee::Kernel(kernel, table) => {
                arguments.extend(table.map(|table| self.patched(Patch::Symbol(table))));
                self.call_patched(Patch::Symbol(kernel), &arguments);
            }
        }
    }
}
