//! One description of where a function's buffers are, from which every function is staged.
//!
//! Each argument of an MPI function takes one register or stack slot, so a call is a list of words. The
//! description is worked out from the names of the parameters, which are the standard's.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use packjit_mpi_host::{Handle, Host, HostType};

use crate::layer::{Buffer, Direction};
use crate::profit::Route;

/// Who sends how many blocks to whom.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    Message,
    Broadcast,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    NeighbourAllgather,
    NeighbourAlltoall,
    /// The function is not staged, and is only counted for the report.
    Counted,
}

/// How the parameters after a buffer's address describe its blocks.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// A count and a type, which all blocks share.
    Uniform,
    /// Counts, displacements in extents, and a type: the `v` forms.
    Counts,
    /// Counts, displacements in bytes, and types: the `w` forms.
    Types,
}

/// One direction of a function.
#[derive(Clone, Copy)]
pub struct Parameters {
    /// The index of the address, which the others follow.
    pub at: usize,
    pub form: Form,
    /// The index of the rank at the other end of a message.
    pub peer: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Prototype {
    pub name: &'static str,
    pub pattern: Pattern,
    /// Whether it is the `_c` form, whose counts and displacements have 64 bits.
    pub is_large: bool,
    /// The sending and the receiving side. Both are at one place where a buffer serves for both.
    pub sides: [Option<Parameters>; 2],
    pub root: Option<usize>,
    pub comm: Option<usize>,
    pub status: Option<usize>,
    pub request: Option<usize>,
}

const fn position(parameters: &[&str], name: &str) -> Option<usize> {
    let mut index = 0;
    while index < parameters.len() {
        if parameters[index].eq_ignore_ascii_case(name) {
            return Some(index);
        }
        index += 1;
    }
    None
}

const fn side(parameters: &[&str], [buffer, counts, types, peer]: [&str; 4]) -> Option<Parameters> {
    let ((Some(at), _) | (None, Some(at))) = (position(parameters, buffer), position(parameters, "buffer"))
    else {
        return None;
    };
    let form = match (position(parameters, counts), position(parameters, types)) {
        (_, Some(_)) => Form::Types,
        (Some(_), None) => Form::Counts,
        (None, None) => Form::Uniform,
    };
    Some(Parameters { at, form, peer: position(parameters, peer) })
}

impl Prototype {
    pub const fn new(name: &'static str, pattern: Pattern, is_large: bool, parameters: &[&str]) -> Prototype {
        Prototype {
            name,
            pattern,
            is_large,
            sides: [
                side(parameters, ["sendbuf", "sendcounts", "sendtypes", "dest"]),
                side(parameters, ["recvbuf", "recvcounts", "recvtypes", "source"]),
            ],
            root: position(parameters, "root"),
            comm: position(parameters, "comm"),
            status: position(parameters, "status"),
            request: position(parameters, "request"),
        }
    }

    pub fn side(&self, direction: Direction) -> Option<Parameters> {
        self.sides[direction as usize]
    }

    /// A side's address, count and type, where it is uniform.
    #[inline(always)]
    pub fn buffer(&self, host: &Host, side: Parameters, arguments: &[usize]) -> Buffer {
        let (count, datatype) = (arguments[side.at + 1], Handle(arguments[side.datatype()]));
        let count = if self.is_large { count as i64 } else { (count as c_int).into() };
        Buffer { base: arguments[side.at] as *mut c_void, count, datatype: host.abi.clean(datatype) }
    }

    /// `None` if the function is never staged.
    #[inline(always)]
    pub fn route(&self) -> Option<Route> {
        match (self.pattern, self.request) {
            (Pattern::Counted, _) => None,
            (Pattern::Message, None) => Some(Route::Blocking),
            (Pattern::Message, Some(_)) => Some(Route::Nonblocking),
            (Pattern::Broadcast, _) => Some(Route::Broadcast),
            _ => Some(Route::Collective),
        }
    }

    /// Whether one buffer serves for both directions.
    pub fn has_one_buffer(&self) -> bool {
        matches!(self.sides, [Some(send), Some(receive)] if send.at == receive.at)
    }

    /// Whether the displacements of this side have 64 bits.
    pub fn has_wide_displacements(&self, side: Parameters) -> bool {
        self.is_large || side.form == Form::Types && self.pattern == Pattern::NeighbourAlltoall
    }
}

impl Parameters {
    /// The index of the type, or of the list of types.
    #[inline]
    pub const fn datatype(self) -> usize {
        self.at + if matches!(self.form, Form::Uniform) { 2 } else { 3 }
    }
}

/// The arguments of one call, which staging rewrites.
pub struct Call<'a> {
    pub host: &'static Host,
    pub prototype: &'a Prototype,
    pub arguments: &'a mut [usize],
    /// Types that were made for the new arguments. The host takes its own references during the call.
    pub types: Vec<Arc<HostType<'static>>>,
}

impl<'a> Call<'a> {
    pub fn new(host: &'static Host, prototype: &'a Prototype, arguments: &'a mut [usize]) -> Call<'a> {
        Call { host, prototype, arguments, types: Vec::new() }
    }

    pub fn int(&self, index: usize) -> c_int {
        self.arguments[index] as c_int
    }

    pub fn handle(&self, index: usize) -> Handle {
        self.host.abi.clean(Handle(self.arguments[index]))
    }

    pub fn comm(&self) -> Option<Handle> {
        self.prototype.comm.map(|index| self.handle(index))
    }

    pub fn buffer(&self, side: Parameters) -> Buffer {
        self.prototype.buffer(self.host, side, self.arguments)
    }

    /// One block of a side that has lists, and its displacement. `None` if a list is missing.
    ///
    /// # Safety
    /// The side has more than `index` blocks.
    pub unsafe fn block(&self, side: Parameters, index: usize) -> Option<(Buffer, i64)> {
        let [_, counts, displacements, types] = self.arguments[side.at..][..4] else { return None };
        if [counts, displacements, types].contains(&0) {
            return None;
        }
        // SAFETY: passed on to the caller.
        unsafe {
            let number = |list: usize, is_wide| match is_wide {
                true => *(list as *const i64).add(index),
                false => (*(list as *const c_int).add(index)).into(),
            };
            let mut block = Buffer { count: number(counts, self.prototype.is_large), ..self.buffer(side) };
            if side.form == Form::Types {
                block.datatype = self.host.abi.load(types as *const Handle, index);
            }
            Some((block, number(displacements, self.prototype.has_wide_displacements(side))))
        }
    }
}

/// A C array of `int`s or of 64-bit numbers, which stays where it is when this moves.
pub struct List(Vec<i64>);

impl List {
    /// `None` if a number does not fit.
    pub fn new(numbers: impl ExactSizeIterator<Item = i64>, is_wide: bool) -> Option<List> {
        let mut list = Vec::new();
        list.try_reserve_exact(numbers.len()).ok()?;
        list.resize(numbers.len(), 0);
        for (index, number) in numbers.enumerate() {
            if is_wide {
                list[index] = number;
            } else {
                // SAFETY: the list has room for twice as many `int`s.
                unsafe { *list.as_mut_ptr().cast::<c_int>().add(index) = number.try_into().ok()? };
            }
        }
        Some(List(list))
    }

    pub fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }
}
