//! The reductions, as C numbers them.

use std::ffi::c_int;

use packjit::Reduction;
use strum::VariantArray;

use crate::boundary::choice;
use crate::status::Outcome;

/// How `packjit_accumulate` combines a packed value with the one in memory.
#[repr(C)]
#[allow(missing_docs, reason = "they are MPI's operations of the same names")]
pub enum Reduce {
    Sum = 0,
    Prod = 1,
    Min = 2,
    Max = 3,
    Land = 4,
    Lor = 5,
    Lxor = 6,
    Band = 7,
    Bor = 8,
    Bxor = 9,
    Minloc = 10,
    Maxloc = 11,
    Replace = 12,
}

#[inline]
pub(crate) fn reduction(value: c_int) -> Outcome<Reduction> {
    choice(Reduction::VARIANTS, value, "packjit_reduce")
}
