//! The packed stream as a file that can be read or written a piece at a time.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::marker::PhantomData;

use packjit_jit::Operation;

use super::side::Side;
use super::{Destination, Packed, Packer, Region, Source, append};
use crate::{Error, Result};

/// Packs as it is read. See [`Packer::reader`].
pub type Reader<'a> = Cursor<Source<'a>>;
/// Unpacks as it is written. See [`Packer::writer`].
pub type Writer<'a> = Cursor<Destination<'a>>;

/// A position in the packed stream of some items: a [`Reader`] or a [`Writer`].
///
/// Each call resumes where the last one stopped, which may be inside an element. A reader whose reads
/// follow each other, and are much shorter than the [natural range](Packer::natural_range), packs that
/// much ahead into a buffer of its own, up to 8 MiB. A writer buffers nothing, so its large calls are the
/// fast ones. Seeking costs nothing. As with [`io::Cursor`] on a slice, reads and writes at or past the end
/// move no bytes.
#[derive(Clone, Debug)]
pub struct Cursor<Buffer> {
    packer: Packer,
    region: Region,
    count: usize,
    size: usize,
    position: u64,
    ahead: ReadAhead,
    buffer: PhantomData<Buffer>,
}

/// Bytes that have been packed before they were asked for.
#[derive(Clone, Debug, Default)]
struct ReadAhead {
    bytes: Vec<u8>,
    /// Where in the stream they start.
    start: u64,
    /// Where the last read ended.
    expected: Option<u64>,
    /// How many to pack at a time, once that has been needed.
    length: Option<usize>,
}

const LONGEST_READ_AHEAD: usize = 8 << 20;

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
    /// [`OutsideBuffer`](Error::OutsideBuffer) if the items reach outside the buffer, and
    /// [`Overflow`](Error::Overflow) for a huge `count`.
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
        Ok(Self {
            packer: packer.clone(),
            region,
            count,
            size,
            position: 0,
            ahead: ReadAhead::default(),
            buffer: PhantomData,
        })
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

    fn side(&self) -> Side<'_> {
        Side { packer: &self.packer, region: self.region, count: self.count, size: self.size }
    }

    fn advance(&mut self, operation: Operation, packed: Packed) -> io::Result<usize> {
        let len = packed.len.min(self.remaining());
        if len > 0 {
            self.side().transfer(operation, self.position as usize, Packed { len, ..packed })?;
            self.position += len as u64;
        }
        Ok(len)
    }
}

impl Reader<'_> {
    /// Packs ahead if a read of `wanted` bytes is too short to be fast, and there is memory for that.
    fn read_ahead(&mut self, wanted: usize) -> Result<()> {
        let natural = || Ok::<_, Error>(self.packer.natural_range(self.count)?.min(LONGEST_READ_AHEAD));
        let length = *self.ahead.length.insert(self.ahead.length.map_or_else(natural, Ok)?);
        // Up to the next multiple, where a range starts best.
        let (start, mut bytes) = (self.position as usize, std::mem::take(&mut self.ahead.bytes));
        let len = (length - start % length).min(self.remaining());
        bytes.clear();
        if wanted <= length / 4 {
            // SAFETY: a transfer fills as many bytes as it returns.
            match unsafe {
                append(&mut bytes, len, |room| {
                    self.side().transfer(Operation::Pack, start, Packed::output(room))
                })
            } {
                Ok(_) | Err(Error::OutOfMemory { .. }) => {}
                Err(other) => return Err(other),
            }
        }
        (self.ahead.bytes, self.ahead.start) = (bytes, self.position);
        Ok(())
    }

    /// What has been packed ahead, from the current position on.
    fn buffered(&self) -> &[u8] {
        let skipped = self.position.checked_sub(self.ahead.start);
        skipped.and_then(|skipped| self.ahead.bytes.get(skipped as usize..)).unwrap_or_default()
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, packed: &mut [u8]) -> io::Result<usize> {
        let (len, follows) = (packed.len().min(self.remaining()), self.ahead.expected == Some(self.position));
        let mut rest = &mut packed[..len];
        while !rest.is_empty() {
            if follows && self.buffered().is_empty() {
                self.read_ahead(len)?;
            }
            let filled = match self.buffered().read(rest)? {
                0 => self.advance(Operation::Pack, Packed::output(rest))?,
                copied => {
                    self.position += copied as u64;
                    copied
                }
            };
            rest = &mut rest[filled..];
        }
        self.ahead.expected = Some(self.position);
        Ok(len)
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
