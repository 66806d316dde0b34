//! Staging: the layer packs a call's data into a buffer of its own, and the host sees contiguous data.
//!
//! That is how MPICH and its kin are accelerated, whose engines cannot be reached. Open MPI's can, so there
//! only blocking calls are staged, and only where packing in fragments loses.
//!
//! | Module | Job |
//! |---|---|
//! | `call` | Stages one call from start to end |
//! | `prototype`, `peers` | Say where a function's buffers are, and how many blocks each has |
//! | `side`, `units`, `staged` | Decide on one direction of a call, choose its new type, and move its data |
//! | `pending` | Delivers a non-blocking receive, whoever waits for it |
//! | `parked`, `pool`, `lock` | Keep the buffers |
//! | `narrow` | Makes large-count calls on a host that has none |

mod call;
mod lock;
mod narrow;
mod parked;
mod peers;
mod pending;
mod pool;
mod prototype;
mod side;
mod staged;
mod units;

pub use call::{may_concern, stage};
pub use narrow::{call_narrowed, fail_for_count};
pub use pending::before_free;
pub use prototype::{Pattern, Prototype};
