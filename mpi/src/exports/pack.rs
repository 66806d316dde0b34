//! `MPI_Pack` and `MPI_Unpack`, which need no staging and so pay on every host.

use std::ffi::c_int;
use std::slice;

use packjit_mpi_host::{Handle, Host};

use crate::layer::{Buffer, Direction, Layer, by_host_alone, is_enabled};
use crate::reason::Reason;
use crate::report::Stopwatch;
use crate::stderr::fail;
use crate::types::{self, Layout};
use crate::{engine, staging};

/// The arguments of either function. `P` is `int`, or `MPI_Count` in the large-count forms.
#[derive(Clone, Copy)]
struct Packing<P> {
    direction: Direction,
    buffer: Buffer,
    packed: *mut u8,
    len: i64,
    position: *mut P,
    comm: Handle,
}

impl<P: Copy + Into<i64> + TryFrom<i64>> Packing<P> {
    #[inline(always)]
    fn new(direction: Direction, [base, count, datatype, packed, len, position, comm]: [usize; 7]) -> Self {
        let number = |word: usize| if size_of::<P>() == 4 { (word as c_int).into() } else { word as i64 };
        let buffer = Buffer { base: base as _, count: number(count), datatype: Handle(datatype) };
        Packing {
            direction,
            buffer,
            packed: packed as _,
            len: number(len),
            position: position as _,
            comm: Handle(comm),
        }
    }

    #[inline(always)]
    unsafe fn run(mut self, layer: &'static Layer, host: impl FnOnce() -> c_int) -> c_int {
        let datatype = layer.host.abi.clean(self.buffer.datatype);
        self.buffer.datatype = datatype;
        // SAFETY: these are the program's arguments.
        unsafe {
            let is_derived = match layer.open_mpi {
                Some(_) => engine::has_gaps(datatype),
                None => !layer.host.abi.is_plainly_predefined(datatype),
            };
            if !(is_derived || layer.settings.force) || self.buffer.count <= 0 || !is_enabled() {
                return host();
            }
            let function = if self.direction == Direction::Send { "MPI_Pack" } else { "MPI_Unpack" };
            let mut stopwatch = Stopwatch::start(layer.settings, function);
            if let Some(layout) = types::used(layer, self.buffer) {
                let outcome = self.transfer(layer, layout);
                stopwatch.count(layout.row, outcome, layout.bytes(self.buffer.count));
                if outcome.is_ok() {
                    return 0;
                }
            }
            by_host_alone(host)
        }
    }

    /// A packed buffer that is too short is the host's business: Open MPI refuses it and MPICH fills it.
    #[inline(always)]
    unsafe fn transfer(self, layer: &Layer, layout: &Layout) -> Result<(), Reason> {
        layout.is_scattered(self.buffer.count)?;
        if self.packed.is_null() || self.position.is_null() || layer.host.is_null_comm(self.comm) {
            return Err(Reason::Arguments);
        }
        // SAFETY: the pointers are not null, and the range is checked against the program's length.
        unsafe {
            let (start, bytes) = ((*self.position).into(), layout.bytes(self.buffer.count));
            let end =
                i64::checked_add_unsigned(start, bytes as u64).filter(|&end| start >= 0 && end <= self.len);
            let end = end.and_then(|end| P::try_from(end).ok()).ok_or(Reason::Arguments)?;
            let (taken, packed) =
                (layout.take(layer, self.buffer, self.direction)?, self.packed.add(start as usize));
            match self.direction {
                Direction::Send => taken.pack(0, slice::from_raw_parts_mut(packed, bytes)),
                Direction::Receive => taken.unpack(0, slice::from_raw_parts(packed, bytes)),
            }?;
            *self.position = end;
        }
        Ok(())
    }
}

impl Packing<i64> {
    /// Makes the call through the plain form, for a host that has only that, in as many steps as it takes.
    #[cold]
    unsafe fn narrowed(self) -> c_int {
        let host =
            Host::find().unwrap_or_else(|error| fail(format_args!("cannot pack with large counts: {error}")));
        let (Buffer { base, count, datatype }, most) = (self.buffer, i64::from(c_int::MAX));
        let [mut size, mut lb, mut extent, mut done] = [0; 4];
        // SAFETY: these are the program's arguments, and each step covers the next of its items.
        unsafe {
            let Some(position) = self.position.as_mut().filter(|position| (0..=self.len).contains(position))
            else {
                return staging::fail_for_count(host, Some(self.comm));
            };
            _ = host.functions.Type_size_x(datatype, &mut size);
            _ = host.functions.Type_get_extent(datatype, &mut lb, &mut extent);
            loop {
                let (items, mut moved) = ((count - done).clamp(-1, (most / size.max(1)).max(1)), 0 as c_int);
                let (base, at) =
                    (base as usize + done.wrapping_mul(extent) as usize, &raw mut moved as usize);
                let (packed, len) =
                    (self.packed as usize + *position as usize, (self.len - *position).min(most) as usize);
                let code = match self.direction {
                    Direction::Send => {
                        MPI_Pack(base, items as usize, datatype.0, packed, len, at, self.comm.0)
                    }
                    Direction::Receive => {
                        MPI_Unpack(packed, len, at, base, items as usize, datatype.0, self.comm.0)
                    }
                };
                (*position, done) = (*position + i64::from(moved), done + items);
                if code != 0 || done >= count {
                    return code;
                }
            }
        }
    }
}

macro_rules! packing {
    ($direction:expr, $plain:ident $large:ident ($($word:ident)*), $in_order:expr) => {
        export!($plain($($word)*) |layer, next| {
            Packing::<c_int>::new($direction, $in_order).run(layer, || next(&[$($word),*]))
        });
        export!($large($($word)*) |layer, next| {
            Packing::<i64>::new($direction, $in_order).run(layer, || next(&[$($word),*]))
        }, else Packing::<i64>::new($direction, $in_order).narrowed());
    };
}

packing!(Direction::Send, MPI_Pack MPI_Pack_c (base count datatype packed len position comm),
    [base, count, datatype, packed, len, position, comm]);
packing!(Direction::Receive, MPI_Unpack MPI_Unpack_c (packed len position base count datatype comm),
    [base, count, datatype, packed, len, position, comm]);
