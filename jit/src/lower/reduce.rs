//! One step of a reduction, on a scalar or on a vector of them.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Type, Value, types};

use super::{Emitter, Place};
use crate::description::{Element, Number};
use crate::operation::Reduction;

/// The type of the number or, if it is complex, of each part. 128-bit integers are left to a kernel.
pub(super) fn scalar_type(number: Number) -> Option<Type> {
    match number {
        Number::Signed(size @ ..=8) | Number::Unsigned(size @ ..=8) => Type::int_with_byte_size(size.into()),
        Number::Float(4) | Number::Complex(4) => Some(types::F32),
        Number::Float(8) | Number::Complex(8) => Some(types::F64),
        _ => None,
    }
}

pub(super) fn has_vector_form(number: Number, reduction: Reduction) -> bool {
    match (number, reduction) {
        // x86 multiplies no bytes, and 64-bit lanes more slowly than scalars.
        (Number::Complex(_) | Number::Signed(1 | 8) | Number::Unsigned(1 | 8), Reduction::Product) => false,
        _ => scalar_type(number).is_some(),
    }
}

/// Reduces `width` bytes of user memory with their packed counterpart.
pub(super) fn emit(emitter: &mut Emitter, at: Place, reduction: Reduction, element: Element, width: u64) {
    let number = match element {
        Element::Number(number) => number,
        Element::Located { value, index } => return locate(emitter, at, reduction, value, index),
        _ => unreachable!("checked by `Program::supports`"),
    };
    let lane = type_of(number);
    if let (Number::Complex(_), Reduction::Product) = (number, reduction) {
        return multiply_complex(emitter, at, lane);
    }
    if width > u64::from(lane.bytes()) {
        let kind = lane.by(16 / lane.bytes()).expect("a vector type");
        let [old, new] = [at.user, at.packed].map(|from| emitter.load_lanes(kind, width, from));
        let result = combine(emitter, reduction, number, old, new);
        return emitter.store_lanes(result, width, at.user);
    }
    let [old, new] = [at.user, at.packed].map(|from| emitter.load(lane, from));
    let result = combine(emitter, reduction, number, old, new);
    emitter.store(result, at.user);
}

fn type_of(number: Number) -> Type {
    scalar_type(number).expect("other numbers go to a kernel")
}

fn combine(emitter: &mut Emitter, reduction: Reduction, number: Number, old: Value, new: Value) -> Value {
    let is_float = matches!(number, Number::Float(_) | Number::Complex(_));
    let (old, new) = match reduction {
        Reduction::LogicalAnd | Reduction::LogicalOr | Reduction::LogicalXor => {
            (truth(emitter, old), truth(emitter, new))
        }
        _ => (old, new),
    };
    let instruction = emitter.builder.ins();
    match (reduction, number) {
        (Reduction::Sum, _) if is_float => instruction.fadd(old, new),
        (Reduction::Product, _) if is_float => instruction.fmul(old, new),
        (Reduction::Sum, _) => instruction.iadd(old, new),
        (Reduction::Product, _) => instruction.imul(old, new),
        (Reduction::Min, Number::Signed(_)) => instruction.smin(old, new),
        (Reduction::Max, Number::Signed(_)) => instruction.smax(old, new),
        (Reduction::Min, Number::Unsigned(_)) => instruction.umin(old, new),
        (Reduction::Max, Number::Unsigned(_)) => instruction.umax(old, new),
        // Not `fmin` and `fmax`, which would let a packed NaN through.
        (Reduction::Min | Reduction::Max, _) => {
            let (lesser, greater) = if reduction == Reduction::Min { (new, old) } else { (old, new) };
            let wins = is_less(emitter, number, lesser, greater);
            choose(emitter, wins, new, old)
        }
        (Reduction::LogicalAnd | Reduction::BitwiseAnd, _) => instruction.band(old, new),
        (Reduction::LogicalOr | Reduction::BitwiseOr, _) => instruction.bor(old, new),
        (Reduction::LogicalXor | Reduction::BitwiseXor, _) => instruction.bxor(old, new),
        (Reduction::MinLoc | Reduction::MaxLoc | Reduction::Replace, _) => {
            unreachable!("checked by `Program::supports`")
        }
    }
}

/// 1 in each lane that is not 0.
fn truth(emitter: &mut Emitter, value: Value) -> Value {
    let kind = emitter.builder.func.dfg.value_type(value);
    let mut zero = emitter.builder.ins().iconst(kind.lane_type(), 0);
    let all_ones = if kind.is_vector() {
        zero = emitter.builder.ins().splat(kind, zero);
        emitter.builder.ins().icmp(IntCC::NotEqual, value, zero)
    } else {
        emitter.builder.ins().bmask(kind, value)
    };
    emitter.builder.ins().isub(zero, all_ones)
}

fn is_less(emitter: &mut Emitter, number: Number, a: Value, b: Value) -> Value {
    match number {
        Number::Float(_) => emitter.builder.ins().fcmp(FloatCC::LessThan, a, b),
        _ => emitter.builder.ins().icmp(IntCC::SignedLessThan, a, b),
    }
}

fn choose(emitter: &mut Emitter, condition: Value, then: Value, otherwise: Value) -> Value {
    let kind = emitter.builder.func.dfg.value_type(then);
    if !kind.is_vector() {
        return emitter.builder.ins().select(condition, then, otherwise);
    }
    let mask = emitter.reinterpret(kind, condition);
    emitter.builder.ins().bitselect(mask, then, otherwise)
}

fn multiply_complex(emitter: &mut Emitter, at: Place, part: Type) {
    let imaginary = i64::from(part.bytes());
    let [a, b, c, d] = [at.user, at.user.plus(imaginary), at.packed, at.packed.plus(imaginary)]
        .map(|from| emitter.load(part, from));
    let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| emitter.builder.ins().fmul(x, y));
    let product = (emitter.builder.ins().fsub(ac, bd), emitter.builder.ins().fadd(ad, bc));
    emitter.store(product.0, at.user);
    emitter.store(product.1, at.user.plus(imaginary));
}

fn locate(emitter: &mut Emitter, at: Place, reduction: Reduction, value: Number, index: Number) {
    let index_at = emitter.shifted(at, value.offset_of(index) as i64, value.size());
    let [old, new] = [at.user, at.packed].map(|from| emitter.load(type_of(value), from));
    let [old_index, new_index] =
        [index_at.user, index_at.packed].map(|from| emitter.load(type_of(index), from));
    let (lesser, greater) = if reduction == Reduction::MinLoc { (new, old) } else { (old, new) };
    let wins = is_less(emitter, value, lesser, greater);
    let ties = match value {
        Number::Float(_) => emitter.builder.ins().fcmp(FloatCC::Equal, old, new),
        _ => emitter.builder.ins().icmp(IntCC::Equal, old, new),
    };
    let comes_first = is_less(emitter, index, new_index, old_index);
    let wins_tie = emitter.builder.ins().band(ties, comes_first);
    let takes_index = emitter.builder.ins().bor(wins, wins_tie);
    let (value, index) =
        (choose(emitter, wins, new, old), choose(emitter, takes_index, new_index, old_index));
    emitter.store(value, at.user);
    emitter.store(index, index_at.user);
}
