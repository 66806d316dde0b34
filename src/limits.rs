//! The limits past which input is refused.

/// How deeply constructors may nest. A `subarray` or `darray` counts one level for each dimension.
pub const MAX_NESTING: usize = 512;
