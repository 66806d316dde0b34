//! The layer as Open MPI's datatype engine.
//!
//! Every function, language and transport of Open MPI packs by calling a convertor's `advance`. The layer
//! puts its own function there, so it holds no data and follows no request. Open MPI keeps a stack of
//! positions that our code does not, so a convertor is in one of two states:
//!
//! - [`undecided`]: the stack is right. This may take the convertor over, and otherwise it calls
//!   Open MPI's function.
//! - [`compiled`]: only `position` is right, which is all that our code needs.

use std::ffi::{c_int, c_void};
use std::slice;

use libc::iovec;
use packjit::{Destination, Source};
use packjit_jit::guest::Memo;
use packjit_mpi_host::Handle;

use crate::layer::{Buffer, Direction, Layer, is_enabled, is_hosts_turn};
use crate::open_mpi::*;
use crate::reason::Reason;
use crate::report::Stopwatch;
use crate::stderr::fail;
use crate::types::{self, Layout, Taken};
use crate::{device, profit};

impl Convertor {
    fn buffer(&self) -> Buffer {
        Buffer { base: self.base, count: self.count as i64, datatype: self.datatype }
    }

    fn direction(&self) -> Direction {
        if self.flags & SEND != 0 { Direction::Send } else { Direction::Receive }
    }

    /// Its line in the report.
    fn operation(&self) -> &'static str {
        if self.flags & SEND != 0 { "pack" } else { "unpack" }
    }

    /// Open MPI has one function for each direction, and each again for items that are a single block.
    fn hosts_advance(&self) -> &'static Memo<Advance> {
        static HOSTS: [Memo<Advance>; 4] = [const { Memo::new() }; _];
        &HOSTS[2 * usize::from(self.flags & SEND != 0) + usize::from(self.flags & CONTIGUOUS != 0)]
    }

    fn advances_by(&self, function: Advance) -> bool {
        self.advance.is_some_and(|advance| std::ptr::fn_addr_eq(advance, function))
    }
}

/// Follows Open MPI's own preparing of a convertor.
#[inline]
pub fn prepared(layer: &'static Layer, convertor: &mut Convertor) {
    let flags = convertor.flags;
    if flags & (NO_OP | COMPLETED | PREDEFINED | CHECKSUM | HOMOGENEOUS) != HOMOGENEOUS || !is_enabled() {
        return;
    }
    if flags & ON_DEVICE != 0 {
        // SAFETY: a convertor's type is alive.
        return unsafe { count_refusal(layer, convertor, Reason::Device) };
    }
    if convertor
        .advance
        .is_some_and(|hosts| convertor.advances_by(*convertor.hosts_advance().get_or_init(|| hosts)))
    {
        convertor.advance = Some(undecided);
    }
}

unsafe fn count_refusal(layer: &'static Layer, convertor: &Convertor, reason: Reason) {
    if layer.settings.report {
        // SAFETY: passed on to the caller.
        let row = unsafe { types::used(layer, convertor.buffer()) }.and_then(|layout| layout.row);
        Stopwatch::start(layer.settings, convertor.operation()).count(row, Err(reason), convertor.bytes);
    }
}

/// Moves a convertor to another place in its message, unless that is for Open MPI to do.
#[inline]
pub fn seek(convertor: &mut Convertor, position: usize) -> Option<()> {
    convertor.advances_by(compiled).then_some(())?;
    if position == 0 {
        // A persistent request starts again, and Open MPI rebuilds the stack.
        convertor.advance = Some(undecided);
        return None;
    }
    convertor.position = position;
    Some(())
}

/// Open MPI is about to list the blocks of a message, for which it needs its stack. Seeking to the
/// start gives the convertor back to it.
///
/// # Safety
/// The convertor is prepared.
pub unsafe fn before_listing(
    layer: &'static Layer,
    convertor: *mut Convertor,
    seek: impl Fn(*mut usize) -> c_int,
) {
    // SAFETY: passed on to the caller.
    unsafe {
        if (*convertor).advances_by(compiled) {
            let mut position = (*convertor).position;
            seek(&mut 0);
            seek(&mut position);
        } else if (*convertor).advances_by(undecided) && (*convertor).position == 0 {
            count_refusal(layer, &*convertor, Reason::BlockByBlock);
        }
    }
}

unsafe extern "C" fn undecided(
    convertor: *mut Convertor,
    buffers: *mut iovec,
    len: *mut u32,
    moved: *mut usize,
) -> c_int {
    // SAFETY: Open MPI passes a convertor that went through `prepared`, whose type and data are valid.
    unsafe {
        let (c, layer) = (&mut *convertor, Layer::get());
        let Some(hosts) = c.hosts_advance().get() else {
            fail("a convertor was changed after it was prepared")
        };
        let Some(layer) = layer.filter(|_| is_enabled() && !is_hosts_turn()) else {
            return hosts(convertor, buffers, len, moved);
        };
        let (mut stopwatch, is_start) = (Stopwatch::start(layer.settings, c.operation()), c.position == 0);
        let layout = if is_start { types::used(layer, c.buffer()) } else { types::known(c.datatype) };
        let Some(layout) = layout else { return hosts(convertor, buffers, len, moved) };
        let mut take = || {
            // A buffer with no address asks where the data is, instead of for a copy.
            if (*buffers).iov_base.is_null() {
                return Err(Reason::BlockByBlock);
            }
            profit::of_engine(layer, layout, c.count as i64)?;
            // Later fragments can come first. They do not count as another use.
            if !is_start {
                layout.packer(c.count)?;
            }
            // If this fails, it is for want of memory to ready the code, and before it has moved anything.
            let code = advance(c, layout.take(layer, c.buffer(), c.direction())?, buffers, len, moved)?;
            c.advance = Some(compiled);
            Ok(code)
        };
        let taken = take();
        let code = taken.unwrap_or_else(|_| hosts(convertor, buffers, len, moved));
        let tally = if is_start { Stopwatch::count } else { Stopwatch::resume };
        tally(&mut stopwatch, layout.row, taken.map(drop), *moved);
        code
    }
}

unsafe extern "C" fn compiled(
    convertor: *mut Convertor,
    buffers: *mut iovec,
    len: *mut u32,
    moved: *mut usize,
) -> c_int {
    // SAFETY: as in `undecided`. The type keeps its layout for as long as it lives.
    unsafe {
        let c = &mut *convertor;
        let found =
            types::known(c.datatype).and_then(|layout| Some((layout.row, layout.packer(c.count).ok()?)));
        let (Some(layer), Some((row, packer))) = (Layer::get(), found) else {
            fail("a type died while Open MPI was moving its data")
        };
        let mut stopwatch = Stopwatch::start(layer.settings, c.operation());
        let code =
            advance(c, Taken { packer, base: c.base, count: c.count, bytes: c.bytes }, buffers, len, moved);
        stopwatch.resume(row, Ok(()), *moved);
        code.unwrap_or_else(|error| fail(error))
    }
}

#[inline]
unsafe fn advance(
    c: &mut Convertor,
    taken: Taken,
    buffers: *mut iovec,
    len: *mut u32,
    moved: *mut usize,
) -> packjit::Result<c_int> {
    let (start, mut used) = (c.position, 0);
    // SAFETY: Open MPI passes so many buffers of its own.
    unsafe {
        while used < *len && c.position < c.bytes {
            let buffer = &mut *buffers.add(used as usize);
            buffer.iov_len = buffer.iov_len.min(c.bytes - c.position);
            if buffer.iov_len > 0 {
                let (packed, bytes) = (buffer.iov_base.cast::<u8>(), buffer.iov_len);
                match c.direction() {
                    Direction::Send => taken.pack(c.position, slice::from_raw_parts_mut(packed, bytes)),
                    Direction::Receive => taken.unpack(c.position, slice::from_raw_parts(packed, bytes)),
                }?;
            }
            (c.position, used) = (c.position + buffer.iov_len, used + 1);
        }
        (*len, *moved) = (used, c.position - start);
    }
    if c.position == c.bytes {
        c.flags |= COMPLETED;
    }
    Ok(c_int::from(c.position == c.bytes))
}

/// Whether Open MPI would move this buffer as one run of bytes, with no convertor's help.
unsafe fn is_one_run(buffer: Buffer) -> bool {
    // SAFETY: passed on to the caller.
    unsafe { Type::of(buffer.datatype) }.has(if buffer.count == 1 { CONTIGUOUS } else { NO_GAPS })
}

/// Copies between two buffers of one type, as a rank does to itself and one-sided calls do in shared memory.
///
/// # Safety
/// These are the arguments of `opal_datatype_copy_content_same_ddt`, which `host` calls.
#[inline]
pub unsafe fn copy(
    layer: &'static Layer,
    source: Buffer,
    to: *mut c_void,
    host: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: passed on to the caller.
    unsafe {
        if source.count <= 0 || is_one_run(source) || !is_enabled() {
            return host();
        }
        let mut stopwatch = Stopwatch::start(layer.settings, "copy");
        let Some(layout) = types::used(layer, source) else { return host() };
        let copy = || {
            profit::of_copy(layer, layout, source.count)?;
            let from = layout.take(layer, source, Direction::Send)?;
            layout.take(layer, Buffer { base: to, ..source }, Direction::Receive)?;
            // Open MPI gives overlapping buffers a meaning of its own.
            let span = from.packer.datatype().span(from.count)?;
            if (to.addr().abs_diff(from.base.addr()) as u64) < span.end.abs_diff(span.start) {
                return Err(Reason::Overlap);
            }
            Ok(from.packer.copy(Source::from_raw(from.base), Destination::from_raw(to), from.count)?)
        };
        let outcome = copy();
        stopwatch.count(layout.row, outcome, layout.bytes(source.count));
        outcome.map_or_else(|_| host(), |()| 0)
    }
}

/// Copies between two types in one pass, if our code for both is ready. If not, Open MPI goes through a
/// buffer with two convertors, which count the use.
///
/// # Safety
/// These are the arguments of `ompi_datatype_sndrcv`.
#[inline]
pub unsafe fn copy_between(layer: &'static Layer, from: Buffer, to: Buffer) -> Option<()> {
    // SAFETY: passed on to the caller. MPI does not let the two share a byte.
    unsafe {
        let bytes =
            |buffer: Buffer| Type::of(buffer.datatype).size.checked_mul(buffer.count.try_into().ok()?);
        if from.datatype == to.datatype || is_one_run(from) && is_one_run(to) || !is_enabled() {
            return None;
        }
        let bytes = bytes(from).filter(|&len| len > 0 && Some(len) == bytes(to))?;
        let mut stopwatch = Stopwatch::start(layer.settings, "copy");
        let take = |buffer: Buffer, direction| {
            let layout =
                types::known(buffer.datatype).filter(|it| it.packer(buffer.count as usize).is_ok())?;
            profit::of_copy(layer, layout, buffer.count).ok()?;
            Some((layout, layout.take(layer, buffer, direction).ok()?))
        };
        let run = |buffer: Buffer| {
            let first = buffer.base.wrapping_byte_offset(Type::of(buffer.datatype).true_lb as isize);
            device::is_host_memory(first.addr(), bytes).then_some(first.cast::<u8>())
        };
        let (layout, done): (&Layout, _) = if is_one_run(to) {
            let (layout, source) = take(from, Direction::Send)?;
            (layout, source.pack(0, slice::from_raw_parts_mut(run(to)?, bytes)))
        } else if is_one_run(from) {
            let (layout, destination) = take(to, Direction::Receive)?;
            (layout, destination.unpack(0, slice::from_raw_parts(run(from)?, bytes)))
        } else {
            let ((layout, s), (_, d)) = (take(from, Direction::Send)?, take(to, Direction::Receive)?);
            (
                layout,
                s.packer.copy_to(
                    Source::from_raw(s.base),
                    s.count,
                    d.packer,
                    Destination::from_raw(d.base),
                    d.count,
                ),
            )
        };
        done.ok().map(|()| stopwatch.count(layout.row, Ok(()), bytes))
    }
}

/// Whether a handle is that of a derived type that Open MPI has to pack.
///
/// # Safety
/// The structures have been proved, and the handle is null or one that Open MPI would read through.
#[inline]
pub unsafe fn has_gaps(datatype: Handle) -> bool {
    // SAFETY: passed on to the caller.
    datatype.0 != 0 && !unsafe { Type::of(datatype) }.has(PREDEFINED | NO_GAPS)
}
