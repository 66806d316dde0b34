//! The layouts that benchmarks time: the usual messages of simulations, each in three sizes.

use packjit::{Datatype, Order, Result};

use crate::Case;
use crate::random::Dice;

/// Where a message's data is likely to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Size {
    /// Up to 2 KB: in the first-level cache.
    Small = 2_000,
    /// Up to 100 KB: in the second or third.
    Medium = 100_000,
    /// Up to 8 MB, spread over several times as much.
    Large = 8_000_000,
}

/// Makes a type and a count of about so many packed bytes.
type Family = fn(i64) -> Result<(Datatype, i64)>;

const FAMILIES: &[(&str, Family)] = &[
    ("x face of a grid", |bytes| halo(bytes / 12, 2, 1, &Datatype::DOUBLE)),
    ("y face of a grid", |bytes| halo(bytes / 12, 1, 1, &Datatype::DOUBLE)),
    ("face of 5-vectors", |bytes| halo(bytes / 8, 2, 1, &Datatype::contiguous(5, &Datatype::DOUBLE)?)),
    ("x halos of six fields", |bytes| fields(halo(bytes / 24, 2, 3, &Datatype::FLOAT)?.0)),
    ("y halos of six fields", |bytes| fields(halo(bytes / 24, 1, 3, &Datatype::FLOAT)?.0)),
    ("face of a 4-D lattice", lattice),
    ("complex transpose", |bytes| transpose(bytes, &Datatype::C_DOUBLE_COMPLEX)),
    ("float transpose", |bytes| transpose(bytes, &Datatype::FLOAT)),
    ("atoms from five arrays", atoms),
    ("gathered floats", |bytes| {
        Ok((Datatype::indexed_block(1, &picks(bytes / 16, 20), &Datatype::FLOAT)?, 1))
    }),
    ("gathered 3-vectors", |bytes| Ok((Datatype::indexed_block(1, &picks(bytes / 24, 10), &triple()?)?, 1))),
    ("every other 3-vector", |bytes| Ok((Datatype::vector(bytes / 12, 1, 2, &triple()?)?, 1))),
    ("every other double", |bytes| Ok((Datatype::vector(bytes / 8, 1, 2, &Datatype::DOUBLE)?, 1))),
    ("one byte in three", |bytes| Ok((Datatype::vector(bytes, 1, 3, &Datatype::UINT8_T)?, 1))),
    ("particles", |bytes| {
        records(bytes, "resized(0, 80, struct([6, 1, 1], [0, 56, 64], [double, int, char]))")
    }),
    ("small records", |bytes| records(bytes, "struct([1, 1, 1], [0, 4, 8], [short, float, char])")),
    ("triangle", triangle),
    ("ragged rows", |bytes| Ok((ragged(bytes / 26)?, 1))),
];

/// The name and message of each family, at one size.
pub fn shapes(size: Size) -> impl Iterator<Item = (&'static str, Case)> {
    FAMILIES.iter().map(move |&(name, family)| {
        let (datatype, count) = family(size as i64).unwrap();
        (name, Case { datatype, count: count as usize })
    })
}

/// `blocks` rows of 1 to 12 integers, with gaps of 1 to 8 between them.
///
/// # Errors
/// None, for as many blocks as memory holds.
pub fn ragged(blocks: i64) -> Result<Datatype> {
    let (mut dice, mut end) = (Dice::seeded(1), 0);
    let row = |_| {
        let length = dice.within(1..=12);
        end += dice.within(1..=8) + length;
        (length, end - length)
    };
    let (lengths, starts): (Vec<_>, Vec<_>) = (0..blocks).map(row).unzip();
    Datatype::indexed(&lengths, &starts, &Datatype::INT)
}

/// The innermost `width` layers on one side of a 3-D grid that has that many layers of ghost cells.
fn halo(bytes: i64, axis: usize, width: i64, cell: &Datatype) -> Result<(Datatype, i64)> {
    let side = (bytes / cell.size() as i64 / width).isqrt().max(4);
    let (mut sizes, mut subsizes) = ([side + 2 * width; 3], [side; 3]);
    (sizes[axis], subsizes[axis]) = (side.min(64) + 2 * width, width);
    Ok((Datatype::subarray(&sizes, &subsizes, &[width; 3], Order::C, cell)?, 1))
}

fn fields(halo: Datatype) -> Result<(Datatype, i64)> {
    let places = [0, 1, 2, 3, 4, 5].map(|field| field * halo.extent() + field * field * 64);
    Ok((Datatype::structure(&[1; 6], &places, &vec![halo; 6])?, 1))
}

fn lattice(bytes: i64) -> Result<(Datatype, i64)> {
    let (site, side) =
        (Datatype::contiguous(3, &Datatype::C_FLOAT_COMPLEX)?, (bytes as f64 / 24.0).cbrt() as i64);
    Ok((Datatype::subarray(&[side, 8, side, side], &[side, 1, side, side], &[0; 4], Order::C, &site)?, 1))
}

fn transpose(bytes: i64, cell: &Datatype) -> Result<(Datatype, i64)> {
    let side = (bytes / cell.extent()).isqrt();
    Ok((Datatype::resized(0, cell.extent(), &Datatype::vector(side, 1, side, cell)?)?, side))
}

/// `count` rising indices, on average `spacing` apart.
fn picks(count: i64, spacing: i64) -> Vec<i64> {
    let (mut dice, mut index) = (Dice::seeded(2), 0);
    let next = |_| {
        index += dice.within(1..=2 * spacing - 1);
        index
    };
    (0..count).map(next).collect()
}

fn triple() -> Result<Datatype> {
    Datatype::contiguous(3, &Datatype::FLOAT)
}

fn atoms(bytes: i64) -> Result<(Datatype, i64)> {
    let picks = picks(bytes / 112, 8);
    let positions = Datatype::indexed_block(1, &picks, &Datatype::contiguous(3, &Datatype::DOUBLE)?)?;
    let property = Datatype::indexed_block(1, &picks, &Datatype::DOUBLE)?;
    let places = [0, 3, 4, 5, 6].map(|arrays| arrays * (property.ub() + 64));
    let arrays = [vec![positions], vec![property; 4]].concat();
    Ok((Datatype::structure(&[1; 5], &places, &arrays)?, 1))
}

fn records(bytes: i64, text: &str) -> Result<(Datatype, i64)> {
    let record = Datatype::parse(text)?;
    let count = bytes / record.size() as i64;
    Ok((record, count))
}

fn triangle(bytes: i64) -> Result<(Datatype, i64)> {
    let side = (bytes / 4).isqrt();
    let (lengths, starts): (Vec<_>, Vec<_>) = (0..side).map(|row| (row + 1, row * side)).unzip();
    Ok((Datatype::indexed(&lengths, &starts, &Datatype::DOUBLE)?, 1))
}
