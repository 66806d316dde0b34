//! Every function that starts, completes or frees a request.

use std::ffi::c_int;
use std::slice;

use packjit_mpi_host::Handle;

use super::peeking::peek;
use crate::layer::Layer;
use crate::requests::{self, Status, Taken};

/// Where a function says which of its requests are complete. A null flag stands for a function that waits.
#[derive(Clone, Copy)]
pub enum Answer {
    /// The only request, if the flag is set.
    One { flag: *mut c_int },
    /// The request at the index, which is negative for none. There is one status.
    Any { index: *mut c_int, flag: *mut c_int },
    /// All if the flag is set, each with the status at its own index.
    All { flag: *mut c_int },
    /// As many as the count says, with their statuses in the order of the indices.
    Some { count: *mut c_int, indices: *mut c_int },
}

const WAITS: *mut c_int = std::ptr::null_mut();

impl Layer {
    /// Makes a call on `count` requests, and delivers the staged receives that it finds complete.
    #[inline(always)]
    unsafe fn complete(
        &self,
        (count, requests): (c_int, *const Handle),
        statuses: *mut c_int,
        answer: Answer,
        host: impl FnOnce(*mut c_int) -> c_int,
    ) -> c_int {
        // SAFETY: these are the program's arguments, and the spare statuses are as many as the call can fill.
        unsafe {
            let Some(mut taken) = Taken::from(self.host, requests, count) else { return host(statuses) };
            let (mut one, mut many) = (Status::default(), Vec::new());
            let spare = if let Answer::All { .. } | Answer::Some { .. } = answer {
                many.resize(count as usize, one);
                many.as_mut_ptr()
            } else {
                &raw mut one
            };
            let statuses = Status::or_spare(self.host, statuses, spare);
            let code = host(statuses);
            self.deliver(&mut taken, count as usize, answer, code, statuses);
            code
        }
    }

    unsafe fn deliver(
        &self,
        taken: &mut Taken,
        count: usize,
        answer: Answer,
        code: c_int,
        statuses: *const c_int,
    ) {
        let constants = &self.host.constants;
        let class = |code| {
            let mut class = code;
            if code != 0 {
                // SAFETY: the host gave this code.
                _ = unsafe { self.host.functions.Error_class(code, &mut class) };
            }
            class
        };
        // After any other error the answer may not have been written.
        let has_result = |code| [0, constants.err_truncate].contains(&class(code));
        let in_statuses = class(code) == constants.err_in_status;
        if !has_result(code) && !in_statuses {
            return;
        }
        // SAFETY: the host has written the answer, and a status for each request that it names.
        unsafe {
            let mut finish = |index: usize, place: usize| {
                let status = statuses.add(place * constants.status_len);
                let code = if in_statuses { *status.add(constants.status_error) } else { code };
                if has_result(code) {
                    taken.finish(index, code, status);
                }
            };
            let is_set = |flag: *mut c_int| flag.is_null() || *flag != 0 || code != 0;
            match answer {
                Answer::One { flag } if is_set(flag) => finish(0, 0),
                Answer::Any { index, .. } if *index >= 0 => finish(*index as usize, 0),
                Answer::All { flag } if is_set(flag) => (0..count).for_each(|index| finish(index, index)),
                Answer::Some { count, indices } if *count > 0 => {
                    for (place, &index) in slice::from_raw_parts(indices, *count as usize).iter().enumerate()
                    {
                        finish(index as usize, place);
                    }
                }
                _ => {}
            }
        }
    }

    /// Packs the staged sends among these requests. The host may change their handles.
    unsafe fn start(
        &self,
        function: &'static str,
        count: c_int,
        requests: *const Handle,
        host: impl FnOnce() -> c_int,
    ) -> c_int {
        // SAFETY: these are the program's arguments.
        let mut taken = unsafe { Taken::from(self.host, requests, count) };
        for (_, _, tracked) in taken.iter_mut().flat_map(|taken| &mut taken.requests) {
            if tracked.is_persistent {
                tracked.staged.restart(function);
                tracked.is_under_way = true;
            }
        }
        host()
    }
}

export!(MPI_Wait(request: *mut Handle, status: *mut c_int) |layer, next| {
    layer.complete((1, request), status, Answer::One { flag: WAITS }, |status| next(request, status))
});

export!(MPI_Test(request: *mut Handle, flag: *mut c_int, status: *mut c_int) |layer, next| {
    layer.complete((1, request), status, Answer::One { flag }, |status| next(request, flag, status))
});

export!(MPI_Request_get_status(request: Handle, flag: *mut c_int, status: *mut c_int) |layer, next| {
    layer.complete((1, &request), status, Answer::One { flag }, |status| next(request, flag, status))
});

/// Defines the functions that take an array of requests, then these outputs, then statuses. The one in the
/// second list frees no request, and the host may lack it.
macro_rules! completions {
    ($name:ident ($($output:ident),*) $answer:expr, $may_lack:literal) => {
        export!($name(
            len: c_int, requests: *mut Handle, $($output: *mut c_int,)* statuses: *mut c_int,
        ) |layer, next| {
            let host = |statuses| match $may_lack && !layer.host.has_mpi_4_1 {
                true => peek(layer.host, len, requests, $answer, statuses),
                false => next(len, requests, $($output,)* statuses),
            };
            layer.complete((len, requests), statuses, $answer, host)
        });
    };
    ([$($name:ident),*] [$($peek:ident)?] $outputs:tt $answer:expr) => {
        $(completions!($name $outputs $answer, false);)*
        $(completions!($peek $outputs $answer, true);)?
    };
}

completions!([MPI_Waitany] [] (index) Answer::Any { index, flag: WAITS });
completions!([MPI_Waitall] [] () Answer::All { flag: WAITS });
completions!([MPI_Testany] [MPI_Request_get_status_any] (index, flag) Answer::Any { index, flag });
completions!([MPI_Testall] [MPI_Request_get_status_all] (flag) Answer::All { flag });
completions!([MPI_Waitsome, MPI_Testsome] [MPI_Request_get_status_some] (count, indices)
    Answer::Some { count, indices });

export!(MPI_Start(request: *mut Handle) |layer, next| layer.start("MPI_Start", 1, request, || next(request)));

export!(MPI_Startall(count: c_int, requests: *mut Handle) |layer, next| {
    layer.start("MPI_Startall", count, requests, || next(count, requests))
});

export!(MPI_Request_free(request: *mut Handle) |layer, next| {
    let mut taken = Taken::from(layer.host, request, 1);
    match taken.as_mut().and_then(|taken| taken.requests.pop_if(|request| request.2.is_under_way)) {
        None => next(request),
        Some((_, handle, tracked)) => {
            requests::adopt(handle, tracked);
            layer.host.abi.store(request, 0, layer.host.constants.request_null);
            0
        }
    }
});
