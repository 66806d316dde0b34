//! Writes the stored format.

use foldhash::HashMap;
use packjit_jit::guest::memory::{self, MakeRoom};

use super::{MAGIC, PREDEFINED, VERSION, element_formats};
use crate::datatype::Identity;
use crate::{Contents, Datatype, Result};

/// Seven bits to a byte.
const LONGEST_INTEGER: usize = i64::BITS.div_ceil(7) as usize;

impl Datatype {
    /// Describes this type in a compact, versioned byte string, for another process or a file.
    ///
    /// Shared children stay shared. Names and `dup`s are left out.
    ///
    /// ```
    /// use packjit::Datatype;
    ///
    /// let column = Datatype::vector(1000, 1, 1000, &Datatype::DOUBLE)?;
    /// let bytes = column.encode();
    /// assert_eq!(bytes.len(), column.encoded_len());
    /// assert_eq!(Datatype::decode(&bytes)?, column);
    /// # Ok::<(), packjit::Error>(())
    /// ```
    ///
    /// Like any `Vec`, this aborts if there is no memory. [`try_encode`](Self::try_encode) does not.
    pub fn encode(&self) -> Vec<u8> {
        let mut encoder = Encoder { bytes: Vec::with_capacity(64), records: HashMap::default() };
        encoder.write(MAGIC);
        encoder.write(&[VERSION]);
        encoder.record(self);
        encoder.write(&crc32fast::hash(&encoder.bytes).to_le_bytes());
        encoder.bytes
    }

    /// [`encode`](Self::encode), for a type that may be too large for the memory that is left.
    ///
    /// # Errors
    /// [`OutOfMemory`](crate::Error::OutOfMemory).
    pub fn try_encode(&self) -> Result<Vec<u8>> {
        Ok(memory::catching(|| self.encode())?)
    }

    /// The exact length of what [`encode`](Self::encode) returns. The first call encodes the type.
    pub fn encoded_len(&self) -> usize {
        let measure = || self.encode().len();
        self.encoded_len_cache().map_or_else(measure, |cache| *cache.get_or_init(measure))
    }
}

struct Encoder {
    bytes: Vec<u8>,
    /// The index of each record written.
    records: HashMap<Identity, usize>,
}

impl Encoder {
    /// The index of the record of `datatype`, which is written after its children's unless it is there.
    fn record(&mut self, mut datatype: &Datatype) -> usize {
        while let Contents::Dup { child } = datatype.contents() {
            datatype = child;
        }
        if let Some(&index) = self.records.get(&datatype.identity()) {
            return index;
        }
        let mut children = memory::with_capacity(datatype.children().len());
        for child in datatype.children() {
            children.push(self.record(child));
        }
        self.arguments(datatype);
        let index = self.records.len();
        children.into_iter().for_each(|child| self.integer((index - child) as i64));
        self.records.make_room(1);
        self.records.insert(datatype.identity(), index);
        index
    }

    fn arguments(&mut self, datatype: &Datatype) {
        match datatype.call() {
            Err(predefined) => {
                self.write(&[PREDEFINED, predefined.code()]);
                element_formats(predefined).for_each(|format| self.write(&format));
            }
            Ok(call) => {
                self.write(&[call.constructor as u8]);
                if call.constructor.takes_lists() {
                    self.integer(call.list_len as i64);
                }
                for (_, values) in call.arguments() {
                    let mut previous = 0;
                    for &value in values {
                        self.integer(value.wrapping_sub(previous));
                        previous = value;
                    }
                }
            }
        }
    }

    fn write(&mut self, bytes: &[u8]) {
        self.bytes.make_room(bytes.len());
        self.bytes.extend(bytes);
    }

    fn integer(&mut self, value: i64) {
        self.bytes.make_room(LONGEST_INTEGER);
        leb128::write::signed(&mut self.bytes, value).expect("writing to a vector succeeds");
    }
}
