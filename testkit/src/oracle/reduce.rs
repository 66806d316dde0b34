//! The standard's section "Predefined Reduction Operations".

use std::cmp::Ordering;
use std::ops::{Add, Mul, Sub};

use packjit::{Float, Predefined, Reduction, ReductionClass, Scalar};

use super::{TypeMap, parts, read, signed, write};

/// Whether MPI defines a reduction other than replace on a type, and packjit has its arithmetic.
pub fn is_defined(reduction: Reduction, predefined: Predefined) -> bool {
    use Reduction::*;
    let allowed: &[Reduction] = match predefined.reduction_class() {
        ReductionClass::CInteger => {
            &[Min, Max, Sum, Product, BitwiseAnd, BitwiseOr, BitwiseXor, LogicalAnd, LogicalOr, LogicalXor]
        }
        ReductionClass::FortranInteger | ReductionClass::MultiLanguage => {
            &[Min, Max, Sum, Product, BitwiseAnd, BitwiseOr, BitwiseXor]
        }
        ReductionClass::Floating => &[Min, Max, Sum, Product],
        ReductionClass::Complex => &[Sum, Product],
        ReductionClass::Logical => &[LogicalAnd, LogicalOr, LogicalXor],
        ReductionClass::Byte => &[BitwiseAnd, BitwiseOr, BitwiseXor],
        ReductionClass::Pair => &[MinLoc, MaxLoc],
        ReductionClass::None => &[],
    };
    allowed.contains(&reduction)
        && match predefined.members().map_or(predefined, |[(_, value), _]| value).scalar() {
            Some(Scalar::Real(float) | Scalar::Complex(float)) => matches!(float.size(), 4 | 8),
            _ => true,
        }
}

impl TypeMap {
    /// `memory` after `packed` has been reduced into it, and whether arithmetic gave a NaN on the way.
    pub fn accumulate(&self, reduction: Reduction, mut packed: &[u8], memory: &[u8]) -> (Vec<u8>, bool) {
        let (mut memory, mut made_nan) = (memory.to_vec(), false);
        for (offset, predefined) in self.elements() {
            let new = packed.split_off(..predefined.size()).unwrap();
            let old = &mut memory[offset..];
            match (predefined.members(), predefined.scalar()) {
                (Some(members), _) => locate(reduction, members, old, new),
                (_, scalar) => made_nan |= reduce(reduction, scalar.unwrap(), &mut old[..new.len()], new),
            }
        }
        (memory, made_nan)
    }

    /// Makes every NaN the same one. Which NaN a sum or a product gives is the processor's choice.
    pub fn unify_nans(&self, memory: &mut [u8]) {
        for (bytes, scalar) in self.basic_elements().flat_map(|(offset, basic)| parts(offset, basic)) {
            if compare(scalar, &memory[bytes.clone()], &memory[bytes.clone()]).is_none() {
                memory[bytes].fill(0xff);
            }
        }
    }

    /// Whether two elements of a message of one type share some of their bytes but not all.
    pub fn has_torn_elements(&self) -> bool {
        let mut elements: Vec<_> = self.elements().collect();
        elements.sort_unstable();
        elements.array_windows().any(|[(a, predefined), (b, _)]| a != b && b - a < predefined.extent())
    }
}

fn compare(scalar: Scalar, a: &[u8], b: &[u8]) -> Option<Ordering> {
    let (a, b) = (read(&a[..scalar.size()]), read(&b[..scalar.size()]));
    match scalar {
        Scalar::Signed(_) => signed(a, scalar.size()).partial_cmp(&signed(b, scalar.size())),
        Scalar::Real(Float::Binary32) => f32::from_bits(a as u32).partial_cmp(&f32::from_bits(b as u32)),
        Scalar::Real(_) => f64::from_bits(a as u64).partial_cmp(&f64::from_bits(b as u64)),
        _ => a.partial_cmp(&b),
    }
}

/// Returns whether arithmetic gave a NaN.
fn reduce(reduction: Reduction, scalar: Scalar, old: &mut [u8], new: &[u8]) -> bool {
    let (a, b) = (read(old), read(new));
    let value = match (reduction, scalar) {
        (Reduction::Min, _) if compare(scalar, new, old) == Some(Ordering::Less) => b,
        (Reduction::Max, _) if compare(scalar, new, old) == Some(Ordering::Greater) => b,
        (Reduction::Min | Reduction::Max, _) => a,
        (_, Scalar::Real(Float::Binary32) | Scalar::Complex(Float::Binary32)) => {
            return arithmetic(reduction, old, new, f32::from_le_bytes, f32::to_le_bytes);
        }
        (_, Scalar::Real(_) | Scalar::Complex(_)) => {
            return arithmetic(reduction, old, new, f64::from_le_bytes, f64::to_le_bytes);
        }
        (Reduction::Sum, _) => a.wrapping_add(b),
        (Reduction::Product, _) => a.wrapping_mul(b),
        (Reduction::LogicalAnd, _) => (a != 0 && b != 0).into(),
        (Reduction::LogicalOr, _) => (a != 0 || b != 0).into(),
        (Reduction::LogicalXor, _) => ((a != 0) != (b != 0)).into(),
        (Reduction::BitwiseAnd, _) => a & b,
        (Reduction::BitwiseOr, _) => a | b,
        (Reduction::BitwiseXor, _) => a ^ b,
        _ => unreachable!("{reduction} is not defined on {scalar:?}"),
    };
    write(old, value);
    false
}

fn arithmetic<F, const N: usize>(
    reduction: Reduction,
    old: &mut [u8],
    new: &[u8],
    decode: fn([u8; N]) -> F,
    encode: fn(F) -> [u8; N],
) -> bool
where
    F: Copy + PartialOrd + Add<Output = F> + Sub<Output = F> + Mul<Output = F>,
{
    let part = |bytes: &[u8], i: usize| decode(bytes.as_chunks().0.get(i).copied().unwrap_or([0; N]));
    let ([a, b], [c, d]) = ([0, 1].map(|i| part(old, i)), [0, 1].map(|i| part(new, i)));
    let parts = match reduction {
        Reduction::Sum => [a + c, b + d],
        _ if old.len() == N => [a * c; 2],
        _ => [a * c - b * d, a * d + b * c],
    };
    old.as_chunks_mut().0.iter_mut().zip(parts).for_each(|(bytes, part)| *bytes = encode(part));
    parts.iter().any(|part| part.partial_cmp(part).is_none())
}

fn locate(reduction: Reduction, members: [(usize, Predefined); 2], old: &mut [u8], new: &[u8]) {
    let [(_, value), (index_offset, index)] = members;
    let (new_value, new_index) = new.split_at(value.size());
    let better = if reduction == Reduction::MinLoc { Ordering::Less } else { Ordering::Greater };
    let order = compare(value.scalar().unwrap(), new_value, old);
    let is_earlier =
        compare(index.scalar().unwrap(), new_index, &old[index_offset..]) == Some(Ordering::Less);
    if order == Some(better) {
        old[..value.size()].copy_from_slice(new_value);
    }
    if order == Some(better) || order == Some(Ordering::Equal) && is_earlier {
        old[index_offset..][..index.size()].copy_from_slice(new_index);
    }
}
