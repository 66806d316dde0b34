//! The types of `tests/data`, whose README says what each column means.

use crate::Case;

/// One row of the corpus.
pub struct Row {
    /// What a failing test calls it.
    pub name: &'static str,
    /// The message.
    pub case: Case,
    /// The type as it was written.
    pub text: &'static str,
    /// The size, lb, extent, true lb and true extent of one item.
    pub bounds: [i64; 5],
    /// The CRC-32 of the packed stream, if memory holds [`byte_at`] each displacement.
    pub crc32: u32,
    /// Whether the message names a byte twice.
    pub overlaps: bool,
}

/// Every row.
pub fn rows() -> impl Iterator<Item = Row> {
    let files = [include_str!("../data/pitfalls.tsv"), include_str!("../data/random.tsv")];
    files.into_iter().flat_map(str::lines).filter(|line| !line.starts_with('#')).map(|line| {
        let columns: Vec<_> = line.split('\t').collect();
        Row {
            name: columns[0],
            case: Case::parse(columns[1].parse().unwrap(), columns[10]),
            text: columns[10],
            bounds: std::array::from_fn(|i| columns[2 + i].parse().unwrap()),
            crc32: u32::from_str_radix(columns[7], 16).unwrap(),
            overlaps: columns[8] == "yes",
        }
    })
}

/// What memory held at a displacement when the checksums were taken.
pub fn byte_at(displacement: i64) -> u8 {
    ((displacement as u32).wrapping_mul(2_654_435_761) >> 24) as u8
}
