//! Reads the stored format, trusting nothing in it.

use packjit_jit::guest::memory;

use super::{FORMATS, MAGIC, PREDEFINED, VERSION, element_formats};
use crate::{Constructor, Datatype, Error, Predefined, Result};

impl Datatype {
    /// Rebuilds a type from exactly the bytes that [`encode`](Self::encode) returned, on any machine.
    ///
    /// The bytes may come from a stranger: the arguments are checked as in the constructors, and memory
    /// grows only with the length of `bytes`.
    ///
    /// # Errors
    /// [`BadEncoding`](Error::BadEncoding) for truncated or damaged bytes,
    /// [`EncodingVersion`](Error::EncodingVersion) for a later format,
    /// [`ForeignFormat`](Error::ForeignFormat) for an element that has another format here, and the errors
    /// of the constructors.
    pub fn decode(bytes: &[u8]) -> Result<Datatype> {
        let mut decoder = Decoder { rest: checked_records(bytes)?, records: Vec::new() };
        memory::catching(|| {
            while !decoder.rest.is_empty() {
                let record = decoder.record()?;
                memory::push(&mut decoder.records, record);
            }
            decoder.records.pop().ok_or(bad("they hold no record"))
        })?
    }
}

const fn bad(fault: &'static str) -> Error {
    Error::BadEncoding { fault }
}

const TRUNCATED: Error = bad("they end too early");

/// What lies between the header and the checksum.
fn checked_records(bytes: &[u8]) -> Result<&[u8]> {
    let (&[magic @ .., version], rest) = bytes.split_first_chunk::<4>().ok_or(TRUNCATED)?;
    if magic != *MAGIC {
        return Err(bad("they do not start with `PJT`"));
    }
    if version != VERSION {
        return Err(Error::EncodingVersion { found: version, supported: VERSION });
    }
    let (records, &checksum) = rest.split_last_chunk().ok_or(TRUNCATED)?;
    if crc32fast::hash(&bytes[..bytes.len() - checksum.len()]) != u32::from_le_bytes(checksum) {
        return Err(bad("the checksum is wrong, so they were cut short, extended or damaged"));
    }
    Ok(records)
}

struct Decoder<'a> {
    rest: &'a [u8],
    records: Vec<Datatype>,
}

impl Decoder<'_> {
    fn record(&mut self) -> Result<Datatype> {
        let tag = self.byte()?;
        if tag == PREDEFINED {
            return self.predefined().map(Datatype::from);
        }
        let constructor = Constructor::from_repr(tag)
            .filter(|&constructor| constructor != Constructor::Dup)
            .ok_or(bad("a constructor is unknown"))?;
        let list_len = if constructor.takes_lists() { self.list_len()? } else { 0 };
        let lengths =
            constructor.parameters().iter().map(|parameter| if parameter.is_list { list_len } else { 1 });
        let arguments = lengths.map(|len| self.values(len)).collect::<Result<Vec<_>>>()?;
        let child_count = if constructor == Constructor::Struct { list_len } else { 1 };
        let children = memory::try_collect((0..child_count).map(|_| self.child()))?;
        Datatype::construct(constructor, &arguments, &children)
    }

    fn predefined(&mut self) -> Result<Predefined> {
        let predefined = Predefined::from_code(self.byte()?).ok_or(bad("a predefined type is unknown"))?;
        let describe = |[format, size]: [u8; 2]| {
            format!("{size} bytes of {}", FORMATS.get(usize::from(format)).unwrap_or(&"an unknown format"))
                .into()
        };
        for here in element_formats(predefined) {
            let there = [self.byte()?, self.byte()?];
            if there != here {
                return Err(Error::ForeignFormat {
                    predefined,
                    there: describe(there),
                    here: describe(here),
                });
            }
        }
        Ok(predefined)
    }

    /// Every entry takes a byte, which bounds what is allocated for a list.
    fn list_len(&mut self) -> Result<usize> {
        usize::try_from(self.integer()?).ok().filter(|&len| len <= self.rest.len()).ok_or(TRUNCATED)
    }

    fn values(&mut self, len: usize) -> Result<Vec<i64>> {
        let (mut values, mut value) = (memory::with_capacity(len), 0_i64);
        for _ in 0..len {
            value = value.wrapping_add(self.integer()?);
            values.push(value);
        }
        Ok(values)
    }

    fn child(&mut self) -> Result<Datatype> {
        let index =
            usize::try_from(self.integer()?).ok().and_then(|back| self.records.len().checked_sub(back));
        index
            .and_then(|index| self.records.get(index))
            .cloned()
            .ok_or(bad("a child is not an earlier record"))
    }

    fn byte(&mut self) -> Result<u8> {
        self.rest.split_off_first().copied().ok_or(TRUNCATED)
    }

    fn integer(&mut self) -> Result<i64> {
        leb128::read::signed(&mut self.rest).map_err(|_| bad("an integer is cut short or too long"))
    }
}
