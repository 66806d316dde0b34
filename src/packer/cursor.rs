//! The packed stream as a file that can be read or written a piece at a time.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;

use packjit_jit::Operation;

use super::side::Side;
use super::{Destination, Packed, Packer, Region, Source};
use crate::Result;

/// Packs as it is read. See [`Packer::reader`].
pub type Reader<'a> = Cursor<Source<'a>>;
/// Unpacks as it is written. See [`Packer::writer`].
pub type Writer<'a> = Cursor<Destination<'a>>;

/// A position in the packed stream of some items: a [`Reader`] or a [`Writer`].
///
/// Each call resumes where the last one stopped, which may be inside an element. Nothing is buffered,
/// so large calls are the fast ones. Seeking costs nothing. As with [`io::Cursor`] on a slice, reads
/// and writes at or past the end move no bytes.
#[derive(Clone, Debug)]
pub struct Cursor<Buffer> {
    packer: Packer,
    region: Region,
    count: usize,
    size: usize,
    position: u64,
    buffer: PhantomData<Buffer>,
}

impl Packer {
    /// The packed stream of `count` items of `source`, to [`Read`] and [`Seek`].
    ///
    /// ```
    /// # use packjit::Datatype;
    /// use std::io::{Read, Seek, SeekFrom};
    ///
    /// let pairs = Datatype::vector(3, 2, 3, &Datatype::BYTE)?.commit()?;
    /// let mut reader = pairs.reader(b"ab-cd-ef", 1)?;
    /// reader.seek(SeekFrom::End(-3))?;
    /// let mut tail = String::new();
    /// reader.read_to_string(&mut tail)?;
    /// assert_eq!(tail, "def");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// [`OutsideBuffer`](crate::Error::OutsideBuffer) if the items reach outside the buffer, and
    /// [`Overflow`](crate::Error::Overflow) for a huge `count`.
    pub fn reader<'a>(&self, source: impl Into<Source<'a>>, count: usize) -> Result<Reader<'a>> {
        Cursor::new(self, source.into().0, count)
    }

    /// The packed stream of `count` items of `destination`, to [`Write`] and [`Seek`].
    ///
    /// ```
    /// # use packjit::Datatype;
    /// use std::io::Write;
    ///
    /// let pairs = Datatype::vector(3, 2, 3, &Datatype::BYTE)?.commit()?;
    /// let mut received = *b"........";
    /// let mut writer = pairs.writer(&mut received, 1)?;
    /// writer.write_all(b"abc")?;
    /// writer.write_all(b"de")?;
    /// assert_eq!(writer.remaining(), 1);
    /// assert_eq!(&received, b"ab.cd.e.");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`reader`](Self::reader).
    pub fn writer<'a>(&self, destination: impl Into<Destination<'a>>, count: usize) -> Result<Writer<'a>> {
        Cursor::new(self, destination.into().0, count)
    }
}

impl<Buffer> Cursor<Buffer> {
    fn new(packer: &Packer, region: Region, count: usize) -> Result<Self> {
        let Side { size, .. } = Side::new(packer, region, count)?;
        Ok(Self { packer: packer.clone(), region, count, size, position: 0, buffer: PhantomData })
    }

    /// The bytes in the whole stream.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The offset in the stream of the next byte.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The bytes from here to the end of the stream.
    pub fn remaining(&self) -> usize {
        self.size.saturating_sub(self.position as usize)
    }

    fn advance(&mut self, operation: Operation, packed: Packed) -> io::Result<usize> {
        let len = packed.len.min(self.remaining());
        if len > 0 {
            let side = Side { packer: &self.packer, region: self.region, count: self.count, size: self.size };
            side.transfer(operation, self.position as usize, Packed { len, ..packed })?;
            self.position += len as u64;
        }
        Ok(len)
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, packed: &mut [u8]) -> io::Result<usize> {
        self.advance(Operation::Pack, Packed::output(packed))
    }
}

impl Write for Writer<'_> {
    fn write(&mut self, packed: &[u8]) -> io::Result<usize> {
        self.advance(Operation::Unpack, Packed::input(packed))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<Buffer> Seek for Cursor<Buffer> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => (self.size as u64).checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        let refuse = || io::Error::new(io::ErrorKind::InvalidInput, "the position is negative or overflows");
        self.position = position.ok_or_else(refuse)?;
        Ok(self.position)
    }
}
