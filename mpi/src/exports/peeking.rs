//! `MPI_Request_get_status_all`, `_any` and `_some`, for hosts older than MPI 4.1.
//!
//! The layer has to define them for the hosts that have them. Libraries such as mpi4py then find them by weak
//! reference on every host, and expect them to work.

use std::ffi::c_int;

use packjit_mpi_host::{Error, Handle, Host};

use super::completion::Answer;
use crate::requests::Status;

const UNDEFINED: c_int = -32766;

/// Gives the answer from one `MPI_Request_get_status` for each request.
///
/// # Safety
/// These are the program's arguments.
pub unsafe fn peek(
    host: &Host,
    len: c_int,
    requests: *const Handle,
    answer: Answer,
    statuses: *mut c_int,
) -> c_int {
    let constants = &host.constants;
    let (mut all, mut complete, mut is_pending) = (Vec::new(), Vec::new(), false);
    // SAFETY: the program's arrays have `len` entries, and only `Any` has a single status.
    unsafe {
        for index in 0..len.max(0) as usize {
            let (mut flag, mut status) = (0, Status::default());
            let request = host.abi.load(requests, index);
            if let Err(Error::Failed { code, .. }) =
                host.functions.Request_get_status(request, &mut flag, status.0.as_mut_ptr())
            {
                return code;
            }
            // A null or inactive request has the empty status, which names no source.
            if flag != 0 && status.0[constants.status_source] != constants.any_source {
                complete.push(index);
            }
            is_pending |= flag == 0;
            all.push(status);
        }
        let give = |place: usize, status: &Status| {
            if statuses as usize != constants.status_ignore {
                statuses.add(place * constants.status_len).copy_from(status.0.as_ptr(), constants.status_len);
            }
        };
        match answer {
            Answer::One { flag } | Answer::All { flag } => {
                *flag = (!is_pending).into();
                all.iter().enumerate().for_each(|(place, status)| give(place, status));
            }
            Answer::Any { index, flag } => {
                let first = complete.first();
                *index = first.map_or(UNDEFINED, |&first| first as c_int);
                *flag = (first.is_some() || !is_pending).into();
                all.get(first.copied().unwrap_or(0)).inspect(|status| give(0, status));
            }
            Answer::Some { count, indices } => {
                *count = if complete.is_empty() && !is_pending { UNDEFINED } else { complete.len() as c_int };
                for (place, &index) in complete.iter().enumerate() {
                    *indices.add(place) = index as c_int;
                    give(place, &all[index]);
                }
            }
        }
    }
    0
}
