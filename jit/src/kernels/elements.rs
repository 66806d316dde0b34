//! Converts or reduces one run of elements. The interpreter uses these for every such run, and
//! generated code for the elements that it has no instructions for.

use super::x87;
use crate::description::{Element, Number};
use crate::operation::{Operation, Reduction};

/// Moves `count` elements.
pub(crate) type RunKernel = unsafe extern "C" fn(destination: *mut u8, source: *const u8, count: usize);

/// What happens to one element.
trait Rule {
    const DESTINATION_SIZE: usize;
    const SOURCE_SIZE: usize;
    unsafe fn apply(destination: *mut u8, source: *const u8);
}

unsafe extern "C" fn each<R: Rule>(destination: *mut u8, source: *const u8, count: usize) {
    for i in 0..count {
        // SAFETY: the caller vouches for `count` elements on both sides.
        unsafe { R::apply(destination.add(i * R::DESTINATION_SIZE), source.add(i * R::SOURCE_SIZE)) }
    }
}

/// A kernel whose body gets unaligned pointers to one element on each side.
macro_rules! rule {
    ($sizes:expr, |$to:ident, $from:ident| $body:expr) => {{
        struct This;
        impl Rule for This {
            const DESTINATION_SIZE: usize = $sizes.0;
            const SOURCE_SIZE: usize = $sizes.1;
            #[inline(always)]
            unsafe fn apply($to: *mut u8, $from: *const u8) {
                // SAFETY: `each` points at one whole element on each side.
                unsafe { $body }
            }
        }
        Some(each::<This> as RunKernel)
    }};
}

macro_rules! convert {
    (|$value:ident: $from:ty| -> $to:ty $body:block) => {
        rule!((size_of::<$to>(), size_of::<$from>()), |to, from| {
            let $value = from.cast::<$from>().read_unaligned();
            to.cast::<$to>().write_unaligned($body)
        })
    };
}

macro_rules! combine {
    ($type:ty, |$old:ident, $new:ident| $body:expr) => {
        rule!((size_of::<$type>(), size_of::<$type>()), |to, from| {
            let ($old, $new) = (to.cast::<$type>().read_unaligned(), from.cast::<$type>().read_unaligned());
            to.cast::<$type>().write_unaligned($body)
        })
    };
}

/// The kernel for a run of `element`, or `None` if `operation` is not defined on it.
pub(crate) fn kernel(operation: Operation, element: Element) -> Option<RunKernel> {
    macro_rules! narrowed {
        ($wide:ty, $narrow:ty) => {
            match operation {
                Operation::Pack => convert!(|value: $wide| -> $narrow { (value as $narrow).to_be() }),
                _ => convert!(|value: $narrow| -> $wide { <$narrow>::from_be(value).into() }),
            }
        };
    }
    match (operation, element) {
        (Operation::Accumulate(reduction), Element::Number(number)) => reduce(reduction, number),
        (Operation::Accumulate(reduction), Element::Located { value, index }) => {
            locate(reduction, value, index)
        }
        (Operation::Accumulate(_), _) => None,
        (_, Element::Byte) => Some(copy),
        (Operation::Copy, _) => None,
        (_, Element::Swapped(2)) => convert!(|value: u16| -> u16 { value.swap_bytes() }),
        (_, Element::Swapped(4)) => convert!(|value: u32| -> u32 { value.swap_bytes() }),
        (_, Element::Swapped(8)) => convert!(|value: u64| -> u64 { value.swap_bytes() }),
        (_, Element::Swapped(16)) => convert!(|value: u128| -> u128 { value.swap_bytes() }),
        (_, Element::Narrowed { signed: true, size: 8 }) => narrowed!(i64, i32),
        (_, Element::Narrowed { signed: false, size: 8 }) => narrowed!(u64, u32),
        (_, Element::Narrowed { signed: true, size: 4 }) => narrowed!(i32, i16),
        (_, Element::Narrowed { signed: false, size: 4 }) => narrowed!(u32, u16),
        (Operation::Pack, Element::Extended) => {
            convert!(|value: u128| -> u128 { x87::widen(value).to_be() })
        }
        (_, Element::Extended) => {
            convert!(|value: u128| -> u128 { x87::narrow(u128::from_be(value)) })
        }
        _ => None,
    }
}

unsafe extern "C" fn copy(destination: *mut u8, source: *const u8, count: usize) {
    // SAFETY: the caller vouches for `count` bytes on both sides.
    unsafe { source.copy_to_nonoverlapping(destination, count) }
}

fn reduce(reduction: Reduction, number: Number) -> Option<RunKernel> {
    macro_rules! ordered {
        ($type:ty, $otherwise:expr) => {
            match reduction {
                Reduction::Min => combine!($type, |old, new| if new < old { new } else { old }),
                Reduction::Max => combine!($type, |old, new| if new > old { new } else { old }),
                _ => $otherwise,
            }
        };
    }
    macro_rules! unsigned {
        ($type:ty) => {
            ordered!(
                $type,
                match reduction {
                    Reduction::Sum => combine!($type, |old, new| old.wrapping_add(new)),
                    Reduction::Product => combine!($type, |old, new| old.wrapping_mul(new)),
                    Reduction::LogicalAnd => combine!($type, |old, new| ((old != 0) & (new != 0)).into()),
                    Reduction::LogicalOr => combine!($type, |old, new| ((old | new) != 0).into()),
                    Reduction::LogicalXor => combine!($type, |old, new| ((old != 0) ^ (new != 0)).into()),
                    Reduction::BitwiseAnd => combine!($type, |old, new| old & new),
                    Reduction::BitwiseOr => combine!($type, |old, new| old | new),
                    Reduction::BitwiseXor => combine!($type, |old, new| old ^ new),
                    _ => None,
                }
            )
        };
    }
    // Only comparisons tell a signed integer from an unsigned one.
    macro_rules! signed {
        ($type:ty) => {
            ordered!($type, reduce(reduction, Number::Unsigned(size_of::<$type>() as u8)))
        };
    }
    macro_rules! float {
        ($type:ty) => {
            ordered!(
                $type,
                match reduction {
                    Reduction::Sum => combine!($type, |old, new| old + new),
                    Reduction::Product => combine!($type, |old, new| old * new),
                    _ => None,
                }
            )
        };
    }
    macro_rules! complex {
        ($part:ty) => {
            match reduction {
                Reduction::Sum => combine!([$part; 2], |a, b| [a[0] + b[0], a[1] + b[1]]),
                Reduction::Product => {
                    combine!([$part; 2], |a, b| [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]])
                }
                _ => None,
            }
        };
    }
    match number {
        Number::Unsigned(1) => unsigned!(u8),
        Number::Unsigned(2) => unsigned!(u16),
        Number::Unsigned(4) => unsigned!(u32),
        Number::Unsigned(8) => unsigned!(u64),
        Number::Unsigned(16) => unsigned!(u128),
        Number::Signed(1) => signed!(i8),
        Number::Signed(2) => signed!(i16),
        Number::Signed(4) => signed!(i32),
        Number::Signed(8) => signed!(i64),
        Number::Signed(16) => signed!(i128),
        Number::Float(4) => float!(f32),
        Number::Float(8) => float!(f64),
        Number::Complex(4) => complex!(f32),
        Number::Complex(8) => complex!(f64),
        _ => None,
    }
}

fn locate(reduction: Reduction, value: Number, index: Number) -> Option<RunKernel> {
    macro_rules! preferring {
        ($better:tt, $value:ty, $index:ty) => {{
            const PACKED_INDEX: usize = size_of::<$value>();
            const INDEX: usize = PACKED_INDEX.next_multiple_of(size_of::<$index>());
            rule!((INDEX + size_of::<$index>(), PACKED_INDEX + size_of::<$index>()), |to, from| {
                let (value, index) = (to.cast::<$value>(), to.add(INDEX).cast::<$index>());
                let new_value = from.cast::<$value>().read_unaligned();
                let new_index = from.add(PACKED_INDEX).cast::<$index>().read_unaligned();
                if new_value $better value.read_unaligned() {
                    value.write_unaligned(new_value);
                    index.write_unaligned(new_index);
                } else if new_value == value.read_unaligned() && new_index < index.read_unaligned() {
                    index.write_unaligned(new_index);
                }
            })
        }};
    }
    macro_rules! pair {
        ($value:ty, $index:ty) => {
            match reduction {
                Reduction::MinLoc => preferring!(<, $value, $index),
                Reduction::MaxLoc => preferring!(>, $value, $index),
                _ => None,
            }
        };
    }
    match (value, index) {
        (Number::Signed(2), Number::Signed(4)) => pair!(i16, i32),
        (Number::Signed(4), Number::Signed(4)) => pair!(i32, i32),
        (Number::Signed(8), Number::Signed(4)) => pair!(i64, i32),
        (Number::Float(4), Number::Signed(4)) => pair!(f32, i32),
        (Number::Float(8), Number::Signed(4)) => pair!(f64, i32),
        (Number::Float(4), Number::Float(4)) => pair!(f32, f32),
        (Number::Float(8), Number::Float(8)) => pair!(f64, f64),
        _ => None,
    }
}
