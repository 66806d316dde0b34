//! Runs a struct with many members from a table, with one generated function for each different member.

use std::sync::Arc;

use super::Entry;
use crate::guest::Memo;

/// The functions of a plan by number, once they have been compiled.
pub(crate) type Entries = Arc<Memo<Vec<Entry>>>;

pub(crate) struct Members {
    /// For each member, the number of its function and its offsets in the destination and in the source.
    pub calls: Vec<(usize, [i64; 2])>,
    pub entries: Entries,
}

/// # Safety
/// Both sides are valid for all the members.
pub(crate) unsafe extern "C" fn run(to: usize, from: usize, _: usize, _: usize, members: &Members) {
    let entries = members.entries.get().expect("they are filled in before any of them is handed out");
    for &(function, [to_offset, from_offset]) in &members.calls {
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
