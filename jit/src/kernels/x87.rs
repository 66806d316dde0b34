//! Converts between x87 extended precision and IEEE binary128.
//!
//! They share their sign and 15-bit exponent. x87 then has a stored integer bit and 63 bits of
//! fraction, where binary128 has 112.

const EXTRA_FRACTION_BITS: u32 = 112 - 63;
const INTEGER_BIT: u128 = 1 << 63;
const QUIET_BIT: u128 = 1 << 62;
const TOP_EXPONENT: u128 = 0x7fff;

/// Exact. The six bytes of padding are ignored.
pub(super) fn widen(extended: u128) -> u128 {
    let head = (extended >> 64) & 0xffff;
    // A pseudo-denormal has its integer bit set, and the value of the lowest normal exponent.
    let carry = if head & TOP_EXPONENT == 0 { extended & INTEGER_BIT } else { 0 };
    head << 112 | (extended & (INTEGER_BIT - 1) | carry) << EXTRA_FRACTION_BITS
}

/// Rounds to nearest, ties to even. The padding is zero.
pub(super) fn narrow(quad: u128) -> u128 {
    let (sign, magnitude) = (quad >> 127, quad & (u128::MAX >> 1));
    let truncated = magnitude >> EXTRA_FRACTION_BITS;
    let rounded = if magnitude > TOP_EXPONENT << 112 {
        // A NaN whose payload is all in the dropped bits must not become infinity.
        if truncated & (INTEGER_BIT - 1) == 0 { truncated | QUIET_BIT } else { truncated }
    } else {
        (magnitude + (1 << (EXTRA_FRACTION_BITS - 1)) - 1 + (truncated & 1)) >> EXTRA_FRACTION_BITS
    };
    let exponent = rounded >> 63;
    sign << 79 | exponent << 64 | if exponent == 0 { 0 } else { INTEGER_BIT } | rounded & (INTEGER_BIT - 1)
}

/// Whether a finite binary128 number would round to infinity.
pub(crate) fn overflows(quad: u128) -> bool {
    (quad >> 112) & TOP_EXPONENT != TOP_EXPONENT && (narrow(quad) >> 64) & TOP_EXPONENT == TOP_EXPONENT
}
