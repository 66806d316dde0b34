//! The limits past which input is refused.

/// How deeply constructors may nest. A `subarray` or `darray` counts one level for each dimension.
pub const MAX_NESTING: usize = 512;

/// The most threads that share a message, and the most parts that it is cut into.
pub const MAX_THREADS: usize = 1024;
