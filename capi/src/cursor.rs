//! Positions in the packed stream.

use std::ffi::{c_int, c_void};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem::MaybeUninit;

use packjit::{Destination, Reader, Source, Writer};

use crate::boundary::{answer, input, output, required};
use crate::operations::placed;
use crate::packer::Packer;
use crate::status::{Failure, Outcome, Status, guard};

/// A position in the packed stream of some items, for one thread at a time.
pub enum Cursor {
    #[doc(hidden)]
    Packing(Reader<'static>),
    #[doc(hidden)]
    Unpacking(Writer<'static>),
}

impl Cursor {
    fn handle(self) -> *mut Cursor {
        Box::into_raw(Box::new(self))
    }

    fn seek(&mut self, to: SeekFrom) -> Outcome<usize> {
        let position = match self {
            Cursor::Packing(reader) => reader.seek(to),
            Cursor::Unpacking(writer) => writer.seek(to),
        };
        Ok(position? as usize)
    }
}

/// A cursor's arguments were checked when it was made.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        Failure::new(Status::Internal, error)
    }
}

/// A cursor that packs `count` items, which must stay valid and unchanged while it does: it may pack ahead.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_cursor_for_pack(
    packer: Option<&Packer>,
    base: *const c_void,
    count: usize,
    cursor: Option<&mut MaybeUninit<*mut Cursor>>,
) -> c_int {
    // SAFETY: the header's contract.
    let source = unsafe { Source::from_raw(base) };
    answer(cursor, || Ok(Cursor::Packing(placed(packer, base, count)?.reader(source, count)?).handle()))
}

/// A cursor that unpacks into `count` items, which must stay valid while it does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_cursor_for_unpack(
    packer: Option<&Packer>,
    base: *mut c_void,
    count: usize,
    cursor: Option<&mut MaybeUninit<*mut Cursor>>,
) -> c_int {
    // SAFETY: the header's contract.
    let destination = unsafe { Destination::from_raw(base) };
    answer(
        cursor,
        || Ok(Cursor::Unpacking(placed(packer, base, count)?.writer(destination, count)?).handle()),
    )
}

/// Packs the next `len` bytes. Fewer are `filled` only at the end of the stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_cursor_pack(
    cursor: Option<&mut Cursor>,
    packed: *mut c_void,
    len: usize,
    filled: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(filled, || match required(cursor, "cursor")? {
        Cursor::Packing(reader) => {
            // SAFETY: the caller passes room for `len` bytes, and a `Reader` only writes to them.
            Ok(reader.read(unsafe { output(packed.cast(), len, "packed")?.assume_init_mut() })?)
        }
        Cursor::Unpacking(_) => Err(Failure::new(Status::Argument, "the cursor was made for unpacking")),
    })
}

/// Unpacks `packed` as the next `len` bytes. Fewer are `used` only at the end of the stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn packjit_cursor_unpack(
    cursor: Option<&mut Cursor>,
    packed: *const c_void,
    len: usize,
    used: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(used, || match required(cursor, "cursor")? {
        // SAFETY: the caller passes `len` bytes.
        Cursor::Unpacking(writer) => Ok(writer.write(unsafe { input(packed.cast(), len, "packed") }?)?),
        Cursor::Packing(_) => Err(Failure::new(Status::Argument, "the cursor was made for packing")),
    })
}

/// Moves to any offset in the stream. At or past the end, no bytes move.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_cursor_seek(cursor: Option<&mut Cursor>, offset: usize) -> c_int {
    guard(|| required(cursor, "cursor")?.seek(SeekFrom::Start(offset as u64)).map(drop))
}

/// The offset in the stream of the next byte.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_cursor_position(
    cursor: Option<&mut Cursor>,
    offset: Option<&mut MaybeUninit<usize>>,
) -> c_int {
    answer(offset, || required(cursor, "cursor")?.seek(SeekFrom::Current(0)))
}

/// Frees a cursor. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn packjit_cursor_free(cursor: Option<Box<Cursor>>) {
    drop(cursor);
}
