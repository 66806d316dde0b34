//! The symbols that the layer defines.
//!
//! Their bodies are unsafe throughout, for one reason: the arguments are valid as far as the MPI standard, or
//! Open MPI's own code, demands of the caller.
#![allow(non_snake_case, clippy::too_many_arguments)]

/// Defines a function that stands in front of the host's. Each argument is taken as one word, so that it
/// reaches the next definition whole, whatever that takes it for.
///
/// The body runs only if the layer works with the host. It is given the layer, and the definition that would
/// have been called without it, as a function of a slice of words. If there is no such definition, the
/// expression after `else` runs. A C++ error handler may throw through these, so they can unwind.
macro_rules! export {
    ($name:ident($($word:ident)*) |$layer:pat_param, $next:ident| $body:expr $(, else $fallback:expr)?) => {
        #[unsafe(no_mangle)]
        pub(crate) unsafe extern "C-unwind" fn $name($($word: usize),*) -> std::ffi::c_int {
            static NEXT: $crate::loader::Next = $crate::exports::next(concat!(stringify!($name), "\0"));
            // SAFETY: see the module's comment.
            unsafe {
                let Some(definition) = NEXT.get() else {
                    return export!(@first $($fallback,)? $crate::exports::undefined(stringify!($name)),);
                };
                let $next = |words: &[usize]| {
                    type Function = unsafe extern "C-unwind" fn($($word: usize),*) -> std::ffi::c_int;
                    call_with_words!(std::mem::transmute::<usize, Function>(definition.address), words, $($word)*)
                };
                match definition.is_hosts.then($crate::layer::Layer::get).flatten() {
                    Some($layer) => $body,
                    None => $next(&[$($word),*]),
                }
            }
        }
    };
    (@first $first:expr, $($rest:expr,)?) => { $first };
}

/// Spreads a slice over the parameters of a function.
macro_rules! call_with_words {
    ($function:expr, $words:expr, $($word:ident)*) => {{
        let &[$($word),*] = $words else { unreachable!("staging keeps the number of arguments") };
        $function($($word),*)
    }};
}

mod convertor;
mod lifetime;
mod pack;
mod transfers;

use std::ffi::{CStr, c_int};

use crate::loader::Next;
use crate::stderr::fail;

const fn next(name: &'static str) -> Next {
    let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("a name ends in its only null") };
    Next::new(name)
}

/// Without the layer, the loader would have ended the program here.
#[cold]
fn undefined(name: &str) -> c_int {
    fail(format_args!("the program calls {name}, which no loaded library defines"))
}
