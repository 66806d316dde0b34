//! Runs a struct with many members from a table, with one generated function for each different member.

use std::sync::Arc;

use super::Entry;
use crate::description::Node;
use crate::guest::Memo;
use crate::operation::Operation;

/// The functions of a plan by number, once they have been compiled.
pub(crate) type Entries = Arc<Memo<Vec<Entry>>>;

pub(crate) struct Members {
    /// For each member, the number of its function and its offsets in the destination and in the source.
    pub calls: Vec<(usize, [i64; 2])>,
    pub operation: Operation,
    pub sequence: Node,
    pub entries: Entries,
}

/// # Safety
/// Both sides are valid for members `first..first + count`, and the packed side points at the first of them.
pub(crate) unsafe extern "C" fn run(to: usize, from: usize, count: usize, first: usize, members: &Members) {
    let entries = members.entries.get().expect("they are filled in before any of them is handed out");
    let skipped = members.operation.sides(0, members.sequence.packed_offset(first as u64) as usize);
    let (to, from) = (to.wrapping_sub(skipped[0]), from.wrapping_sub(skipped[1]));
    for &(function, [to_offset, from_offset]) in &members.calls[first..first + count] {
        // SAFETY: the function moves this member and nothing else.
        unsafe {
            entries[function](
                to.wrapping_add(to_offset as usize),
                from.wrapping_add(from_offset as usize),
                0,
                0,
            )
        };
    }
}
