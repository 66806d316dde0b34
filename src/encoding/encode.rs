//! Writes the stored format.

use foldhash::HashMap;

use super::{MAGIC, PREDEFINED, VERSION, element_formats};
use crate::datatype::Identity;
use crate::{Contents, Datatype};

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
    pub fn encode(&self) -> Vec<u8> {
        let mut encoder = Encoder { bytes: Vec::with_capacity(64), records: HashMap::default() };
        encoder.bytes.extend(MAGIC.iter().chain([&VERSION]));
        encoder.record(self);
        let mut bytes = encoder.bytes;
        bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
        bytes
    }

    /// The exact length of what [`encode`](Self::encode) returns. It is worked out once.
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
        let mut children = Vec::with_capacity(datatype.children().len());
        for child in datatype.children() {
            children.push(self.record(child));
        }
        self.arguments(datatype);
        let index = self.records.len();
        children.into_iter().for_each(|child| self.integer((index - child) as i64));
        self.records.insert(datatype.identity(), index);
        index
    }

    fn arguments(&mut self, datatype: &Datatype) {
        match datatype.call() {
            Err(predefined) => {
                self.bytes.extend([PREDEFINED, predefined.code()]);
                self.bytes.extend(element_formats(predefined).flatten());
            }
            Ok(call) => {
                self.bytes.push(call.constructor as u8);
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

    fn integer(&mut self, value: i64) {
        leb128::write::signed(&mut self.bytes, value).expect("writing to a vector succeeds");
    }
}
