//! One step of a reduction, on a scalar or on a vector of them.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{InstBuilder, Type, Value, types};

use super::Clif;
use super::blocks::Address;
use crate::description::{Element, Number};
use crate::operation::Reduction;

/// The type of the number or, if it is complex, of each part.
fn type_of(number: Number) -> Type {
    match number {
        Number::Signed(size) | Number::Unsigned(size) => {
            Type::int_with_byte_size(size.into()).expect("a power of two")
        }
        Number::Float(4) | Number::Complex(4) => types::F32,
        Number::Float(_) | Number::Complex(_) => types::F64,
    }
}

/// Whether a move of `width` bytes is for [`one`], and not for [`vectors`].
pub(super) fn takes_one(element: Element, reduction: Reduction, width: u64) -> bool {
    match element {
        Element::Number(Number::Complex(_)) => reduction == Reduction::Product,
        _ => width == element.size(),
    }
}

/// Reduces one element of the destination with one of the source.
pub(super) fn one(clif: &mut Clif, [to, from]: [Address; 2], reduction: Reduction, element: Element) {
    match element {
        Element::Located { value, index } => locate(clif, [to, from], reduction, value, index),
        Element::Number(number @ Number::Complex(_)) => multiply_complex(clif, [to, from], type_of(number)),
        Element::Number(number) => {
            let [old, new] = [to, from].map(|address| clif.load(type_of(number), address));
            let result = combine(clif, reduction, number, old, new);
            clif.store(result, to);
        }
        _ => unreachable!("checked by `Program::supports`"),
    }
}

/// Reduces two vectors of bytes that hold numbers.
pub(super) fn vectors(
    clif: &mut Clif,
    reduction: Reduction,
    number: Number,
    old: Value,
    new: Value,
) -> Value {
    let kind = type_of(number).by(16 / type_of(number).bytes()).expect("a vector type");
    let [old, new] = [old, new].map(|bytes| clif.reinterpret(kind, bytes));
    combine(clif, reduction, number, old, new)
}

fn combine(clif: &mut Clif, reduction: Reduction, number: Number, old: Value, new: Value) -> Value {
    let is_float = matches!(number, Number::Float(_) | Number::Complex(_));
    let (old, new) = match reduction {
        Reduction::LogicalAnd | Reduction::LogicalOr | Reduction::LogicalXor => {
            (truth(clif, old), truth(clif, new))
        }
        _ => (old, new),
    };
    let instruction = clif.builder.ins();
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
            let wins = is_less(clif, number, lesser, greater);
            choose(clif, wins, new, old)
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
fn truth(clif: &mut Clif, value: Value) -> Value {
    let kind = clif.builder.func.dfg.value_type(value);
    let mut zero = clif.builder.ins().iconst(kind.lane_type(), 0);
    let all_ones = if kind.is_vector() {
        zero = clif.builder.ins().splat(kind, zero);
        clif.builder.ins().icmp(IntCC::NotEqual, value, zero)
    } else {
        clif.builder.ins().bmask(kind, value)
    };
    clif.builder.ins().isub(zero, all_ones)
}

fn is_less(clif: &mut Clif, number: Number, a: Value, b: Value) -> Value {
    match number {
        Number::Float(_) => clif.builder.ins().fcmp(FloatCC::LessThan, a, b),
        _ => clif.builder.ins().icmp(IntCC::SignedLessThan, a, b),
    }
}

fn choose(clif: &mut Clif, condition: Value, then: Value, otherwise: Value) -> Value {
    let kind = clif.builder.func.dfg.value_type(then);
    if !kind.is_vector() {
        return clif.builder.ins().select(condition, then, otherwise);
    }
    let mask = clif.reinterpret(kind, condition);
    clif.builder.ins().bitselect(mask, then, otherwise)
}

fn multiply_complex(clif: &mut Clif, [to, from]: [Address; 2], part: Type) {
    let imaginary = u64::from(part.bytes());
    let [a, b, c, d] =
        [to, to.plus(imaginary), from, from.plus(imaginary)].map(|address| clif.load(part, address));
    let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| clif.builder.ins().fmul(x, y));
    let product = (clif.builder.ins().fsub(ac, bd), clif.builder.ins().fadd(ad, bc));
    clif.store(product.0, to);
    clif.store(product.1, to.plus(imaginary));
}

fn locate(clif: &mut Clif, [to, from]: [Address; 2], reduction: Reduction, value: Number, index: Number) {
    let (to_index, from_index) = (to.plus(value.offset_of(index)), from.plus(value.size()));
    let [old, new] = [to, from].map(|address| clif.load(type_of(value), address));
    let [old_index, new_index] = [to_index, from_index].map(|address| clif.load(type_of(index), address));
    let (lesser, greater) = if reduction == Reduction::MinLoc { (new, old) } else { (old, new) };
    let wins = is_less(clif, value, lesser, greater);
    let ties = match value {
        Number::Float(_) => clif.builder.ins().fcmp(FloatCC::Equal, old, new),
        _ => clif.builder.ins().icmp(IntCC::Equal, old, new),
    };
    let comes_first = is_less(clif, index, new_index, old_index);
    let wins_tie = clif.builder.ins().band(ties, comes_first);
    let takes_index = clif.builder.ins().bor(wins, wins_tie);
    let (value, index) = (choose(clif, wins, new, old), choose(clif, takes_index, new_index, old_index));
    clif.store(value, to);
    clif.store(index, to_index);
}
